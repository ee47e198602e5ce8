"""A site's own metrics as its YAML file declares them, checked so that a mistake is refused by name."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from htcondor_exporter.formats.line_pattern import LinePattern
from htcondor_exporter.sources.files.names import DEFAULT_FILES
from htcondor_exporter.sources.files.needs import FileKind

PREFIX = "htcondor_custom_"
VALUE_GROUP = "value"

_NAME = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*")
_RESERVED_LABELS = ("job", "instance", "le", "quantile")
_RESERVED_ENDINGS = ("_count", "_sum", "_bucket", "_created")
_DAEMON_LOGS = [default.log for default in DEFAULT_FILES if default.kind is FileKind.DAEMON_LOG]
# Any other MyType may be a site's own, so only these slips can be caught.
_MEANT_AD_TYPES = {
    "jobs": "Job",
    "queue": "Job",
    "machines": "Machine",
    "slot": "Machine",
    "slots": "Machine",
    "schedd": "Scheduler",
    "master": "DaemonMaster",
}

_Expression = str | bool | int | float
"""YAML reads `true` and `1` as such; both are ClassAd expressions too."""


class _Definition(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    help: str = ""
    max_series: Annotated[int, msgspec.Meta(ge=1)] = 200


class OverAds(_Definition, frozen=True, kw_only=True):
    ads: Annotated[str, msgspec.Meta(pattern=r"^\w+$")]
    constraint: _Expression = "true"
    aggregate: Literal["count", "sum", "min", "max"] = "count"
    value: _Expression | None = None
    labels: dict[str, _Expression] = {}

    @property
    def is_queue(self) -> bool:
        return self.ads.lower() == "job"

    @property
    def expressions(self) -> tuple[str, ...]:
        """Those of the labels and the value."""
        parts = [*self.labels.values(), self.value]
        return tuple(dict.fromkeys(str(part) for part in parts if part is not None))

    def check(self, name: str) -> None:
        from htcondor_exporter.formats.tabulate import references  # Only such a site pays for classad2.

        if name.endswith("_total"):
            raise ValueError("a metric over ads is a gauge, so its name cannot end in _total")
        if meant := _MEANT_AD_TYPES.get(self.ads.lower()):
            raise ValueError(f"no ad has the MyType {self.ads} (did you mean {meant}?)")
        if (self.aggregate == "count") != (self.value is None):
            raise ValueError("`value` and an `aggregate` of sum, min or max go together")
        for label in self.labels:
            _check_label(label, *(["schedd"] if self.is_queue else []))
        for expression in (str(self.constraint), *self.expressions):
            references(expression)


class OverLog(_Definition, frozen=True, kw_only=True):
    log: str
    pattern: Annotated[str, msgspec.Meta(min_length=1)]

    def check(self, name: str) -> None:
        if not name.endswith("_total"):
            raise ValueError("a metric over a log is a counter, so its name must end in _total")
        if self.log not in _DAEMON_LOGS:
            raise ValueError(f"`log` must be one of {', '.join(_DAEMON_LOGS)}")
        for label in LinePattern(self.pattern).groups:
            _check_label(label)


def read_definitions(declared: Mapping[str, Any]) -> dict[str, OverAds | OverLog]:
    """Raises `ValueError` with the name of the first bad one."""
    definitions = {}
    for name, fields in declared.items():
        try:
            definitions[name] = _read(name, fields)
        except (ValueError, msgspec.ValidationError) as error:
            raise ValueError(f"metric {name}: {error}".replace("`$.", "`")) from error
    if twin := next((name for name in definitions if f"{name}_total" in definitions), None):
        raise ValueError(f"metric {twin}: OpenMetrics cannot tell it from {twin}_total")
    return definitions


def _read(name: str, fields: object) -> OverAds | OverLog:
    if not _NAME.fullmatch(name) or f"_{name}".removesuffix("_total").endswith(_RESERVED_ENDINGS):
        raise ValueError(f"its name must be snake_case, and not end in {', '.join(_RESERVED_ENDINGS)}")
    if not isinstance(fields, dict) or ("ads" in fields) == ("log" in fields):
        raise ValueError("give either `ads` or `log`")
    definition = msgspec.convert(fields, OverAds) if "ads" in fields else msgspec.convert(fields, OverLog)
    definition.check(name)
    return definition


def _check_label(label: str, *taken: str) -> None:
    if not _NAME.fullmatch(label):
        raise ValueError(f"the label {label} must be snake_case")
    if label in (*_RESERVED_LABELS, *taken):
        raise ValueError(f"the label {label} is reserved")
