"""The `htcondor-exporter` command."""

import os
import signal
import sys
from collections.abc import Sequence
from functools import partial

from htcondor_exporter.cli.arguments import given_flags, parse_arguments
from htcondor_exporter.cli.loading import SettingsError, load_settings
from htcondor_exporter.cli.logs import configure_logging
from htcondor_exporter.cli.serve import once, serve


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Or Python would meet the closed pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status


def _run(arguments: Sequence[str] | None) -> int:
    parsed = parse_arguments(arguments)
    load = partial(load_settings, parsed.config_file, given_flags(parsed))
    try:
        settings = load()
    except SettingsError as error:
        print(f"htcondor-exporter: {error}", file=sys.stderr)
        return 2
    if parsed.config_check:
        print("The settings are valid.")
        return 0
    configure_logging(settings.log)
    if parsed.command == "once":
        return once(settings)
    if parsed.command == "replay":
        from htcondor_exporter.cli import replay  # The daemon has no use for all that this imports.

        return replay.run(settings, parsed.paths, parsed.format or "summary")
    return serve(settings, load)
