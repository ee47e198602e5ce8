"""Parses the command line."""

import argparse
import difflib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from htcondor_exporter import __version__
from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.settings.schema import SETTINGS, Key, Setting

_COMMANDS = {
    "serve": "run the daemon (the default)",
    "once": "do one round and print its metrics",
    "check": "try every source, and say how to fix what fails",
    "replay": "read saved files or folders, with no pool",
    "why": "say why jobs do not run: give jobs, clusters or saved ads, or nothing for the whole queue",
    "report": "say where the hours went, from this host's history files or those given",
    "assets": "write the rules, runbooks, dashboards and deployment files to a folder",
}
_FORMATS = {
    "check": ("table", "json"),
    "replay": ("summary", "metrics", "backfill", "json"),
    "why": ("text", "json"),
    "report": ("text", "html", "csv", "json"),
}
_OWN_FLAGS = {
    "fail-on-trouble": ("check", "replay"),
    "since": ("report",),
    "user": ("report", "why"),
    "schedd": ("why",),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    parsed, unknown = parser.parse_known_intermixed_args(sys.argv[1:] if arguments is None else arguments)
    if unknown:
        flag = unknown[0].partition("=")[0]
        close = difflib.get_close_matches(
            flag, [setting.flag for setting in SETTINGS.values()], n=1, cutoff=0.8
        )
        parser.error(f"unknown flag {flag}" + (f" (did you mean {close[0]}?)" if close else "; see --help"))
    if parsed.command not in _COMMANDS:
        parser.error(f"unknown command {parsed.command} (one of: {', '.join(_COMMANDS)})")
    if parsed.command == "replay" and not parsed.paths:
        parser.error("replay needs a file or folder, or - for standard input")
    if parsed.command == "assets" and (len(parsed.paths) != 1 or not parsed.paths[0] or parsed.format):
        parser.error("assets takes one folder to write to, and nothing else")
    if parsed.command not in ("replay", "why", "report", "assets") and parsed.paths:
        parser.error(f"{parsed.command} takes no {parsed.paths[0]}")
    if parsed.format is not None and parsed.format not in (formats := _FORMATS.get(parsed.command, ())):
        known = f" {parsed.format} (one of: {', '.join(formats)})" if formats else ""
        parser.error(f"{parsed.command} takes no --format{known}")
    for flag, commands in _OWN_FLAGS.items():
        if getattr(parsed, flag.replace("-", "_")) not in (None, False) and parsed.command not in commands:
            parser.error(f"{parsed.command} takes no --{flag}")
    return parsed


def given_flags(parsed: argparse.Namespace) -> dict[Key, object]:
    return {key: value for key in SETTINGS if (value := getattr(parsed, ".".join(key), None)) is not None}


def _parser() -> _Parser:
    parser = _Parser(
        prog="htcondor-exporter",
        usage="%(prog)s [COMMAND] [FLAG...] [PATH...]",
        description="Serves Prometheus metrics from HTCondor's ads, logs and processes.\n\ncommands:\n"
        + "\n".join(f"  {name:10}{meaning}" for name, meaning in _COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("command", nargs="?", default="serve", help=argparse.SUPPRESS)
    parser.add_argument("paths", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--config.file", dest="config_file", type=Path, metavar="FILE", help="A YAML file.")
    parser.add_argument(
        "--config.check", dest="config_check", action="store_true", help="Check the settings, and exit."
    )
    parser.add_argument(
        "--check.timeout",
        dest="check_timeout",
        type=_duration,
        default="10s",
        metavar="TIMEOUT",
        help="How long check may take in all. Default: %(default)s.",
    )
    printed = (f"What {command} prints: {', '.join(formats)}." for command, formats in _FORMATS.items())
    parser.add_argument("--format", help=" ".join(printed))
    parser.add_argument(
        "--fail-on-trouble", action="store_true", help="Let check or replay exit 3 if its verdict is trouble."
    )
    parser.add_argument(
        "--since",
        type=_duration,
        metavar="AGE",
        help="Let report count only the runs that ended this recently, such as 7d.",
    )
    parser.add_argument("--user", metavar="NAME", help="Let report or why show only this user's part.")
    parser.add_argument("--schedd", metavar="NAME", help="The schedd that why asks, or a shell pattern.")
    groups = {name: parser.add_argument_group(name) for name in dict.fromkeys(key[0] for key in SETTINGS)}
    for key, setting in SETTINGS.items():
        if setting.is_plain:
            groups[key[0]].add_argument(setting.flag, dest=".".join(key), **_behaviour(setting))
    return parser


def _duration(text: str) -> Duration:
    try:
        return Duration.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from error


def _behaviour(setting: Setting) -> dict[str, Any]:
    text = setting.help + (" May be repeated." if setting.is_list else "")
    text += f" Default: {setting.default_text}." if setting.default_text else ""
    if setting.is_switch:
        return {"action": argparse.BooleanOptionalAction, "help": text.replace("%", "%%")}
    return {
        "action": "append" if setting.is_list else "store",
        "metavar": "|".join(setting.choices) or setting.key[-1].rpartition("_")[2].upper(),
        "help": text.replace("%", "%%"),
    }
