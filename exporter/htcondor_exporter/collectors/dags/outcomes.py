"""Puts the lines of a `.dagman.out` file together: which nodes failed, and how the DAG ended."""

from dataclasses import dataclass, field
from os.path import basename, splitext

from htcondor_exporter.formats.daemon_log import LogMessage
from htcondor_exporter.model.findings import FindingKind, Findings, Severity
from htcondor_exporter.model.memory import trim

_DAG = "dag {dag}"
_GO_ON = "Once the cause is mended, submit the DAG again: it goes on from {rescue}."

_FAILED = FindingKind(
    "dag_failed",
    Severity.WARNING,
    "A DAG ended without finishing",
    f"Read the error files of the nodes that failed. {_GO_ON}",
    headline="The DAG {dag} failed",
    commands=("condor_submit_dag {dag}",),
    cause=_DAG,
    details=("reason",),
)
_CANNOT_START = FindingKind(
    "dagman_cannot_start",
    Severity.WARNING,
    "DAGMan gave up before it ran any node",
    "Mend what the error names, and submit the DAG again.",
    headline="The DAG {dag} cannot start",
    # With -force, it would set the rescue files aside and run the finished nodes again.
    commands=("condor_submit_dag -update_submit {dag}",),
    cause=_DAG,
)
_NODE_FAILED = FindingKind(
    "dag_node_failed",
    Severity.WARNING,
    "A node of a DAG failed",
    "Read the error file of its job or script. The nodes that depend on it will not run.",
    headline="Node {node} of the DAG {dag} failed",
    cause=_DAG,
    details=("reason",),
)
_NODE_HELD = FindingKind(
    "dag_node_held",
    Severity.WARNING,
    "A DAG waits for a held job",
    "Mend what the reason names, and release the job.",
    headline="Node {node} of the DAG {dag} is held",
    commands=("condor_q -hold {job}",),
    cause=_DAG,
)
_CANNOT_SUBMIT = FindingKind(
    "dag_cannot_submit",
    Severity.WARNING,
    "DAGMan cannot submit a node's job",
    "It tries a few more times, and then the node fails. Run condor_submit -dry-run - on the node's submit "
    "file.",
    headline="The DAG {dag} cannot submit a job",
    cause=_DAG,
)
_ERROR = FindingKind(
    "dag_error",
    Severity.NOTICE,
    "DAGMan logged an error, and had not ended when its log ends",
    "Read the lines around it.",
    headline="The DAG {dag} has an error",
    cause=_DAG,
)

_MOST_DAGS, _MOST_NODES = 1000, 100
_RESTART = "3"
"""The exit status with which DAGMan asks the schedd to start it again."""


@dataclass
class _Run:
    """One life of a DAGMan. Each restart and each rescue appends another to the file."""

    failed: dict[str, LogMessage] = field(default_factory=dict)
    held: dict[str, tuple[LogMessage, str]] = field(default_factory=dict)
    """By node, the line and the reason."""
    removed_while_held: dict[str, str] = field(default_factory=dict)
    """By node, why its job was held: DAGMan itself says only that the job was aborted."""
    dag: str = ""
    error: str = ""
    """The first, since those that follow are its consequences."""
    error_line: LogMessage | None = None
    aborting: LogMessage | None = None
    warning: str = ""
    rescue: str = ""
    has_started: bool = False
    is_parsed: bool = False
    is_removed: bool = False
    lists_failures: bool = False
    listed_node: str = ""


class DagOutcomes:
    """Nodes are reported only at the end of a run or of the file, since a retry may yet mend them."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._runs: dict[str, _Run] = {}

    def follow(self, message: LogMessage, path: str) -> None:
        if message.event == "daemon_start" or path not in self._runs:
            self._runs[path] = _Run(dag=_dag_of(path), has_started=message.event == "daemon_start")
            trim(self._runs, _MOST_DAGS)
        run, fields = self._runs[path], message.fields
        match message.event:
            case "daemon_exit":
                self._end_run(self._runs.pop(path), message, fields["status"])
            case "dag_node_submitted" if run.error_line and run.error_line.event == "dag_submit_failed":
                run.error, run.error_line = "", None
            case "dag_error" if run.listed_node:
                run.failed[run.listed_node], run.listed_node = message, ""
            case "dag_error" | "dag_submit_failed" | "exception" | "dag_warning":
                _follow_error(run, message)
            case _:
                _follow_dag(run, message, fields)
                _follow_node(run, message, fields)
        trim(run.failed, _MOST_NODES)
        trim(run.held, _MOST_NODES)
        trim(run.removed_while_held, _MOST_NODES)

    def end_log(self, path: str) -> None:
        """The file ends while DAGMan still runs, or it is an excerpt."""
        if (run := self._runs.pop(path, None)) is None:
            return
        if run.aborting:
            self._end_run(run, run.aborting, None)
            return
        self._note_nodes(run)
        if line := run.error_line:
            kind = _CANNOT_SUBMIT if line.event == "dag_submit_failed" else _ERROR
            self._findings.note(kind, line.time, line.position, dag=run.dag, reason=run.error)

    def _end_run(self, run: _Run, message: LogMessage, status: str | None) -> None:
        time, dag = message.time, run.dag
        if status == "0":
            self._findings.end(time or 0, _FAILED, _CANNOT_START, _NODE_FAILED, _NODE_HELD, dag=dag)
        elif status != _RESTART:
            self._note_nodes(run)
            if run.failed or not run.is_removed:
                kind = _CANNOT_START if run.has_started and not (run.is_parsed or run.rescue) else _FAILED
                names = {"dag": dag, "status": status, "rescue": run.rescue}
                reason = run.error or next((_why_failed(run, node) for node in run.failed), "")
                self._findings.note(kind, time, message.position, **names, reason=reason)

    def _note_nodes(self, run: _Run) -> None:
        for node, line in run.failed.items():
            reason = _why_failed(run, node)
            self._findings.note(_NODE_FAILED, line.time, line.position, dag=run.dag, node=node, reason=reason)
        for node, (line, reason) in run.held.items():
            names = {"dag": run.dag, "node": node, "job": line.job}
            self._findings.note(_NODE_HELD, line.time, line.position, **names, reason=reason)


def _why_failed(run: _Run, node: str) -> str:
    if hold := run.removed_while_held.get(node):
        return f"Its job was removed while it was held: {hold}"
    return run.failed[node].text


def _follow_error(run: _Run, message: LogMessage) -> None:
    text = message.text
    if message.event == "dag_warning":
        run.warning = text
    elif not run.error:
        run.error = f"{run.warning} {text}" if "DAGMAN_USE_STRICT" in text else text
        run.error_line = message


def _follow_dag(run: _Run, message: LogMessage, fields: dict[str, str]) -> None:
    match message.event:
        case "dag_named":
            run.dag = run.dag or basename(fields.get("dag", ""))
        case "dag_aborting":
            run.aborting = message
        case "dag_parsed":
            run.is_parsed, run.error, run.error_line = True, "", None
        case "dag_removed":
            run.is_removed = True
        case "dag_rescue_written":
            run.rescue = fields.get("rescue", "")
            run.dag = run.dag or splitext(basename(run.rescue))[0]
        case "dag_failures_listed":
            run.lists_failures = True


def _follow_node(run: _Run, message: LogMessage, fields: dict[str, str]) -> None:
    node = fields.get("node", "")
    if message.event == "dag_node_failed":
        run.failed[node] = message
    elif message.event == "dag_node_recovered":
        run.failed.pop(node, None)
        run.removed_while_held.pop(node, None)
    elif message.event == "dag_node_listed" and run.lists_failures:
        run.failed.setdefault(node, message)
        run.listed_node = node
    elif message.event == "dag_node_held":
        run.held[node] = message, ""
    elif message.event == "dag_node_released":
        if (held := run.held.pop(node, None)) and fields["how"] == "ABORTED":
            run.removed_while_held[node] = held[1]
    elif message.event == "dag_hold_reason" and run.held:
        node, (line, _) = run.held.popitem()
        if "(by user " not in message.text:
            run.held[node] = line, fields.get("reason", "")


def _dag_of(path: str) -> str:
    """Empty for an excerpt under another name."""
    dag, ending, _ = basename(path).partition(".dagman.out")
    return dag if ending else ""
