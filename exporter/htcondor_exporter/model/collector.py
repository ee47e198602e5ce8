"""What every collector is: declarations, needs, and a handler for each need."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from htcondor_exporter.model.findings import Findings
from htcondor_exporter.model.metrics import Metric, Sample
from htcondor_exporter.model.tally import Tally
from htcondor_exporter.sources.base import Need, RecordT, SourceKey

_StructT = TypeVar("_StructT", bound=msgspec.Struct)


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A collector's settings. Each field is a YAML key and, if it is a plain value, a flag."""


@dataclass(frozen=True)
class Subscription(Generic[RecordT]):
    need: Need[RecordT]
    handle: Callable[[RecordT], Iterable[Sample] | None]
    """Its samples replace its last ones from the same source, and leave the page when that source fails."""
    handle_failure: Callable[[SourceKey], Iterable[Sample]] | None = None
    """Gives the samples that stand in their place meanwhile."""
    handle_end: Callable[[SourceKey], None] | None = None
    """The source is no longer asked."""
    name: str = ""
    """Follows the collector's name in the `query` label. By default, `_on_slots` gives `slots`."""


@dataclass
class Context:
    """All that a collector is given."""

    options: Options
    tally: Tally
    findings: Findings
    started: float
    """When this run of the exporter began; 0 in a replay, to which nothing is too old."""
    saved_memory: bytes | None = None
    memory: msgspec.Struct | None = None

    @property
    def replaying(self) -> bool:
        return not self.started

    def remember(self, memory_type: type[_StructT]) -> _StructT:
        """The collector's memory, which is saved with the offsets. Give each field a default."""
        memory = msgspec.json.decode(self.saved_memory or b"{}", type=memory_type)
        self.memory = memory
        return memory

    def settings(self, options_type: type[_StructT]) -> _StructT:
        assert isinstance(self.options, options_type)
        return self.options


class Collector(ABC):
    """Its docstring's first line describes it in `--help` and in the reference.

    Handlers run one at a time, do no I/O and read no clock: each record carries its time.
    """

    name: ClassVar[str]
    metrics: Sequence[Metric]
    options_type: ClassVar[type[Options]] = Options
    on_by_default: ClassVar[bool] = True

    def __init__(self, context: Context) -> None:
        self.tally = context.tally
        self.findings = context.findings

    @abstractmethod
    def subscriptions(self) -> Iterable[Subscription[Any]]:
        """Asked once."""
