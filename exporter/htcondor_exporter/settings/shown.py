"""The settings in force, for the status page and `check`, without what may be secret."""

from collections.abc import Iterator

import msgspec

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.runtime.options import ShownSetting
from htcondor_exporter.settings.schema import SETTINGS, Key
from htcondor_exporter.settings.sections import SECTIONS, Settings


def shown_settings(settings: Settings) -> list[ShownSetting]:
    shown = []
    for key, value in _values(settings):
        setting = SETTINGS[key]
        is_default = value == setting.default or not (value or setting.default)
        items = value if isinstance(value, tuple) else () if value is None else (value,)
        # A collector's free text, such as a submit line or an expression, may hold a password.
        is_free_text = (
            key[0] == "collector" and not setting.choices and any(isinstance(i, str) for i in items)
        )
        if not setting.is_plain or (is_free_text and not is_default):
            text = "(set, not shown)" if value else ""
        elif setting.is_switch:
            text = "on" if value else "off"
        else:
            text = ", ".join(map(str, items))
        shown.append(ShownSetting(".".join(key), text, is_default))
    return shown


def _values(settings: Settings) -> Iterator[tuple[Key, object]]:
    for section in SECTIONS:
        for name, value in msgspec.structs.asdict(getattr(settings, section)).items():
            yield (
                (section, name),
                settings.state.directory() if (section, name) == ("state", "dir") else value,
            )
    for label, cap in settings.caps.items():
        yield ("limit", label), cap
    for collector in COLLECTORS:
        options = settings.selection.get(collector)
        yield ("collector", collector.name, "enabled"), options is not None
        for name, value in msgspec.structs.asdict(options).items() if options is not None else ():
            yield ("collector", collector.name, name), value
