"""Turns one schedd's history records into ended runs and transfers. The collector and `report` share it."""

from collections import deque
from collections.abc import Iterator
from itertools import islice, repeat

from htcondor_exporter.collectors.runs.ended_run import (
    RUN_ATTRIBUTES,
    EndedRun,
    epoch_run,
    history_runs,
    unrecorded_run,
)
from htcondor_exporter.collectors.runs.transfers import (
    PLUGIN_ATTRIBUTES,
    RESULT_LISTS,
    Transfer,
    plugin_transfers,
    run_transfers,
)
from htcondor_exporter.formats.attributes import Attributes, Projection
from htcondor_exporter.formats.codes import UNIVERSES_WITHOUT_SHADOW
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.model.metrics import UNKNOWN
from htcondor_exporter.sources.files.needs import Batch

_SPAWN_ATTRIBUTES = Projection("ShadowBday")
_MOST_OPEN_RUNS = 100_000
_RECENT_INPUTS = 100


class RunReader:
    def __init__(self, open_runs: dict[str, int]) -> None:
        self._open_runs = open_runs
        """When a shadow started for each job whose run has no record yet."""
        self._failed_inputs: deque[tuple[str, int]] = deque(maxlen=_RECENT_INPUTS)

    def read(self, batch: Batch[HistoryRecord]) -> Iterator[tuple[HistoryRecord, EndedRun | Transfer]]:
        # A run whose record was in the gap would pass for one whose shadow died.
        if batch.gaps or batch.skipped:
            self._open_runs.clear()
        for record in batch.entries:
            if record.type == "SPAWN":
                self._note_start(record)
            elif record.type in RESULT_LISTS:
                yield from zip(repeat(record), self._plugin_transfers(record))
            elif record.type in ("EPOCH", ""):
                yield from zip(repeat(record), self._runs(record))

    def _note_start(self, record: HistoryRecord) -> None:
        self._open_runs.setdefault(record.job, int(_SPAWN_ATTRIBUTES.of(record).amount("ShadowBday") or 0))
        # A job that is removed after its shadow died never closes its run.
        if len(self._open_runs) > _MOST_OPEN_RUNS:
            for job in list(islice(self._open_runs, _MOST_OPEN_RUNS // 10)):
                del self._open_runs[job]

    def _runs(self, record: HistoryRecord) -> Iterator[EndedRun | Transfer]:
        ad = RUN_ATTRIBUTES.of(record)
        first_start = self._open_runs.pop(record.job, 0) if record.type else 0
        if ad.amount("JobUniverse") in UNIVERSES_WITHOUT_SHADOW or ad.flag("HTCondorExporterCanary"):
            return
        self._name_user(ad, record)
        if not record.type:
            runs = history_runs(ad)
        elif run := epoch_run(ad, record.time or 0):
            runs = [run]
            if _is_of_an_earlier_run(first_start, ad) and (before := unrecorded_run(ad, first_start)):
                runs.append(before)
        else:
            return
        yield from runs
        if runs:
            yield from run_transfers(ad, runs[0], with_plugins=not record.type)

    def _plugin_transfers(self, record: HistoryRecord) -> list[Transfer]:
        direction, attribute = RESULT_LISTS[record.type]
        ad = PLUGIN_ATTRIBUTES.of(record)
        results = ad.get(attribute, "")
        # HTCondor 23.9 writes the results of a failed input a second time, as output.
        if direction == "output" and (record.job, hash(results)) in self._failed_inputs:
            return []
        self._name_user(ad, record)
        transfers = list(plugin_transfers(ad.text("User") or UNKNOWN, direction, results))
        if direction == "input" and not all(each.succeeded for each in transfers):
            self._failed_inputs.append((record.job, hash(results)))
        return transfers

    def _name_user(self, ad: Attributes, record: HistoryRecord) -> None:
        """Older versions name only the owner in some records."""
        if "User" not in ad and record.owner:
            ad["User"] = f'"{record.owner}"'


def _is_of_an_earlier_run(start: int, ad: Attributes) -> bool:
    """A shadow that reconnects keeps the run's start date, and two runs can start within one second."""
    return 0 < start <= (ad.amount("JobLastStartDate") or 0) and start != ad.amount("JobCurrentStartDate")
