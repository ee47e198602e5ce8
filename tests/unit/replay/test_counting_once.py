"""Where a folder holds the same events twice, they count once; what only looks alike counts in full."""

import gzip

import pytest

_EVENTS, _ENDED = "htcondor_job_events_total", "htcondor_job_terminations_total"


def _ended(job, stamp="2026-12-25 11:00:00"):
    return f"005 ({job:03}.000.000) {stamp} Job terminated.\n\t(1) Normal termination (return value 0)\n...\n"


def _header(sequence=1):
    return (
        "008 (-01.-01.-01) 12/25 11:00:00 Global JobLog: "
        f"ctime=1798196400 id=0.1.1798196400.{sequence} sequence={sequence} size=0 events=0\n...\n"
    )


@pytest.mark.parametrize("name", ["SchedLog", "EventLog", "history", "epoch_history", "queue.txt", "ads.txt"])
def test_a_file_and_its_packed_copy(replay, recordings, write, name):
    original = recordings / "shadow-delay-25.14" / name
    result = replay(original, write(f"{name}.gz", gzip.compress(original.read_bytes())))
    assert result.page.text == replay(original).out
    assert "left out" in result.err


@pytest.mark.parametrize(
    "parts",
    [[(0, 1), (0.5, 1)], [(0, 0.6), (0.3, 1)], [(0, 0.4), (0, 1)], [(0.2, 0.5), (0, 1), (0.4, 0.9)]],
    ids=str,
)
def test_excerpts_that_overlap(replay, recordings, write, tmp_path, parts):
    original = recordings / "healthy-25.14/SchedLog"
    lines = original.read_text().splitlines(keepends=True)
    for number, (start, end) in enumerate(parts):
        write(f"copy{number}/SchedLog", "".join(lines[int(start * len(lines)) : int(end * len(lines))]))
    assert replay(tmp_path).page.text == replay(original).out


def test_a_copy_taken_in_the_middle_of_a_line(replay, recordings, write):
    original = recordings / "healthy-25.14/SchedLog"
    assert (
        replay(write("SchedLog", original.read_bytes()[:50_000]), original).page.text == replay(original).out
    )


def test_two_machines_that_started_in_the_same_second(replay, write, tmp_path):
    for pid in (7, 8):
        start = "12/25/26 11:00:00 ******************************************************\n" * 3
        write(
            f"node{pid}/MasterLog", f"{start}12/25/26 11:00:09 The STARTD (pid {pid}) exited with status 4\n"
        )
    assert replay(tmp_path).page.sum("htcondor_daemon_exits_total") == 2


def test_a_user_log_beside_the_event_log(replay, recordings):
    folder = recordings / "dagman-killed-25.14"
    result = replay(folder / "killed.dag.dagman.log", folder / "EventLog")
    assert result.page.by(_EVENTS, "event") == replay(folder / "EventLog").page.by(_EVENTS, "event")
    assert result.page.sum(_ENDED) == result.page.sum(_EVENTS, event="terminated")
    assert f"dagman.log: left out: all its events, which {folder}/EventLog has too" in result.err


def test_a_user_log_adds_what_the_event_log_has_lost(replay, write, tmp_path):
    write("EventLog", _header() + _ended(2, "12/25 11:00:00") + _ended(3, "12/25 11:00:01"))
    write("job.log", _ended(1, "2026-12-25 09:00:00") + _ended(2))
    assert replay(tmp_path).page.sum(_ENDED) == 3


def test_a_user_log_in_local_time_beside_an_event_log_in_utc(replay, write, tmp_path):
    write(
        "EventLog", _header() + _ended(1, "2026-12-25 11:00:00.250Z") + _ended(2, "2026-12-25 11:00:01.000Z")
    )
    write("job.log", _ended(1, "2026-12-25 16:30:00"))
    assert replay(tmp_path).page.sum(_ENDED) == 2


def test_a_dags_log_and_those_of_its_nodes(replay, write, tmp_path):
    write("my.dag.nodes.log", _ended(1) + _ended(2) + _ended(3))
    write("odd.log", _ended(1) + _ended(3) + _ended(5))
    assert replay(tmp_path).page.sum(_ENDED) == 4


def test_two_schedds_that_end_the_same_job_id_at_once(replay, write, tmp_path):
    write("ap1/EventLog", _header() + _ended(1) + _ended(2))
    write("ap2/EventLog", _header() + _ended(1) + _ended(3))
    write("ap2/job.log", _ended(1))
    assert replay(tmp_path).page.sum(_ENDED) == 4


def test_history_stands_down_only_for_its_own_schedds_event_log(replay, recordings, write, tmp_path):
    history = (recordings / "shadow-delay-25.14/history").read_text()
    write("ap1/log/EventLog", (recordings / "shadow-delay-25.14/EventLog").read_text())
    write("ap1/spool/history", history.replace('"vm#', '"ap1#'))
    write("ap2/spool/history", history.replace('"vm#', '"ap2#'))
    assert replay(tmp_path).page.by(_ENDED, "schedd") == {"ap1": 6, "ap2": 6}


def test_history_adds_the_jobs_that_the_event_log_has_lost(replay, recordings, write):
    folder = recordings / "healthy-25.14"
    events = (folder / "EventLog").read_text().split("...\n")
    event_log = write("EventLog", "...\n".join(events[600:]))
    kept = event_log.read_text().count("Job terminated.")
    result = replay(event_log, folder / "history.gz")
    assert 0 < kept < 241 == result.page.sum(_ENDED)
    assert f"the end of {kept} of its jobs, which counts from {event_log}" in result.err


def test_history_and_a_user_log(replay, recordings):
    folder = recordings / "dagman-killed-25.14"
    page = replay(folder / "history", folder / "killed.dag.dagman.log").page
    assert page.sum(_ENDED) == replay(folder / "history").page.sum(_ENDED)
    assert page.value(_EVENTS, event="execute") == 2


def test_the_startds_history_is_not_the_schedds(replay, recordings, write):
    history = recordings / "shadow-delay-25.14/history"
    startds = write("startd_history", history.read_text().replace("Offset = ", "Offset = 1"))
    assert replay(history, startds).page.sum(_ENDED) == 6


def test_a_missing_event_log_is_a_gap(replay, recordings):
    folder = recordings / "header-forms/rotated"
    assert replay(folder).page.value("htcondor_log_gaps_total", log="EventLog") == 0
    result = replay(folder / "EventLog", folder / "EventLog.3")
    assert result.page.value("htcondor_log_gaps_total", log="EventLog") == 1
    assert "a gap of 2 files" in result.err
