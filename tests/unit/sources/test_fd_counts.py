import dataclasses
import json
import shutil
import subprocess

import pytest

from htcondor_exporter.sources.proc.fd_counts import counted_fds, write_counts
from htcondor_exporter.sources.proc.procfs import Procfs


@pytest.fixture
def counted(tmp_path):
    """A process under a daemon's name, with three descriptors, and the file that has counted them."""
    program = shutil.copy("/bin/sh", tmp_path / "condor_stand_in")
    with subprocess.Popen([program, "-c", "echo; read line"], stdin=-1, stdout=-1, stderr=-1) as process:
        process.stdout.readline()
        procfs = Procfs(tmp_path / "proc")
        procfs.root.mkdir()
        for pid in (process.pid, 1):
            (procfs.root / str(pid)).symlink_to(f"/proc/{pid}")
        write_counts(procfs, tmp_path / "counts.json")
        yield procfs.stat(process.pid), tmp_path / "counts.json"


def test_only_daemons_are_counted(counted):
    stat, file = counted
    assert counted_fds(stat, file) == 3
    assert len(json.loads(file.read_text())["counts"]) == 1


def test_a_pid_that_was_given_out_again_has_no_count(counted):
    stat, file = counted
    assert counted_fds(dataclasses.replace(stat, started=stat.started + 0.01), file) is None


@pytest.mark.parametrize("shift", [-31, 3600], ids=["stale", "from an earlier boot"])
def test_a_count_that_is_not_fresh_is_none(counted, shift):
    stat, file = counted
    written = json.loads(file.read_text())
    file.write_text(json.dumps(written | {"taken": written["taken"] + shift}))
    assert counted_fds(stat, file) is None


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"taken": "now"}'])
def test_a_damaged_file_has_no_count(counted, text):
    stat, file = counted
    file.write_text(text)
    assert counted_fds(stat, file) is None
