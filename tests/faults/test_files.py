"""What admins, their tools and their mistakes do to a log."""

import shutil

import pytest

from lab import UnavailableError
from lab.machine import SYSTEM_PATH, run
from lab.scribe import Scribe

UP = "htcondor_source_up"


@pytest.fixture
def logrotate(folder, scribe):
    program = shutil.which("logrotate", path=SYSTEM_PATH)
    if not program:
        raise UnavailableError("logrotate is not installed")

    def rotate(*directives):
        (folder / "logrotate.conf").write_text("\n".join([f"{scribe.path} {{", "rotate 3", *directives, "}"]))
        run([program, "--force", "--state", folder / "logrotate.state", folder / "logrotate.conf"])

    return rotate


@pytest.mark.parametrize(
    "directives",
    ["copytruncate", "copytruncate compress delaycompress", "create", "create compress delaycompress"],
)
def test_logrotate_loses_nothing_while_the_exporter_runs_or_is_down(scribe, on_logs, logrotate, directives):
    exporter = on_logs()
    for turn in range(6):
        scribe.wait_until_counted(exporter)
        if is_down := turn % 2:
            exporter.kill()
        scribe.write(500)
        logrotate(*directives.split())
        scribe.write(turn * 300)
        if is_down:
            exporter.start()
    scribe.wait_until_counted(exporter)


def test_a_copy_that_is_compressed_at_once_is_a_gap(scribe, on_logs, logrotate):
    exporter = on_logs()
    scribe.wait_until_counted(exporter)
    exporter.kill()
    scribe.write(500)
    logrotate("copytruncate", "compress")
    scribe.events -= 500
    scribe.wait_until_counted(exporter.start(), gaps=1)


@pytest.mark.parametrize("closed", ["file", "folder"])
def test_unreadable_across_a_rotation_and_a_restart_and_then_readable(logs, scribe, on_logs, closed):
    exporter = on_logs()
    scribe.wait_until_counted(exporter)
    path = logs if closed == "folder" else scribe.path
    with exporter.frozen():
        scribe.write(100)
        scribe.rotate()
        path.chmod(0o700)
    scribe.write(100)
    exporter.wait_for_value(UP, 0, target="SchedLog")
    exporter.restart().wait_for_value(UP, 0, target="SchedLog")
    path.chmod(0o755)
    scribe.wait_until_counted(exporter)
    exporter.wait_until_all_works()


def test_the_folder_is_moved_away_and_an_empty_one_takes_its_place(logs, scribe, on_logs):
    starter = Scribe(logs / "StarterLog.slot1", "StarterLog")
    exporter = on_logs()
    for log in (scribe, starter):
        log.wait_until_counted(exporter)
        log.write(100)
    logs.rename(logs.with_name("old"))
    exporter.wait_for_value(UP, 0, target="SchedLog")
    logs.mkdir()
    for log in (scribe, starter):
        log.write(50)
        log.wait_until_counted(exporter)
    exporter.wait_until_all_works()


@pytest.mark.parametrize("is_down", [False, True])
def test_the_folder_is_replaced_by_its_copy(logs, scribe, on_logs, is_down):
    exporter = on_logs()
    scribe.write(100)
    scribe.rotate()
    scribe.wait_until_counted(exporter)
    if is_down:
        exporter.kill()
    shutil.copytree(logs, logs.with_name("copy"))
    logs.rename(logs.with_name("old"))
    logs.with_name("copy").rename(logs)
    scribe.write(50)
    # While it runs, the exporter cannot know which of the two files the daemon has written to.
    scribe.wait_until_counted(exporter.start() if is_down else exporter, gaps=0 if is_down else 1)


def test_the_folder_is_emptied_while_the_exporter_is_down(logs, scribe, on_logs):
    starter = Scribe(logs / "StarterLog.slot1", "StarterLog")
    exporter = on_logs()
    for log in (scribe, starter):
        log.wait_until_counted(exporter)
    exporter.kill()
    shutil.rmtree(logs)
    logs.mkdir()
    for log in (scribe, starter):
        log.write(50)
    exporter.start()
    for log in (scribe, starter):
        log.wait_until_counted(exporter, gaps=1)
