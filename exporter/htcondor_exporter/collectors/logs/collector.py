"""Counts the lines, rotations and known messages of the daemons' logs."""

import collections
import errno
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec

from htcondor_exporter.collectors.logs.crashes import CRASHES, OWN_EXIT
from htcondor_exporter.collectors.logs.findings import MessageFindings
from htcondor_exporter.collectors.logs.rejections import Rejections
from htcondor_exporter.formats.catalog import CATALOG, COMMON, messages_of
from htcondor_exporter.formats.catalog.unknown import UNKNOWN_ERROR
from htcondor_exporter.formats.daemon_log import Flood, LogMessage
from htcondor_exporter.formats.reader import Position
from htcondor_exporter.model.collector import Collector, Context, Subscription
from htcondor_exporter.model.findings import FindingKind, Severity
from htcondor_exporter.model.memory import trim
from htcondor_exporter.model.metrics import Counter
from htcondor_exporter.sources.files.needs import Batch, FileActivity, FileKind, FileSpec, LogMessages

LINES = Counter("htcondor_log_lines_total", "Lines read from the file and its rotated siblings.", ("log",))
ROTATIONS = Counter("htcondor_log_rotations_total", "Times that HTCondor rotated the file.", ("log",))
GAPS = Counter(
    "htcondor_log_gaps_total",
    "Times that lines were, or may have been, lost before the exporter could read them.",
    ("log",),
)
SKIPPED = Counter(
    "htcondor_log_skipped_records_total",
    "Lines or records left out as too long, cut or unreadable.",
    ("log",),
)
EVENTS = Counter(
    "htcondor_log_events_total",
    "Lines that the message catalog knows, each as its most specific event.",
    ("log", "event"),
)
UNKNOWN_ERRORS = Counter(
    "htcondor_log_unknown_errors_total",
    "Lines that speak of an error, and are neither in the message catalog nor known to be harmless.",
    ("log",),
)
DETAILS = Counter(
    "htcondor_log_event_details_total",
    "Some events once more, by their variant: a timeout's direction, a reconnect's result, a write's errno.",
    ("log", "event", "detail"),
)
DAEMON_EXITS = Counter(
    "htcondor_daemon_exits_total",
    "Exits of the master's daemons, from MasterLog. Every cause but `clean` (status 0 or 99) is a crash: "
    "`exception` (4), `log_unwritable` (44), any other `status`, `signal` or `hung`.",
    ("daemon", "cause"),
)
RESTARTS = Counter(
    "htcondor_daemon_restarts_total", "Restarts that the master scheduled, from MasterLog.", ("daemon",)
)
SIGNAL_DEATHS = Counter(
    "htcondor_signal_deaths_total",
    "Daemons, shadows and starters that a signal killed, by its number, from their parent's log.",
    ("daemon", "signal"),
)
SHADOW_EXITS = Counter(
    "htcondor_shadow_exits_total",
    "Runs that a shadow was done with, from SchedLog. `exited` is any end of the job itself, good or bad.",
    ("reason",),
)
STARTER_EXITS = Counter(
    "htcondor_starter_exits_total", "Starters that exited, from StartLog. 2 has lost its shadow.", ("status",)
)
DENIALS = Counter(
    "htcondor_permission_denials_total", "Refused commands, by the access level they need.", ("log", "level")
)
SUBMIT_REFUSALS = Counter(
    "htcondor_submit_refusals_total", "Submissions that the schedd refused, by the limit passed.", ("limit",)
)

_GAP = FindingKind(
    "log_gap",
    Severity.WARNING,
    "Lines of a log were, or may have been, lost unread.",
    "The file rotated away or was emptied first, or the exporter was down. Keep more of it, with a larger "
    "MAX_*_LOG and MAX_NUM_*_LOG.",
)
_SKIPPED = FindingKind(
    "records_skipped",
    Severity.NOTICE,
    "Lines or records were too long, cut or unreadable, and were left out.",
    "A full disk or a partial copy cuts a record. All around it was counted.",
)

_OTHER = "other"
_JOB_DAEMONS = ("shadow", "starter")
_TELL_OF_A_SHUTDOWN = {"shutdown_begun", "daemon_start", "shadow_died", "max_jobs_running"}
_JUDGED_BY_THEIR_PARENT = ("", "dagman", "gridmanager", *_JOB_DAEMONS)
_REMEMBERED_PIDS = 100
_CAUSES = {"0": "clean", "99": "clean", "4": "exception", "44": "log_unwritable"}
_SHADOW_EXIT_REASONS = {
    "4": "exception",
    "44": "log_error",
    "100": "exited",
    "101": "checkpointed",
    "102": "killed",
    "103": "core_dumped",
    "105": "no_memory",
    "106": "bad_usage",
    "107": "requeue",
    "108": "not_started",
    "109": "bad_status",
    "110": "exec_failed",
    "111": "no_checkpoint",
    "112": "hold",
    "113": "remove",
    "114": "missed_deferral",
    "115": "exited_claim_closing",
    "116": "reconnect_failed",
    "117": "common_files_requeue",
    "118": "common_files_hold",
    "119": "mapping_failed",
}
_ACCESS_LEVELS = {
    *("allow", "read", "write", "negotiator", "administrator", "owner", "config", "daemon", "client"),
    *("advertise_startd", "advertise_schedd", "advertise_master"),
}
_DETAILED_EVENTS = {m.event for m in CATALOG if any("detail" in wording.fixed for wording in m.wordings)}


class _Memory(msgspec.Struct):
    subsystems: dict[str, str] = {}
    """By pid, the daemons that the master started last: it reports a second startd under its local name."""


class Logs(Collector):
    """Lines, rotations, crashes and every known message of the local logs."""

    name = "logs"
    metrics = (
        *(LINES, ROTATIONS, GAPS, SKIPPED, EVENTS, DETAILS, DAEMON_EXITS, RESTARTS, SIGNAL_DEATHS),
        *(UNKNOWN_ERRORS, SHADOW_EXITS, STARTER_EXITS, DENIALS, SUBMIT_REFUSALS),
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._memory = context.remember(_Memory)
        self._replaying = context.replaying
        self._files: set[FileSpec] = set()
        self._daemons: set[str] = set()
        self._stopping: set[FileSpec] = set()
        self._message_findings = MessageFindings(self.findings, replaying=context.replaying)
        rejections = Rejections(self.findings)
        self._readers: Mapping[str, Callable[[LogMessage, str], None]] = {
            **dict.fromkeys(_DETAILED_EVENTS | {"queue_write_failed"}, self._count_detail),
            **dict.fromkeys(("daemon_died", "daemon_exited", "daemon_hung"), self._count_daemon_exit),
            "daemon_spawned": self._remember_daemon,
            "daemon_restart": self._count_restart,
            **dict.fromkeys(("shadow_died", "shadow_stopped"), self._count_shadow_signal),
            "starter_exit": self._count_starter_exit,
            "submit_limit": self._count_refusal,
            "job_rejected": lambda message, _: rejections.note_rejection(message),
            "job_matched": lambda message, _: rejections.note_match(message),
        }

    def subscriptions(self) -> Iterable[Subscription[Any]]:
        yield Subscription(FileActivity(), self._on_activity)
        yield Subscription(LogMessages(), self._on_messages)

    def _on_activity(self, batch: Batch[None]) -> None:
        log = batch.file.log
        if batch.file not in self._files:
            self._files.add(batch.file)
            self._pin(batch.file)
        self.tally.add(LINES, log, amount=batch.lines)
        self.tally.add(ROTATIONS, log, amount=batch.rotations)
        self.tally.add(GAPS, log, amount=batch.gaps)
        self.tally.add(SKIPPED, log, amount=batch.skipped)
        for kind in [_GAP] * batch.gaps + [_SKIPPED] * batch.skipped:
            self.findings.note(kind, batch.time, Position(batch.path, None, 0), log=log)

    def _pin(self, file: FileSpec) -> None:
        for metric in (LINES, ROTATIONS, GAPS, SKIPPED):
            self.tally.pin(metric, file.log)
        if file.kind is not FileKind.DAEMON_LOG:
            return
        self.tally.pin(UNKNOWN_ERRORS, file.log)
        for entry in messages_of(file.log):
            if entry.counted and entry.concern and entry in COMMON:
                self.tally.pin(EVENTS, file.log, entry.event)
        self._daemons.add(file.daemon)
        for daemon in self._daemons - {"", "master", *_JOB_DAEMONS} if "master" in self._daemons else ():
            for cause in ("clean", *CRASHES):
                self.tally.pin(DAEMON_EXITS, daemon, cause)

    def _on_messages(self, batch: Batch[LogMessage]) -> None:
        if not batch.entries:
            return
        log = batch.file.log
        by_event = self._by_event(batch)
        self._on_denials(by_event.pop("permission_denied", []), batch.file)
        for event, messages in by_event.items():
            if event in _counted_events(log):
                self.tally.add(EVENTS, log, event, amount=len(messages))
            elif event == UNKNOWN_ERROR.event:
                self.tally.add(UNKNOWN_ERRORS, log, amount=len(messages))
            if event != "shadow_stopped":
                self._message_findings.note(messages, log, of_one_job=batch.file.daemon in _JOB_DAEMONS)
        if self._replaying and batch.file.daemon not in _JUDGED_BY_THEIR_PARENT:
            self._note_own_exits(by_event.get("daemon_exit", ()), batch.file.daemon)
        # These can be most of a log's lines, so they are counted together.
        for status, count in _by_field(by_event.get("shadow_exit", ()), "status"):
            self.tally.add(SHADOW_EXITS, _SHADOW_EXIT_REASONS.get(status, _OTHER), amount=count)
        for message in batch.entries if by_event.keys() & self._readers.keys() else ():
            if read := self._readers.get(message.event):
                read(message, log)

    def _note_own_exits(self, messages: Iterable[LogMessage], daemon: str) -> None:
        """A saved log may come without the MasterLog that would report its daemon's crash."""
        for message in messages:
            if _CAUSES.get(status := message.field("status")) != "clean":
                self.findings.note(OWN_EXIT, message.time, message.position, daemon=daemon, status=status)

    def _on_denials(self, messages: Sequence[LogMessage], file: FileSpec) -> None:
        levels: collections.Counter[str] = collections.Counter()
        of_one_job = file.daemon in _JOB_DAEMONS
        floods = [message for message in messages if isinstance(message, Flood)]
        if lines := [message for message in messages if not isinstance(message, Flood)]:
            levels.update([message.field("level") for message in lines])
            self._message_findings.note(lines, file.log, of_one_job=of_one_job)
        for flood in floods:
            levels.update(flood.counts_by("level"))
            self._message_findings.note_flood(flood, file.log)
        for level, count in levels.items():
            label = level.lower() if level.lower() in _ACCESS_LEVELS else _OTHER
            self.tally.add(DENIALS, file.log, label, amount=count)
            self.tally.add(EVENTS, file.log, "permission_denied", amount=count)

    def _by_event(self, batch: Batch[LogMessage]) -> dict[str, list[LogMessage]]:
        by_event: collections.defaultdict[str, list[LogMessage]] = collections.defaultdict(list)
        for message in batch.entries:
            by_event[message.event].append(message)
        # A schedd that stops kills its own shadows, so that their jobs run on, and sets its own
        # MAX_JOBS_RUNNING to 0. Neither is a fault.
        if by_event.keys() & _TELL_OF_A_SHUTDOWN:
            by_event.pop("shadow_died", None)
            by_event.pop("max_jobs_running", None)
            for message in batch.entries:
                if message.event == "shutdown_begun":
                    self._stopping.add(batch.file)
                elif message.event == "daemon_start":
                    self._stopping.discard(batch.file)
                elif message.event == "max_jobs_running" and batch.file not in self._stopping:
                    by_event[message.event].append(message)
                elif message.event == "shadow_died":
                    by_event["shadow_stopped" if batch.file in self._stopping else "shadow_died"].append(
                        message
                    )
        return by_event

    def _remember_daemon(self, message: LogMessage, log: str) -> None:
        fields, subsystems = message.fields, self._memory.subsystems
        subsystems[fields["pid"]] = fields["daemon"]
        trim(subsystems, _REMEMBERED_PIDS)

    def _count_daemon_exit(self, message: LogMessage, log: str) -> None:
        fields = message.fields
        name = fields["daemon"].lower()
        by_local_name = (file.daemon for file in self._files if file.local_name.lower() == name)
        daemon = self._memory.subsystems.pop(fields["pid"], None) or next(by_local_name, name)
        if message.event == "daemon_exited":
            cause = _CAUSES.get(fields["status"], "status")
        else:
            cause = "hung" if message.event == "daemon_hung" else "signal"
        self.tally.add(DAEMON_EXITS, daemon, cause)
        if cause == "signal":
            self._count_signal(daemon, fields)
        if kind := CRASHES.get(cause):
            how = {field: fields.get(field) for field in ("signal", "status")}
            self.findings.note(kind, message.time, message.position, daemon=name, **how)

    def _count_restart(self, message: LogMessage, log: str) -> None:
        self.tally.add(RESTARTS, message.fields.get("daemon", _OTHER))

    def _count_signal(self, daemon: str, fields: Mapping[str, str]) -> None:
        self.tally.add(SIGNAL_DEATHS, daemon, _at_most(64, fields.get("signal")))

    def _count_shadow_signal(self, message: LogMessage, log: str) -> None:
        self._count_signal("shadow", message.fields)

    def _count_starter_exit(self, message: LogMessage, log: str) -> None:
        fields = message.fields
        if "status" in fields:
            self.tally.add(STARTER_EXITS, _at_most(44, fields["status"]))
        else:
            self._count_signal("starter", fields)

    def _count_refusal(self, message: LogMessage, log: str) -> None:
        self.tally.add(SUBMIT_REFUSALS, message.fields["limit"].lower())

    def _count_detail(self, message: LogMessage, log: str) -> None:
        fields = message.fields
        detail = fields.get("detail") or errno.errorcode.get(int(fields.get("errno", 0)), _OTHER).lower()
        self.tally.add(DETAILS, log, message.event, detail)


def _by_field(messages: Iterable[LogMessage], name: str) -> list[tuple[str, int]]:
    counts = collections.Counter([message.field(name) for message in messages])
    return [(text.lower(), count) for text, count in counts.items()]


def _at_most(highest: int, number: str | None) -> str:
    return str(int(number)) if number and 0 <= int(number) <= highest else _OTHER


@cache
def _counted_events(log: str) -> set[str]:
    return {entry.event for entry in messages_of(log) if entry.counted}
