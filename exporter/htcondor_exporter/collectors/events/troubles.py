"""Follows jobs through their events, and finds those that are held, fail, loop or never start."""

import re
from collections import Counter, deque
from dataclasses import dataclass, field, replace

from htcondor_exporter.collectors.events import findings as kinds
from htcondor_exporter.formats.codes import ASKED_FOR_HOLDS, hold_reason
from htcondor_exporter.formats.events import JobEvent
from htcondor_exporter.formats.history import HistoryRecord
from htcondor_exporter.formats.reader import Position
from htcondor_exporter.model.findings import Findings
from htcondor_exporter.model.memory import trim
from htcondor_exporter.model.streaks import Streak, Streaks
from htcondor_exporter.sources.files.needs import FileSpec

_MOST_CLUSTERS, _MOST_JOBS = 5000, 20_000
_ENOUGH_TO_JUDGE = 5
"""So many jobs of a larger cluster must have gone wrong before the rest are expected to follow."""
_LEAST_IN_A_SHARED_LOG = 3
_IN_A_ROW = 20
"""So many at the end of a user log are trouble, however many of their cluster succeeded before."""
_RECENT_JOBS = 100
_TRIES_OF_A_LOOP = 3
_EVICTIONS_OF_A_LOOP, _SHORT_RUN = 10, 600
_LONG_WAIT = 24 * 3600
_SIGNALS_OF_A_CRASH = (4, 6, 7, 8, 11)

_ERRORS = ("shadow_exception", "executable_error", "grid_resource_down")
_FOLLOWED = {"execute", "terminated", "aborted", "held", "released", "evicted", "reconnect_failed", *_ERRORS}
_FAULTY_EVICTIONS = ("shadow_exception", "starter_error", "vm_error", "container_error", "scratch_dir_error")
# The schedd adds "(by user NAME)" to any reason that a person gives. The rest is DAGMan and the job router.
_BY_A_PERSON = re.compile(
    r"\(by user |via condor_|Python-initiated|OtherJobRemoveRequirements|^(?:DAG |Node Error|JobRouter)"
)


@dataclass(slots=True)
class _Cluster:
    id: str
    node: str = ""
    submitted: int = 0
    submitted_at: float | None = None
    place: Position | None = None
    succeeded: int = 0
    gone_wrong: int = 0
    """How many of its jobs have, each once, less those that then succeeded."""
    since_a_success: int = 0
    held: int = 0
    reported: dict[int, tuple[Streaks, Streak]] = field(default_factory=dict)


@dataclass(slots=True)
class _Job:
    machine: str = ""
    started: float | None = None
    is_held: bool = False
    has_gone_wrong: bool = False
    setbacks: Counter[str] | None = None


class JobTroubles:
    """A few jobs go wrong on any busy access point, so most findings start as notices.

    They become trouble when most jobs of a cluster go wrong. In the global event log that also takes most
    of the recent jobs of all users, and holds only for a replay: a live pool has the queue to judge by.
    """

    def __init__(self, findings: Findings, *, replaying: bool) -> None:
        self._findings = findings
        self._replaying = replaying
        self._held = Streaks(findings, kinds.HELD if replaying else replace(kinds.HELD, cause="held jobs"))
        self._failed = Streaks(findings, kinds.FAILED, notices=replaying)
        self._killed = Streaks(findings, kinds.KILLED)
        self._crashed = Streaks(findings, kinds.CRASHED)
        self._removed = Streaks(findings, kinds.REMOVED)
        self._interrupted = Streaks(findings, kinds.INTERRUPTED)
        self._post_failed = Streaks(findings, kinds.POST_SCRIPT_FAILED)
        self._looping = Streaks(findings, kinds.LOOPING, notices=False)
        self._not_started = Streaks(findings, kinds.NOT_STARTED)
        self._clusters: dict[str, _Cluster] = {}
        self._jobs: dict[str, _Job] = {}
        self._last_try_of_node: dict[str, _Cluster] = {}
        self._went_wrong_lately: deque[bool] = deque(maxlen=_RECENT_JOBS)
        self._waiting_in: dict[str, dict[str, _Cluster]] = {}
        """By saved user log, the clusters of which it has only submissions so far."""
        self._last_time_in: dict[str, float | None] = {}

    def follow(self, event: JobEvent, file: FileSpec) -> None:
        is_users = file.log == "UserLog"
        if is_users and self._replaying:
            self._last_time_in[file.path] = event.time
        if event.event == "submit":
            self._on_submit(event, file)
        elif event.script_status is not None and is_users:
            self._on_post_script(event, file)
        elif event.event in _FOLLOWED:
            cluster, key = self._cluster(event, file), f"{file.path} {event.job}"
            if waiting := self._waiting_in.get(file.path):
                waiting.pop(cluster.id, None)
            job = self._jobs.get(key) or self._jobs.setdefault(key, _Job())
            self._on_progress(event, cluster, job, is_users=is_users)
            if event.event in ("terminated", "aborted"):
                del self._jobs[key]
            trim(self._jobs, _MOST_JOBS)

    def note_signal(self, record: HistoryRecord) -> None:
        """History has only the ends of jobs, which is too little to judge a cluster by."""
        cluster, signal = record.number("ClusterId"), record.number("ExitSignal")
        job, machine = f"{cluster}.{record.number('ProcId')}", record.text("LastRemoteHost") or ""
        names = {"cluster": cluster, "job": job, "machine": machine.rpartition("@")[2]}
        self._by_signal(signal).note(record.time, record.position, **names, signal=signal)

    def end_log(self, path: str) -> None:
        """A saved user log has been read to its end."""
        last = self._last_time_in.pop(path, None)
        for cluster in self._waiting_in.pop(path, {}).values():
            names = {"cluster": cluster.id, "node": cluster.node, "jobs": cluster.submitted}
            streak = self._not_started.note(cluster.submitted_at, cluster.place, **names)
            waited = last - cluster.submitted_at if last and cluster.submitted_at else 0
            self._not_started.judge(streak, is_trouble=waited >= _LONG_WAIT)

    def _by_signal(self, signal: float | None) -> Streaks:
        return self._crashed if signal in _SIGNALS_OF_A_CRASH else self._killed

    def _cluster(self, event: JobEvent, file: FileSpec) -> _Cluster:
        number = event.job.partition(".")[0]
        key = f"{file.path} {number}"
        if key not in self._clusters:
            self._clusters[key] = _Cluster(number)
            trim(self._clusters, _MOST_CLUSTERS)
        return self._clusters[key]

    def _on_submit(self, event: JobEvent, file: FileSpec) -> None:
        cluster = self._cluster(event, file)
        cluster.submitted += 1
        if cluster.submitted > 1:
            return
        cluster.node, cluster.submitted_at, cluster.place = event.node, event.time, event.position
        if file.path in self._last_time_in:
            waiting = self._waiting_in.setdefault(file.path, {})
            waiting[cluster.id] = cluster
            trim(waiting, _MOST_CLUSTERS)
        if event.node:
            self._note_try(event.node, cluster, file)

    def _on_post_script(self, event: JobEvent, file: FileSpec) -> None:
        """Its status is the node's, whatever became of the job, and even if there was none."""
        number = event.job.partition(".")[0]
        cluster = self._clusters.get(f"{file.path} {number}") or _Cluster(number)
        if event.script_status:
            names = {"cluster": number, "node": event.node, "status": event.script_status}
            streak = self._post_failed.note(event.time, event.position, **names)
            cluster.reported[id(streak)] = self._post_failed, streak
        if event.node:
            self._note_try(event.node, cluster, file)
        _judge(cluster, is_trouble=bool(event.script_status))

    def _note_try(self, node: str, cluster: _Cluster, file: FileSpec) -> None:
        """DAGMan tries a node again under a new cluster, and then only that try counts."""
        key = f"{file.path} {node}"
        if (earlier := self._last_try_of_node.pop(key, cluster)) is not cluster:
            _judge(earlier, is_trouble=False)
        self._last_try_of_node[key] = cluster
        trim(self._last_try_of_node, _MOST_CLUSTERS)

    def _on_progress(self, event: JobEvent, cluster: _Cluster, job: _Job, *, is_users: bool) -> None:
        if event.event == "execute":
            job.machine, job.started = event.machine, event.time
            return
        if job.is_held and event.event in ("released", "aborted"):
            job.is_held, cluster.held = False, cluster.held - 1
            if not cluster.held:
                self._held.end(event.time, cluster=cluster.id)
        if event.event == "terminated" and event.exit_code == 0:
            self._on_success(event, cluster, job, is_users=is_users)
        elif setback := self._setback(event, job):
            self._on_setback(event, cluster, job, *setback, is_users=is_users)
        elif event.event == "reconnect_failed":
            names = {"machine": event.machine or job.machine, "job": event.job}
            self._findings.note(kinds.LOST, event.time, event.position, **names, reason=event.reason)
        elif event.event == "evicted" and _was_in_vain(event, job):
            self._count_try(event, cluster, job, _EVICTIONS_OF_A_LOOP)

    def _setback(self, event: JobEvent, job: _Job) -> tuple[Streaks, dict[str, object]] | None:
        """Where an event that tells of a fault is noted, and with which fields of its own."""
        if event.event == "held":
            code = hold_reason(event.hold_code)
            if code in ASKED_FOR_HOLDS or (not event.hold_code and _BY_A_PERSON.search(event.reason)):
                return None
            return self._held, {"code": code, "subcode": event.hold_subcode or None}
        if event.signal is not None:
            return self._by_signal(event.signal), {"signal": event.signal}
        if event.exit_code:
            return self._failed, {"exit_code": event.exit_code}
        if event.event == "aborted" and event.reason and not _BY_A_PERSON.search(event.reason):
            return self._removed, {}
        if event.event in _ERRORS or hold_reason(event.eviction_code) in _FAULTY_EVICTIONS:
            return self._interrupted, {}
        # A job that saves its own checkpoints also exits with a status and runs again, but not this soon.
        if event.failed_and_requeued and _was_in_vain(event, job):
            return self._interrupted, {}
        return None

    def _on_setback(
        self,
        event: JobEvent,
        cluster: _Cluster,
        job: _Job,
        streaks: Streaks,
        fields: dict[str, object],
        *,
        is_users: bool,
    ) -> None:
        names = {"cluster": cluster.id, "job": event.job, "node": cluster.node, "machine": job.machine}
        streak = streaks.note(event.time, event.position, **names, **fields, reason=event.reason)
        cluster.reported[id(streak)] = streaks, streak
        if streaks is self._held and not job.is_held:
            job.is_held, cluster.held = True, cluster.held + 1
        if not job.has_gone_wrong:
            job.has_gone_wrong = True
            cluster.gone_wrong += 1
            cluster.since_a_success += 1
            self._went_wrong_lately.append(True)
        if self._has_gone_wrong(cluster, is_users=is_users):
            _judge(cluster, is_trouble=True)
        if streaks in (self._held, self._interrupted):
            self._count_try(event, cluster, job, _TRIES_OF_A_LOOP)

    def _on_success(self, event: JobEvent, cluster: _Cluster, job: _Job, *, is_users: bool) -> None:
        cluster.succeeded, cluster.since_a_success = cluster.succeeded + 1, 0
        cluster.gone_wrong -= job.has_gone_wrong
        self._went_wrong_lately.append(False)
        if job.setbacks:
            self._looping.end(event.time, job=event.job)
        if cluster.reported and cluster.gone_wrong <= cluster.succeeded:
            _judge(cluster, is_trouble=False)

    def _has_gone_wrong(self, cluster: _Cluster, *, is_users: bool) -> bool:
        if is_users and cluster.since_a_success >= _IN_A_ROW:
            return True
        if cluster.gone_wrong <= cluster.succeeded:
            return False
        if cluster.gone_wrong < min(cluster.submitted // 2 + 1, _ENOUGH_TO_JUDGE):
            return False
        lately = self._went_wrong_lately
        return is_users or (
            self._replaying and sum(lately) >= max(_LEAST_IN_A_SHARED_LOG, len(lately) // 2 + 1)
        )

    def _count_try(self, event: JobEvent, cluster: _Cluster, job: _Job, most: int) -> None:
        """One run can end in several events, so each kind is counted apart."""
        job.setbacks = job.setbacks or Counter()
        job.setbacks[event.event] += 1
        names = {"cluster": cluster.id, "job": event.job, "event": event.event, "machine": job.machine}
        streak = self._looping.note(event.time, event.position, **names, reason=event.reason)
        if job.setbacks[event.event] >= most:
            self._looping.judge(streak, is_trouble=True)


def _judge(cluster: _Cluster, *, is_trouble: bool) -> None:
    for streaks, streak in cluster.reported.values():
        streaks.judge(streak, is_trouble=is_trouble)


def _was_in_vain(event: JobEvent, job: _Job) -> bool:
    """Whether an eviction ended a short run that saved nothing."""
    is_short = (event.time or 0) - (job.started or 0) < _SHORT_RUN
    return is_short and hold_reason(event.eviction_code) != "successful_checkpoint"
