"""A logged exit excuses a daemon's silence, so it must not outlast the stop."""

from htcondor_exporter.collectors.daemons.collector import Daemons
from lab.feeding import Fed

T0 = 1_800_000_000
EXIT = "**** condor_schedd (condor_SCHEDD) pid 13965 EXITING WITH STATUS {}"
START = "** condor_schedd (CONDOR_SCHEDD) STARTING UP"
ROUTINE = "Number of Active Workers 0"


def stopped_after(*lines):
    """Each is (seconds after T0, text). No text is a poll that finds nothing."""
    fed = Fed(Daemons, T0)
    for seconds, text in lines:
        fed.restart()
        fed.now = T0 + seconds
        fed.append("SchedLog", f"01/15/27 08:00:00 (pid:13965) {text}\n" if text else "")
    return fed.page.value("htcondor_daemon_stopped_timestamp_seconds", daemon="schedd")


def test_a_clean_exit_stands_until_the_next_start():
    assert stopped_after((0, EXIT.format(0)), (3600, "")) == T0
    assert stopped_after((0, EXIT.format(0)), (5, START)) is None
    assert stopped_after((0, EXIT.format(4))) is None


def test_a_daemon_that_goes_on_logging_has_not_stopped():
    """Its start was rotated away while the exporter was down."""
    assert stopped_after((0, EXIT.format(0)), (300, ROUTINE)) is None
    assert stopped_after((0, EXIT.format(0)), (300, EXIT.format(0))) == T0 + 300


def test_a_last_word_from_a_child_does_not_undo_the_exit():
    assert stopped_after((0, EXIT.format(0)), (15, ROUTINE), (3600, "")) == T0
