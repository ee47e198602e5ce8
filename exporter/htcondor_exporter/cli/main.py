"""The `htcondor-exporter` command."""

import os
import signal
import sys
from collections.abc import Sequence
from functools import partial

from htcondor_exporter.settings.flags import given_flags, parse_arguments
from htcondor_exporter.settings.loading import SettingsError, load_settings
from htcondor_exporter.settings.own_log import configure_logging
from htcondor_exporter.web.guard import WebConfigError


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
    """Each command imports only its own parts, which keeps the daemon small and `why` quick."""
    parsed = parse_arguments(arguments)
    if parsed.command == "assets":
        from htcondor_exporter.cli import assets

        return assets.run(parsed.paths[0])
    load = partial(load_settings, parsed.config_file, given_flags(parsed))
    try:
        settings = load()
        # The other commands serve nothing, and may be run by someone who cannot read the key.
        if parsed.command == "serve" or parsed.config_check:
            from htcondor_exporter.cli import serve

            guard = serve.web_guard(settings)
    except (SettingsError, WebConfigError) as error:
        print(f"htcondor-exporter: {error}", file=sys.stderr)
        return 2
    if parsed.config_check:
        print("The settings are valid.")
        return 0
    configure_logging(settings.log)
    if parsed.command == "once":
        from htcondor_exporter.cli.once import once

        return once(settings)
    if parsed.command == "check":
        from htcondor_exporter.cli import check

        return check.run(
            settings, parsed.format or "table", parsed.check_timeout, fail_on_trouble=parsed.fail_on_trouble
        )
    if parsed.command == "replay":
        from htcondor_exporter.cli import replay

        return replay.run(
            settings, parsed.paths, parsed.format or "summary", fail_on_trouble=parsed.fail_on_trouble
        )
    if parsed.command == "why":
        from htcondor_exporter.cli import why

        return why.run(settings, parsed.paths, parsed.user, parsed.schedd, parsed.format or "text")
    if parsed.command == "report":
        from htcondor_exporter.cli import report

        return report.run(settings, parsed.paths, parsed.format or "text", parsed.since, parsed.user)
    return serve.serve(settings, guard, load)
