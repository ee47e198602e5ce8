"""Writes new findings to the exporter's log, at a rate that a storm cannot raise."""

import logging
import time

from htcondor_exporter.model.findings import Finding, FindingKind, Severity

_log = logging.getLogger("htcondor_exporter.findings")

_PERIOD = 60
_MOST_OF_A_KIND = 5


class FindingLog:
    def __init__(self) -> None:
        self._period_ends = 0.0
        self._written: dict[FindingKind, int] = {}

    def __call__(self, finding: Finding) -> None:
        if time.monotonic() >= self._period_ends:
            self._period_ends, self._written = time.monotonic() + _PERIOD, {}
        kind = finding.kind
        self._written[kind] = self._written.get(kind, 0) + 1
        if self._written[kind] > _MOST_OF_A_KIND:
            return
        fields = {"finding": kind.name, **finding.fields}
        if finding.place:
            fields["file"] = finding.place.path
            fields["offset"] = str(finding.place.offset)
        level = logging.INFO if kind.severity is Severity.NOTICE else logging.WARNING
        _log.log(level, "%s", kind.summary, extra={"fields": fields})
