"""Messages in a DAG's `.dagman.out` file. The `dags` collector puts them together."""

from htcondor_exporter.formats.message import Message, Wording

DAGMAN_LOG = "DagmanLog"

_NODE = r"(?P<node>\S{1,300})"


def _message(event: str, meaning: str, *wordings: Wording) -> Message:
    return Message(event, meaning, *wordings, logs=(DAGMAN_LOG,), counted=False)


MESSAGES = (
    _message(
        "dag_node_failed",
        "A node's job or script failed. The node may yet be tried again.",
        Wording(
            rf"(?:Node|Job) {_NODE} (?:job proc \([\d.]+\) |job |)failed with ",
            "Node fit job proc (12.0.0) failed with status 1.",
        ),
        Wording(
            rf"(?:PRE|POST) Script of (?:[Nn]ode|Job) {_NODE} (?:failed with|died on) ",
            "PRE Script of Job stage failed with status 1",
        ),
    ),
    _message(
        "dag_node_recovered",
        "A node is tried again, or its POST script has made a success of it.",
        Wording(f"Retrying (?:node|job) {_NODE} ", "Retrying node fit (retry #1 of 1)..."),
        Wording(
            f"POST Script of (?:[Nn]ode|Job) {_NODE} completed successfully",
            "POST Script of node fit completed successfully.",
        ),
    ),
    _message(
        "dag_failures_listed",
        "DAGMan begins its list of the failed nodes.",
        Wording(r"ERROR: the following \w+\(s\) failed", "ERROR: the following job(s) failed:"),
    ),
    _message(
        "dag_node_listed",
        "A node in a list, such as that of the failed ones.",
        Wording(f"(?:Node|Job) Name: {_NODE}", "      Node Name: fit"),
    ),
    _message(
        "dag_node_held",
        "A node's job was held.",
        Wording(
            rf"Event: ULOG_JOB_HELD for (?:HT|)Condor (?:Node|Job) {_NODE} \((?P<job>\d+\.\d+)",
            "Event: ULOG_JOB_HELD for HTCondor Node fit (12.0.0) {02/23/26 10:02:51}",
        ),
    ),
    _message(
        "dag_hold_reason",
        "Why the job of the line above was held.",
        Wording("Hold reason: (?P<reason>.*)", "  Hold reason: Transfer input files failure"),
    ),
    _message(
        "dag_node_released",
        "A node's job was released or removed.",
        Wording(
            rf"Event: ULOG_JOB_(?P<how>RELEASED|ABORTED) for (?:HT|)Condor (?:Node|Job) {_NODE} ",
            "Event: ULOG_JOB_RELEASED for HTCondor Node fit (12.0.0) {02/23/26 10:02:51}",
        ),
    ),
    _message(
        "dag_submit_failed",
        "A node's job could not be submitted.",
        Wording(
            "(?:ERROR: submit attempt failed|Event: ULOG_SUBMIT_FAILURE|submit error: |could not open "
            "submit file)",
            "ERROR: submit attempt failed, errno=2 No such file or directory",
        ),
    ),
    _message(
        "dag_node_submitted",
        "A node's job was submitted.",
        Wording(r"assigned (?:HT|)Condor ID ", "\tassigned HTCondor ID (12.0.0)"),
    ),
    _message(
        "dag_named",
        "A line that gives the name of the DAG's file.",
        Wording("DAG Input file is (?P<dag>.{1,1000})", "DAG Input file is a.dag"),
        Wording(r"Wrote metrics file (?P<dag>.{1,1000})\.metrics", "Wrote metrics file a.dag.metrics."),
    ),
    _message("dag_aborting", "DAGMan gives up.", Wording(r"Aborting DAG\.\.\.", "Aborting DAG...")),
    _message(
        "dag_error",
        "An error that may end the DAG, or the error of a node in a list.",
        Wording(
            r"(?:(?:\.\.\. |From submit: |)ERROR[ :(]|Error: |Aborting (?:DAG )?because|Exiting because"
            "|Failed to parse |Processing error at |DAGMan exiting due to )",
            "ERROR: pipeline.dag (line 2): Unknown Job nobody",
        ),
        Wording("Unrecognized argument: ", "Unrecognized argument: -Condorlog", bare=True),
    ),
    _message(
        "dag_parsed", "DAGMan has read the DAG.", Wording(r"Dag contains \d+ ", "Dag contains 4 total nodes")
    ),
    _message(
        "dag_rescue_written",
        "DAGMan wrote the file from which the DAG can go on.",
        Wording(
            r"Writing Rescue DAG to (?P<rescue>.{1,1000})\.\.\.", "Writing Rescue DAG to a.dag.rescue001..."
        ),
    ),
    _message(
        "dag_warning",
        "A warning, which DAGMAN_USE_STRICT may make fatal.",
        Wording(
            "Warning: (?!failed to get attribute)", "Warning: default node log file /tmp/a.log is in /tmp"
        ),
    ),
    _message("dag_removed", "The DAG was removed.", Wording("Received SIGUSR1", "Received SIGUSR1")),
)
