"""The settings as one flat list, from the sections, the caps and the collectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.model.collector import Options
from htcondor_exporter.settings.sections import SECTIONS

Key = tuple[str, ...]

DISABLE_DEFAULTS: Key = ("collector", "disable_defaults")


@dataclass(frozen=True)
class Setting:
    key: Key
    """Its path in the YAML file."""
    type: Any
    default: object
    help: str

    @property
    def flag(self) -> str:
        return "--" + ".".join(self.key).removesuffix(".enabled").replace("config_", "config.").replace(
            "_", "-"
        )

    @property
    def is_list(self) -> bool:
        return get_origin(self._bare_type) is tuple

    @property
    def is_switch(self) -> bool:
        return self._bare_type is bool

    @property
    def is_plain(self) -> bool:
        """Whether a flag can spell it."""
        parts = [self._bare_type, *get_args(self._bare_type)]
        return get_origin(parts[0]) is not dict and not any(
            hasattr(part, "__struct_fields__") for part in parts
        )

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self._bare_type) if get_origin(self._bare_type) is Literal else ()

    @property
    def default_text(self) -> str:
        if isinstance(self.default, bool):
            return "on" if self.default else "off"
        values = self.default if isinstance(self.default, tuple) else [self.default]
        return ", ".join(str(value) for value in values if value is not None)

    @property
    def _bare_type(self) -> Any:
        return get_args(self.type)[0] if get_origin(self.type) is Annotated else self.type


def _fields(prefix: Key, options_type: type[Options]) -> Iterator[Setting]:
    for field in msgspec.structs.fields(options_type):
        notes = [note.description for note in get_args(field.type) if isinstance(note, msgspec.Meta)]
        default = None if field.default is msgspec.NODEFAULT else field.default
        yield Setting((*prefix, field.name), field.type, default, " ".join(filter(None, notes)))


def _all_settings() -> Iterator[Setting]:
    for name, section in SECTIONS.items():
        yield from _fields((name,), section)
    for label, cap in DEFAULT_CAPS.items():
        meaning = f"How many values of the label `{label}` keep their name; the rest become `__other__`."
        yield Setting(("limit", label), Annotated[int, msgspec.Meta(ge=0)], cap, meaning)
    yield Setting(DISABLE_DEFAULTS, bool, False, "Turn off every collector that is not turned on by name.")
    for collector in COLLECTORS:
        prefix = ("collector", collector.name)
        yield Setting((*prefix, "enabled"), bool, collector.on_by_default, summary(collector))
        yield from _fields(prefix, collector.options_type)


def summary(described: type) -> str:
    return (described.__doc__ or "").partition("\n")[0]


SETTINGS = {setting.key: setting for setting in _all_settings()}
