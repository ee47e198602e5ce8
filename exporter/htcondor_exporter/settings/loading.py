"""Flags and the YAML file to `Settings`. A flag beats the file, which beats the default."""

import difflib
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import webencodings
import yaml

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.model.collector import Options
from htcondor_exporter.settings.schema import DISABLE_DEFAULTS, SETTINGS, Key, Setting
from htcondor_exporter.settings.sections import SECTIONS, Settings
from htcondor_exporter.web.server import ListenAddress


class SettingsError(Exception):
    """One line that names the flag or key, and what is wrong with it."""


def load_settings(config_file: Path | None, flags: Mapping[Key, object]) -> Settings:
    values: dict[Key, Any] = {}
    if config_file:
        try:
            for key, value in _flatten(read_yaml(config_file), ()):
                values[key] = _convert(SETTINGS[key], value, ".".join(key))
        except SettingsError as error:
            raise SettingsError(f"{config_file}: {error}") from error
    values |= {key: _convert(SETTINGS[key], value, SETTINGS[key].flag) for key, value in flags.items()}

    sections: dict[str, Any] = {name: _build(section, (name,), values) for name, section in SECTIONS.items()}
    selection = {}
    for collector in COLLECTORS:
        prefix = ("collector", collector.name)
        options = _build(collector.options_type, prefix, values)
        if values.get((*prefix, "enabled"), collector.on_by_default and not values.get(DISABLE_DEFAULTS)):
            selection[collector] = options
    caps = {label: values.get(("limit", label), cap) for label, cap in DEFAULT_CAPS.items()}
    return Settings(**sections, selection=selection, caps=caps)


class _StrictLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> object:
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8")
        return yaml.load(text, _StrictLoader)
    except OSError as error:
        raise SettingsError(error.strerror) from error
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise SettingsError(f"{line}{error.problem}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise SettingsError(" ".join(str(error).split())) from error


def _flatten(node: object, path: Key) -> Iterator[tuple[Key, object]]:
    if node is None:
        return
    if path in SETTINGS:
        yield path, node
        return
    known = sorted({key[len(path)] for key in SETTINGS if key[: len(path)] == path})
    if not isinstance(node, dict):
        raise SettingsError(f"{'.'.join(path) or 'the file'} must hold keys such as `{known[0]}:`")
    for name, child in node.items():
        if name not in known:
            close = difflib.get_close_matches(str(name), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(known)}"
            raise SettingsError(f"unknown key {'.'.join([*path, str(name)])} ({hint})")
        yield from _flatten(child, (*path, name))


def _convert(setting: Setting, value: object, called: str) -> Any:
    if setting.is_list and not isinstance(value, list):
        value = [value]
    try:
        return msgspec.convert(value, setting.type, strict=False, dec_hook=_parse)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        where = re.sub(r"^\[0\]$", "", place.removesuffix("`"))
        hint = f" (one of: {', '.join(setting.choices)})" if setting.choices else ""
        raise SettingsError(f"{called}{where}: {problem}{hint}") from error


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(f"{name!r} is not a time zone such as UTC or Europe/Berlin") from error


def _path(text: str) -> Path:
    if not text or "\0" in text:
        raise ValueError(f"{text!r} is not a path")
    return Path(text).absolute()


_PARSERS: dict[type, Callable[[str], object]] = {
    Duration: Duration.parse,
    ListenAddress: ListenAddress.parse,
    Path: _path,
    ZoneInfo: _zone,
}


def _parse(wanted: type, value: object) -> object:
    if isinstance(value, list | dict):
        raise ValueError("expected a single value")
    return _PARSERS[wanted](str(value))


def _build(options_type: type[Options], prefix: Key, values: Mapping[Key, Any]) -> Options:
    given = {
        name: values[*prefix, name] for name in options_type.__struct_fields__ if (*prefix, name) in values
    }
    try:
        return options_type(**given)
    except ValueError as error:
        raise SettingsError(f"{'.'.join(prefix)}: {error}") from error
