"""Builds a collector from its saved state. A part that does not fit starts again, and the rest is kept."""

import logging
from collections.abc import Callable, Iterable, Mapping

import msgspec

from htcondor_exporter.model.collector import Collector, Context
from htcondor_exporter.model.metrics import Metric
from htcondor_exporter.model.tally import Series, Tally
from htcondor_exporter.runtime.state import CollectorState

_log = logging.getLogger(__name__)


def restored_collector(
    collector_type: type[Collector],
    saved: CollectorState,
    caps: Mapping[str, int],
    make_context: Callable[[Tally, bytes | None], Context],
) -> tuple[Collector, Context]:
    name = collector_type.name
    # A collector may declare its metrics as it is built, so a first one is built only to name them.
    metrics = collector_type(make_context(Tally(caps), None)).metrics
    counters = _fitting_counters(name, saved, metrics)
    try:
        context = make_context(Tally(caps, counters), bytes(saved.memory))
        return collector_type(context), context
    except Exception as error:  # It was just built without a memory, so the memory is at fault.
        _log.warning("the %s collector's saved memory does not fit, and starts empty: %s", name, error)
    context = make_context(Tally(caps, counters), None)
    return collector_type(context), context


def restored_tally(
    owner: str, saved: CollectorState, caps: Mapping[str, int], metrics: Iterable[Metric]
) -> Tally:
    return Tally(caps, _fitting_counters(owner, saved, metrics))


def _fitting_counters(
    owner: str, saved: CollectorState, metrics: Iterable[Metric]
) -> dict[str, list[Series]]:
    try:
        encoded = msgspec.json.decode(saved.counters, type=dict[str, msgspec.Raw])
    except msgspec.DecodeError as error:
        _log.warning("the saved counters of %s are unusable, and start from 0: %s", owner, error)
        return {}
    declared = {metric.name: metric for metric in metrics}
    counters = {}
    for name, text in encoded.items():
        try:
            series = msgspec.json.decode(text, type=list[Series])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            _log.warning("%s starts from 0: what was saved of it is unusable: %s", name, error)
            continue
        if name in declared and not Tally({}, {name: series}).fits(declared[name]):
            _log.warning("%s starts from 0: it was saved with other labels or buckets", name)
        else:
            counters[name] = series
    return counters
