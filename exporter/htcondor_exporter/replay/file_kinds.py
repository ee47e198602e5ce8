"""What a saved file is, going by its name and its start."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from htcondor_exporter.formats.catalog.dagman import DAGMAN_LOG
from htcondor_exporter.formats.catalog.unknown import UNKNOWN_ERROR
from htcondor_exporter.formats.codes import COMPLETED, REMOVED
from htcondor_exporter.formats.daemon_log import DaemonLogReader
from htcondor_exporter.formats.events import file_header, looks_like_events
from htcondor_exporter.formats.history import HistoryReader
from htcondor_exporter.formats.saved_ads import JOB, AdForm, form_of, read_ads
from htcondor_exporter.formats.stamps import Clock, recognized_format
from htcondor_exporter.replay.opening import SavedFile
from htcondor_exporter.sources.files.names import DEFAULT_FILES
from htcondor_exporter.sources.files.needs import FileKind

UNKNOWN_LOG = "UnknownLog"

_HEAD_LENGTH = 1 << 18
_HEAD_LINES = 500
"""More than a record has, so that a first one with a very long line is seen whole."""
_LINES_SEARCHED_FOR_A_STAMP = 1000

_DAEMON_OF_LOG = {
    **{default.log: default.daemon for default in DEFAULT_FILES if default.kind is FileKind.DAEMON_LOG},
    "MatchLog": "negotiator",
    "SchedAuditLog": "schedd",
    "GridmanagerLog": "gridmanager",
    DAGMAN_LOG: "dagman",
}
_LOG_OF_DAEMON = {daemon: log for log, daemon in reversed(_DAEMON_OF_LOG.items())}

_WRITER = re.compile(r"\*\* \S+ \((?i:condor)_(\w+)\) (?:STARTING UP|pid \d+ EXITING)")
_OWN_NAME = re.compile(r"(?:Now in new log file|Saving log file to) (?:.*[/\\])?(\w+)")
_USUAL_STAMP = re.compile(r"^\d\d/\d\d/\d\d \d\d:\d\d:\d\d ", re.MULTILINE)
_EVERYDAY_LINES = {
    "ShadowLog": r"\d \((?:\d+\.\d+|\?\.\?)\) \(\d+\):",
    "SchedLog": r"Negotiating for|TransferQueueManager|Sent ad to|Activity on stashed|[Mm]atch record \(",
    "StartLog": r"Changing (?:state|activity)|State change: |Got activate_claim|[\d)] slot\d\S*: "
    r"|FETCH_WORK|REPLY_FETCH|EVICT_CLAIM|HookClient|startd_claim_id",
    "StarterLog": r"Communicating with shadow|Submitting machine is|Process exited, pid=|About to exec"
    r"|HOOK_PREPARE_JOB|JOB_EXIT",
    "MasterLog": r"Started DaemonCore process|Sent SIG\w+ to|Preen pid is|Sending obituary",
    "CollectorLog": r"Housekeeper:|Got QUERY_|Query info: matched|Ad +: Inserting|command \d+ \(UPDATE_",
    "NegotiatorLog": r"Negotiation Cycle -|Phase \d(?:\.\d)?: |Negotiating with ",
    "SharedPortLog": r"About to update statistics in shared_port|SharedPortServer: ",
    "JobRouterLog": r"JobRouter[ :]",
    "GridmanagerLog": r"\d \[\d+\] (?:\(\d+\.\d+\) |GAHP|resource )",
    DAGMAN_LOG: r"ULOG_\w+ for |DAGMAN_\w+ setting|DAG status: |nodes total|Rescue DAG| job proc ",
}

_NOT_COUNTED = {
    r"startd_history": "the execute side of the runs that the access point's files tell of",
    r"transfer_history|XferStatsLog|ProcLog|ShadowReconnectLog|schedd_daemon_history|job_queue\.log"
    r"|ScheddRestartReport|Accountantnew\.log": "no metric comes from this kind of file",
    r"\.rescue\d{3}|\.dag\.(?:metrics|lock|lib\.out|condor\.sub)": "the DAG's .dagman.out file says more",
}


@dataclass(frozen=True)
class Log:
    kind: FileKind
    log: str
    daemon: str = ""
    printed_as: AdForm | None = None
    """Of a history that is the output of `condor_history`, not the file itself."""


@dataclass(frozen=True)
class Unused:
    why: str
    expected: bool = False
    """It is known what the file is, so it takes no warning."""


def head_of(text: Iterator[str]) -> str:
    pieces, length, lines = [], 0, 0
    for piece in text:
        pieces.append(piece)
        length, lines = length + len(piece), lines + piece.count("\n")
        if length >= (_HEAD_LENGTH if lines >= _HEAD_LINES else HistoryReader.longest_record):
            break
    return "".join(pieces)


def is_whole(head: str) -> bool:
    """Whether the head is all of its file."""
    return len(head) < _HEAD_LENGTH


def identify(file: SavedFile, head: str) -> Log | AdForm | Unused:
    name = PurePath(file.name).name
    if unused := _unused(file, name, head):
        return unused
    stamped, events = _count_stamped(head), looks_like_events(head)
    # Users' text can put a line of one kind into a file of another, but hardly many.
    if events and len(re.findall(r"^(?:\.\.\.|\}|</c>)", head, re.MULTILINE)) >= stamped:
        is_global = file_header(head[:4096]) or re.match("event_?log", name, re.IGNORECASE)
        return Log(FileKind.EVENT_LOG, "EventLog") if is_global else Log(FileKind.USER_LOG, "UserLog")
    if records := HistoryReader("", 1).feed(f"{head}\n".encode(), 0).entries:
        if any(record.type for record in records):
            return Log(FileKind.EPOCH_HISTORY, "epoch_history")
        return Log(FileKind.HISTORY, "history")
    # A daemon may write a whole ad to its log, and a prompt above some ads may have a date.
    form = form_of(head)
    if stamped > bool(form) and (log := _daemon_log(f"{PurePath(file.origin).name} {name}", head)):
        return log
    if form:
        return Log(FileKind.HISTORY, "history", printed_as=form) if _left_the_queue(head, form) else form
    if _default_name(name):
        return Unused("has no line that starts with a date and time in a form that the exporter knows")
    return Unused("is no log, history or saved ads that the exporter knows")


def writers_of(head: str) -> set[str]:
    """The daemons whose banners are in a log."""
    return {daemon.lower() for daemon in _WRITER.findall(head)}


def _unused(file: SavedFile, name: str, head: str) -> Unused | None:
    if not head.strip() and file.error:
        return Unused(f"cannot be read: {file.error}")
    for pattern, why in _NOT_COUNTED.items():
        if re.search(rf"(?:{pattern})(?![a-z])", name, re.IGNORECASE):
            return Unused(why, expected=True)
    return None if head.strip() else Unused("is empty", expected=name in _DAEMON_OF_LOG)


def _count_stamped(head: str) -> int:
    """Up to three: telling a site's own time format is slow."""
    lines = head.split("\n", _LINES_SEARCHED_FOR_A_STAMP)[:_LINES_SEARCHED_FOR_A_STAMP]
    return len(list(islice((line for line in lines if recognized_format(line[:100]) is not None), 3)))


def _left_the_queue(head: str, form: AdForm) -> bool:
    ads = [saved for saved in read_ads([head], form) if saved]
    return bool(ads) and all(
        saved.ad_type == JOB
        and saved.ad.get("JobStatus") in (REMOVED, COMPLETED)
        and "ServerTime" not in saved.ad
        for saved in ads
        if "JobStatus" in saved.ad or saved is ads[0]
    )


def _daemon_log(name: str, head: str) -> Log | None:
    if log := DAGMAN_LOG if ".dagman.out" in name else _default_name(name):
        return Log(FileKind.DAEMON_LOG, log, _DAEMON_OF_LOG[log])
    if writer := _WRITER.search(head):
        daemon = writer[1].lower()
        log = _LOG_OF_DAEMON.get(daemon, f"{daemon.title().replace('_', '')}Log")
        return Log(FileKind.DAEMON_LOG, log, daemon)
    own_name = _OWN_NAME.search(head)
    if log := (own_name and _default_name(own_name[1])) or _by_messages(head) or _loose_name(name):
        return Log(FileKind.DAEMON_LOG, log, _DAEMON_OF_LOG[log])
    is_htcondors = "(pid:" in head or _USUAL_STAMP.search(head) or _known_messages(head, UNKNOWN_LOG)
    return Log(FileKind.DAEMON_LOG, UNKNOWN_LOG) if is_htcondors else None


def _default_name(name: str) -> str | None:
    return next((log for log in _DAEMON_OF_LOG if log.lower() in name.lower()), None)


def _loose_name(name: str) -> str | None:
    """Such as `schedd.log`."""
    words = re.findall("shared_port|job_router|[a-z]+", name.lower())
    return next((log for daemon, log in _LOG_OF_DAEMON.items() if daemon in words), None)


def _by_messages(head: str) -> str | None:
    """The log that most of the lines belong in, leaving aside those that any daemon writes."""
    scores = {
        log: _known_messages(head, log) + len(re.findall(pattern, head))
        for log, pattern in _EVERYDAY_LINES.items()
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > _known_messages(head, UNKNOWN_LOG) else None


def _known_messages(head: str, log: str) -> int:
    messages = DaemonLogReader("", 0, log, Clock()).feed(f"{head}\n".encode(), 0).entries
    # DAGMan's errors are known by their first word alone, which any log may have.
    return sum(message.event not in (UNKNOWN_ERROR.event, "dag_error", "dag_warning") for message in messages)
