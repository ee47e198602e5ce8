import os
import shutil
import tempfile
from contextlib import contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htcondor_exporter.formats.reader import Reader
from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.files import source as source_module
from htcondor_exporter.sources.files.names import specs_in
from htcondor_exporter.sources.files.needs import (
    FileActivity,
    FileKind,
    FileSpec,
    HistoryRecords,
)
from htcondor_exporter.sources.files.source import file_sources
from lab import wait_until
from lab.tailing import EventLog, Log, Watcher

NOBODY = 65534


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


@contextmanager
def unprivileged():
    """Root may read anything."""
    root = os.geteuid() == 0
    if root:
        os.seteuid(NOBODY)
    try:
        yield
    finally:
        if root:
            os.seteuid(0)


def test_starts_at_the_last_whole_line_and_checkpoints_only_changes(log):
    log.write(3)
    log.rotate()
    log.write(2)
    log.write_half()
    watcher = Watcher(log)
    watcher.poll()
    assert len(watcher.checkpoints) == 1
    log.write()
    log.rotate()
    watcher.assert_exact(since=5)


@pytest.mark.parametrize("per_slot", [False, True])
def test_a_file_that_appears_later_is_read_from_its_start(log, per_slot):
    log.spec = FileSpec(FileKind.DAEMON_LOG, str(log.path), "SchedLog", per_slot=per_slot)
    watcher = Watcher(log)
    watcher.restart()
    log.write(3)
    watcher.assert_exact()


def test_polls_faster_while_it_rotates(log):
    log.write()
    watcher = Watcher(log)
    assert watcher.source.interval == 1
    log.rotate()
    watcher.poll()
    assert watcher.source.interval == 0.1


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("way", "times"), [("rotate", 1), ("rotate_by_stamp", 3), ("copytruncate", 3)])
def test_rotations_between_polls_lose_nothing_while_the_files_are_kept(log, way, times, restart):
    log.write()
    watcher = Watcher(log)
    for _ in range(5):
        for _ in range(times):
            log.write(2)
            log.tick()
            getattr(log, way)()
        log.write()
        if restart:
            watcher.restart()
        watcher.assert_exact(since=1)
    assert watcher.totals["rotations"] == (0 if way == "copytruncate" else 5 * times)


def test_a_file_that_rotates_away_unread_is_a_gap(log):
    log.write()
    watcher = Watcher(log)
    for _ in range(3):
        log.write()
        log.rotate()
    watcher.poll()
    assert (watcher.seen, watcher.totals["gaps"]) == ([1, 3], 1)


def test_a_truncated_file_that_has_grown_again_is_read_from_its_start(log):
    log.write(2)
    watcher = Watcher(log)
    log.truncate()
    log.write(5)
    watcher.poll()
    assert (watcher.seen, watcher.totals["gaps"]) == ([2, 3, 4, 5, 6], 1)


def test_a_writer_that_stays_with_the_moved_file_is_followed(log):
    log.write()
    watcher = Watcher(log)
    moved = log.path.rename(log.sibling("moved"))
    for path in (moved, log.path, moved):
        log.write(path=path)
        watcher.assert_exact(since=1)


def test_a_folder_replaced_by_its_copy_repeats_nothing(tmp_path):
    (tmp_path / "log").mkdir()
    log = Log(tmp_path / "log")
    watcher = Watcher(log)
    log.write(3)
    watcher.poll()
    log.rotate()
    log.write(3)
    watcher.poll()
    shutil.copytree(log.path.parent.rename(tmp_path / "was"), log.path.parent, copy_function=shutil.copy)
    log.write()
    watcher.poll()
    assert watcher.seen == log.written


def test_after_an_hour_it_starts_at_the_end_and_says_so(log):
    watcher = Watcher(log)
    log.write(3)
    watcher.restart(absence=3601)
    watcher.poll()
    log.write()
    watcher.poll()
    assert (watcher.seen, watcher.totals["gaps"]) == ([3], 1)


def test_files_written_after_the_clock_was_set_back_are_not_taken_for_old(log):
    log.write()
    watcher = Watcher(log)
    for number in (2, 1):
        log.write(2)
        log.rotate(number)
    for age, path in enumerate(sorted(log.path.parent.iterdir())):
        os.utime(path, (path.stat().st_mtime - 3600 - age,) * 2)
    watcher.assert_exact(since=1)


@pytest.mark.parametrize("deliveries", range(1, 10))
def test_a_restart_while_it_catches_up_on_kept_files_is_no_gap(log, deliveries):
    log.write()
    watcher = Watcher(log)
    for number in (5, 4, 3, 2, 1):
        log.write(2)
        log.rotate(number)
    watcher.poll(deliveries)
    watcher.restart()
    watcher.assert_exact(since=1)


@pytest.mark.parametrize("before", [0, 1])
def test_a_copytruncate_while_a_chunk_is_parsed_repeats_nothing(log, monkeypatch, before):
    log.write(before)
    watcher = Watcher(log)
    log.write(3)

    def feed_and_be_overtaken(reader, data, now):
        monkeypatch.undo()
        log.copytruncate()
        return reader.feed(data, now)

    monkeypatch.setattr(Reader, "feed", feed_and_be_overtaken)
    watcher.poll()
    log.write()
    watcher.poll()
    assert sorted(watcher.seen) == log.written[before:]
    assert watcher.totals["gaps"] == 0 or not before


@pytest.mark.parametrize("way", ["rotate", "rotate_by_stamp"])
def test_a_later_file_with_the_same_first_line_hides_no_loss(log, way):
    log.write()
    watcher, rotate = Watcher(log), getattr(log, way)
    rotate()
    watcher.poll()
    log.write()
    rotate()
    rotate()
    watcher.restart()
    watcher.poll()
    assert (watcher.seen, watcher.totals["gaps"]) == ([], 1)


@pytest.mark.parametrize("name", ["SchedLog.old", "SchedLog"])
def test_a_later_file_with_the_same_inode_and_lines_hides_no_loss(log, name):
    log.write()
    watcher = Watcher(log)
    log.rotate()
    log.append(same_line := log.record(900))
    watcher.poll()
    last_read = log.path.stat()
    watcher.source.close()
    # File times move in steps of some milliseconds.
    wait_until(lambda: log.path.parent.touch() or log.path.parent.stat().st_ctime_ns > last_read.st_ctime_ns)
    for _ in range(2):
        log.write()
        log.rotate()
        if name == "SchedLog.old":
            log.append(same_line)
    log.append(same_line)
    # Whether the file system reuses the inode depends on other programs, so the mark is given the new one.
    inodes = (b"[%d," % status.st_ino for status in (last_read, log.path.with_name(name).stat()))
    watcher.checkpoints[-1] = watcher.checkpoints[-1].replace(*inodes)
    watcher.restart()
    watcher.poll()
    assert watcher.totals["gaps"] == 1


def test_a_backlog_comes_in_bounded_deliveries(log):
    watcher = Watcher(log)
    log.write(80_000)
    watcher.die_within_a_poll()
    assert 0 < len(watcher.seen) < 40_000
    watcher.assert_exact()


def test_an_unreadable_file_is_one_error_and_then_nothing_is_lost(folder):
    log = Log(folder)
    log.write()
    log.path.chmod(0o200)
    watcher = Watcher(log, poll=False)
    with unprivileged(), pytest.raises(SourceError, match=f"{log.path}: Permission denied; let the exporter"):
        watcher.poll()
    log.write(2)
    log.path.chmod(0o644)
    watcher.assert_exact(since=1)


@pytest.mark.parametrize("was_read_before", [False, True])
def test_a_restart_while_a_file_could_never_be_opened_is_a_gap(folder, was_read_before):
    log = Log(folder)
    log.write()
    watcher = Watcher(log, poll=was_read_before)
    watcher.restart(absence=3601)
    log.path.chmod(0o200)
    with unprivileged(), pytest.raises(SourceError, match="Permission denied"):
        watcher.poll()
    assert watcher.totals["gaps"] == was_read_before
    log.write()
    watcher.restart()
    watcher.poll()
    log.write()
    watcher.poll()
    assert (watcher.seen, watcher.totals["gaps"]) == (log.written[2:], was_read_before + 1)


def test_a_missing_folder_is_an_error_until_it_appears(tmp_path):
    log = Log(tmp_path / "log")
    watcher = Watcher(log, poll=False)
    with pytest.raises(SourceError, match=f"{tmp_path}/log: No such file or directory; create or mount"):
        watcher.poll()
    log.path.parent.mkdir()
    log.write(2)
    watcher.assert_exact()


def test_a_fifo_in_the_place_of_a_log_is_refused(log):
    os.mkfifo(log.path)
    with pytest.raises(SourceError, match="not a regular file"):
        Watcher(log)


def test_many_slots_are_followed_with_few_descriptors(log, monkeypatch):
    log.spec = FileSpec(FileKind.DAEMON_LOG, str(log.path), "SchedLog", per_slot=True)
    paths = [log.sibling(f"slot1_{n}") for n in range(300)] + [log.sibling("12.0"), log.sibling("12")]
    before = len(os.listdir("/proc/self/fd"))
    watcher = Watcher(log)
    for turn in range(3):
        for path in paths:
            log.write(path=path)
        if turn == 1:
            paths[0].rename(f"{paths[0]}.old")
            watcher.restart()
        watcher.assert_exact()
        assert len(os.listdir("/proc/self/fd")) - before < 70
    assert len(watcher.checkpoints) < 20
    paths[5].unlink()
    watcher.assert_exact()
    assert b'slot1_5"' not in watcher.checkpoints[-1]
    monkeypatch.setattr(source_module, "MOST_SLOT_LOGS", 100)
    with pytest.raises(SourceError, match="more than 100 files; delete the old ones"):
        watcher.poll()


@pytest.mark.parametrize(("rotations", "gaps"), [(3, 0), (4, 0), (5, 1)])
def test_an_event_logs_sequence_tells_gaps_exactly(tmp_path, rotations, gaps):
    log = EventLog(tmp_path)
    watcher = Watcher(log)
    for _ in range(rotations):
        log.write()
        log.rotate()
    watcher.poll()
    assert (watcher.totals["gaps"], len(log.written) - len(watcher.seen)) == (gaps, gaps)


def test_default_names_and_second_daemons(tmp_path):
    for name in ("StartLog.gpu", "StartLog.gpu.old", "StartLog.old", "SchedLog.1.gz", "StarterLog.slot1"):
        (tmp_path / name).touch()
    sources = file_sources(specs_in(tmp_path), [FileActivity()], saved={}.get, interval=1, timezone=None)
    targets = [source.key.target for source in sources]
    assert [target for target in targets if "." in target] == ["StartLog.gpu"]
    assert "ShadowLog" in targets
    assert "history" not in targets


def test_history_stands_down_only_for_an_epoch_history_that_exists(tmp_path):
    need = HistoryRecords(FileKind.HISTORY, unless=FileKind.EPOCH_HISTORY)
    (source,) = file_sources(specs_in(tmp_path), [need], saved={}.get, interval=1, timezone=None)

    def records_of_a_new_job():
        with (tmp_path / "history").open("a") as file:
            file.write('ClusterId = 1\nProcId = 0\n*** Offset = 0 ClusterId = 1 ProcId = 0 Owner = "mira"\n')
        return sum(len(delivery.records[need].entries) for delivery in source.poll())

    list(source.poll())
    assert records_of_a_new_job() == 1
    (tmp_path / "epoch_history").touch()
    assert records_of_a_new_job() == 0


@pytest.mark.parametrize(
    ("kind", "ways"),
    [
        (Log, ["rotate"]),
        (Log, ["rotate_by_stamp"]),
        (Log, ["copytruncate"]),
        (EventLog, ["rotate"]),
    ],
)
# Apart, since a long absence is a sure gap, behind which any other loss could hide.
@pytest.mark.parametrize("absences", [[], ["stay_away"]], ids=["present", "absent"])
@given(data=st.data())
@settings(derandomize=True, deadline=None, database=None, max_examples=200)
def test_any_interleaving_counts_each_line_once_or_reports_a_gap(kind, ways, absences, data):
    writers = ["write", "write", "write_half", "tick", *ways]
    readers = ["poll", "poll_without_descriptors", "restart", "die_within_a_poll", *absences]
    with tempfile.TemporaryDirectory() as folder:
        log = kind(folder)
        watcher = Watcher(log)
        for action in data.draw(st.lists(st.sampled_from(writers + readers), min_size=5, max_size=40)):
            getattr(watcher if action in readers else log, action)()
        log.write()
        watcher.poll()
        watcher.source.close()
    assert len(set(watcher.seen)) == len(watcher.seen)
    assert sorted(watcher.seen) == log.written or watcher.totals["gaps"]
