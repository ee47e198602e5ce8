"""Finds job hooks that fail, hang or cannot be run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from htcondor_exporter.collectors.hooks.findings import (
    FAILURE_KINDS,
    FETCH_OVERDUE,
    HUNG,
    STILL_RUNNING,
    UNUSABLE,
)
from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.formats.table import Query
from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.memory import trim
from htcondor_exporter.model.metrics import UNKNOWN, Counter, Gauge, Sample
from htcondor_exporter.sources.files.needs import Batch, FileSpec, LogMessages
from htcondor_exporter.sources.layout import LocalDaemon
from htcondor_exporter.sources.needs import Answer, PoolAds
from htcondor_exporter.sources.processes import Hook, Host, Processes

FAILURES = Counter(
    "htcondor_hook_failures_total",
    "Failures of job hooks, from the logs. A failure that HTCondor does not log has no series.",
    ("hook", "reason"),
)
OLDEST_RUNNING = Gauge(
    "htcondor_hook_oldest_running_seconds",
    "Age of the oldest running process of a configured hook, from /proc; 0 when none runs. "
    "A hung hook logs nothing.",
    ("hook",),
    merge=max,
)
MISCONFIGURED = Gauge(
    "htcondor_hook_misconfigured",
    "1 where a configured hook's file is one that HTCondor refuses or cannot start.",
    ("hook",),
    merge=max,
)
FETCH_STALLED = Gauge(
    "htcondor_hook_fetch_stalled_seconds",
    "The longest that a slot had waited for its fetch hook when its ad was sent; absent where none waits.",
    ("machine",),
    merge=max,
)

_UNSTARTED = ("bad_path", "spawn_failed")
_ANSWERING = (*_UNSTARTED, "exit", "invalid_output")
_PREPARING = (*_ANSWERING, "status_code")
# What each log can tell. Starters and shadows also complain of the paths of hooks that they never run.
_LOGGED_FAILURES: dict[str, dict[str, tuple[str, ...]]] = {
    "StartLog": {"fetch_work": _ANSWERING, "reply_fetch": _UNSTARTED, "evict_claim": _UNSTARTED},
    "StarterLog": {
        "prepare_job": _PREPARING,
        "prepare_job_before_transfer": _PREPARING,
        "update_job_info": _UNSTARTED,
        "job_exit": (*_UNSTARTED, "exit"),
    },
    "ShadowLog": {"shadow_prepare_job": _PREPARING},
    "JobRouterLog": {
        "translate_job": _ANSWERING,
        "update_job_info": _ANSWERING,
        "job_finalize": _ANSWERING,
        "job_cleanup": (*_UNSTARTED, "exit"),
    },
}
_LOGS_OF_ONE_RUN = ("StarterLog", "ShadowLog")
_REMEMBERED_WRITERS = 1000
_SHORTEST_FETCH_PERIOD = 60
_LONGEST_FETCH, _LONGEST_RUN = 60, 120
"""Seconds after which a hook counts as hung. One that prepares a job may have much to do."""

_WAITING_SLOTS = Query(
    "Machine",
    ("Machine", "Name", "LastHeardFrom", "LastFetchWorkSpawned", "NextFetchWorkDelay"),
    "LastFetchWorkSpawned > LastFetchWorkCompleted",
    grouped=False,
)


class _Writer(msgspec.Struct, omit_defaults=True):
    """What one process has logged of its hooks."""

    last_hook: str = ""
    last_path: str = ""
    failed: list[str] = []


class _Memory(msgspec.Struct):
    writers: dict[str, _Writer] = {}


class Hooks(Collector):
    """Job hooks that fail, hang or cannot run."""

    name = "hooks"
    metrics = (FAILURES, OLDEST_RUNNING, MISCONFIGURED, FETCH_STALLED)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._writers = context.remember(_Memory).writers
        self._pinned_logs: set[str] = set()
        self._configured: Sequence[Hook] = ()
        self._running_pids: set[int] = set()
        self._startds: Sequence[LocalDaemon] = ()
        # On a live pool a single failure is often one job's own doing.
        least = 1 if context.replaying else 2
        self._failure_kinds = {
            reason: replace(kind, trouble_from=least) for reason, kind in FAILURE_KINDS.items()
        }

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(LogMessages(frozenset(_LOGGED_FAILURES)), self._on_log)
        yield Subscription(Processes(), self._on_host)
        yield Subscription(PoolAds([_WAITING_SLOTS]), self._on_slots)

    def _on_log(self, batch: Batch[LogMessage]) -> None:
        log = batch.file.log
        if log not in self._pinned_logs and (batch.lines or not batch.file.presumed):
            self._pinned_logs.add(log)
            for hook, reasons in _LOGGED_FAILURES[log].items():
                for reason in reasons:
                    self.tally.pin(FAILURES, hook, reason)
        for message in batch.entries:
            if message.event == "hook_failed":
                self._on_failure(message, batch.file)
            elif message.event in ("hook_invoked", "exec_failed"):
                fields, writer = message.fields, self._writer(message, log)
                writer.last_hook, writer.last_path = fields.get("hook", "").lower(), fields.get("path", "")
            elif message.event in ("daemon_start", "daemon_exit") and self._writers:
                self._forget_writers(message, log)

    def _on_failure(self, message: LogMessage, file: FileSpec) -> None:
        log = file.log
        fields, writer = message.fields, self._writer(message, log)
        reason, hook, path = fields["reason"], fields.get("hook", "").lower(), fields.get("path")
        if log == "StartLog" and not hook:
            # Only the line before names the program, and none says which of the startd's hooks it is.
            path, writer.last_path = writer.last_path, ""
            kinds = {known.kind for known in self._configured if known.path == path}
            hook = next((kind for kind in _LOGGED_FAILURES[log] if kind in kinds), "fetch_work")
        hook = hook or writer.last_hook
        if reason not in _LOGGED_FAILURES[log].get(hook, ()):
            return
        # Within a run only the update hook is started again, so further lines tell of the same failure.
        if log in _LOGS_OF_ONE_RUN and (hook, reason) != ("update_job_info", "spawn_failed"):
            if hook in writer.failed:
                return
            writer.failed.append(hook)
        self.tally.add(FAILURES, hook, reason)
        self.findings.note(
            self._failure_kinds[reason],
            message.time,
            message.position,
            hook=hook,
            path=path or (writer.last_path if writer.last_hook == hook else self._only_path(hook)),
            slot=message.slot,
            job=message.job,
            machine=self._startd_of(file),
            # A line that ends in a colon only announces the hook's own words, which are a finding too.
            reason=None if message.text.endswith(":") else message.text,
        )

    def _startd_of(self, file: FileSpec) -> str | None:
        """The name of the startd that the log belongs to. A saved log has none."""
        if file.daemon not in ("startd", "starter"):
            return None
        return next((startd.name for startd in self._startds if startd.local_name == file.local_name), None)

    def _writer(self, message: LogMessage, log: str) -> _Writer:
        writer = self._writers.setdefault(_writer_key(message, log), _Writer())
        trim(self._writers, _REMEMBERED_WRITERS)
        return writer

    def _forget_writers(self, message: LogMessage, log: str) -> None:
        self._writers.pop(_writer_key(message, log), None)
        if log == "StarterLog" and message.slot and message.event == "daemon_start":
            # A starter whose hook has failed ends without a word, which the slot's next one shows.
            for key, writer in list(self._writers.items()):
                if writer.failed and key.startswith(f"{log} {message.slot} "):
                    del self._writers[key]

    def _only_path(self, kind: str) -> str | None:
        paths = {hook.path for hook in self._configured if hook.kind == kind}
        return paths.pop() if len(paths) == 1 else None

    def _on_host(self, host: Host) -> Iterator[Sample]:
        self._configured, self._startds = host.hooks, list(host.layout.of_kind("startd"))
        unchecked = {hook.kind for hook in host.hooks if not hook.checked}
        for hook in host.hooks:
            if host.daemons:
                yield OLDEST_RUNNING(0, hook.kind)
            if hook.problem:
                self.findings.note(UNUSABLE, host.time, knob=hook.knob, path=hook.path, problem=hook.problem)
            if hook.problem or hook.kind not in unchecked:
                yield MISCONFIGURED(int(bool(hook.problem)), hook.kind)
        for running in host.running_hooks:
            hook = running.hook
            yield OLDEST_RUNNING(running.age, hook.kind)
            is_hung = running.age >= (_LONGEST_FETCH if hook.kind == "fetch_work" else _LONGEST_RUN)
            if is_hung or running.pid in self._running_pids:
                names = {
                    "hook": hook.kind,
                    "path": hook.path,
                    "pid": running.pid,
                    "seconds": int(running.age),
                }
                self.findings.note(HUNG if is_hung else STILL_RUNNING, host.time, **names)
        self.findings.end_unseen(host.time, UNUSABLE, HUNG, STILL_RUNNING)
        self._running_pids = {running.pid for running in host.running_hooks}

    def _on_slots(self, answer: Answer) -> Iterator[Sample]:
        for slot in answer.table:
            heard, spawned = slot.number("LastHeardFrom"), slot.number("LastFetchWorkSpawned")
            if heard is None or spawned is None:
                continue
            waited = max(0, heard - spawned)
            yield FETCH_STALLED(waited, slot.text("Machine") or UNKNOWN)
            if waited > max(slot.number("NextFetchWorkDelay", 0) or 0, _SHORTEST_FETCH_PERIOD):
                name = slot.text("Name") or ""
                is_local = any(name.partition("@")[2] == startd.name for startd in self._startds)
                path = self._only_path("fetch_work") if is_local else None
                for time in (spawned, heard):
                    self.findings.note(FETCH_OVERDUE, time, slot=name, path=path)
        self.findings.end_unseen(answer.time, FETCH_OVERDUE)


def _writer_key(message: LogMessage, log: str) -> str:
    """A shadow serves one job after another; a slot has one starter at a time."""
    if log == "ShadowLog":
        return f"{log} {message.pid} {message.job}"
    return f"{log} {message.slot} {message.pid}" if log == "StarterLog" else log
