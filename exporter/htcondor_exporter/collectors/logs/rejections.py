"""Finds jobs that the negotiator rejects in every cycle, while it matches others."""

from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.model.findings import Finding, FindingKind, Findings, Severity, printable
from htcondor_exporter.model.memory import trim

_NEVER_MATCHES = FindingKind(
    "job_never_matches",
    Severity.WARNING,
    "A job has found no machine for hours, while later jobs did.",
    "No machine suits its requirements, or none is ever free enough for what it requests.",
    headline="Job {job} of {user} never finds a machine",
    commands=("condor_q -better-analyze {job}",),
    cause="job {job}",
    alert="HTCondorJobsUnrunnable",
)
_PATIENCE = 4 * 3600
"""In a full pool every waiting job is rejected in every cycle, and a large one is often overtaken."""
_LONGEST_PAUSE = 3600
_MOST_JOBS = 5000


class Rejections:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._unreported: dict[str, Finding] = {}
        """By schedd and job: the rejections since it was last shown, and when the first of all was."""
        self._newest_matched: dict[str, tuple[int, float]] = {}
        """By schedd: the cluster of its last job to be matched, and when that was."""

    def note_match(self, message: LogMessage) -> None:
        fields, time = message.fields, message.time or 0
        schedd, job = fields["schedd"], fields["job"]
        self._newest_matched[schedd] = _cluster(job), time
        trim(self._newest_matched, _MOST_JOBS)
        if self._unreported.pop(f"{schedd} {job}", None):
            self._findings.end(time, _NEVER_MATCHES, job=job, schedd=schedd)

    def note_rejection(self, message: LogMessage) -> None:
        fields, time = message.fields, message.time
        # The other reasons are limits and priorities, which are meant to hold jobs back.
        if time is None or fields.get("reason") != "no match found":
            return
        key = f"{fields['schedd']} {fields['job']}"
        known = self._unreported.pop(key, None)
        if known is None or time - (known.last or 0) > _LONGEST_PAUSE:
            known = Finding(_NEVER_MATCHES, {}, time, time, message.position, 0)
        self._unreported[key] = known
        trim(self._unreported, _MOST_JOBS)
        known.last, known.count = time, known.count + 1

        since = known.first or time
        cluster, matched_at = self._newest_matched.get(fields["schedd"], (0, 0))
        if time - since >= _PATIENCE and cluster > _cluster(fields["job"]) and matched_at > since:
            shown = Finding(_NEVER_MATCHES, printable(fields), since, time, known.place, known.count)
            self._findings.note_all(_NEVER_MATCHES, [shown])
            known.count = 0


def _cluster(job: str) -> int:
    return int(job.partition(".")[0])
