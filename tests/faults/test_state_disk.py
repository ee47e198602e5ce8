"""The state's own disk fills up, turns read-only, or loses the folder."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import UnavailableError
from lab.machine import run

SAVED = "htcondor_exporter_state_saved"


class Disk:
    """A tmpfs of 256 KiB over the exporter's state folder, in a mount namespace that only they share."""

    def __init__(self, exporter):
        self._folder = exporter.state_dir
        script = 'mount -t tmpfs -o size=256k,mode=777 state "$0" && echo mounted && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", script, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if not self._holder.stdout.readline():
            raise UnavailableError("mounting a tmpfs needs root and mount namespaces")
        self._enter = ["nsenter", f"--mount=/proc/{self._holder.pid}/ns/mnt"]
        self._filler = Path(f"/proc/{self._holder.pid}/root{self._folder}/filler")
        command = exporter.command
        exporter.command = lambda *words: [*self._enter, *command(*words)]

    def fill(self):
        with pytest.raises(OSError, match="No space left"):
            self._filler.write_bytes(bytes(1 << 20))

    def free(self):
        self._filler.unlink()

    def remount(self, mode, pid=None):
        """An exporter may run in a namespace of its own, with its own copy of the mount."""
        enter = ["nsenter", f"--mount=/proc/{pid}/ns/mnt"] if pid else self._enter
        run([*enter, "mount", "-o", f"remount,{mode}", self._folder])

    def close(self):
        self._holder.communicate()


@pytest.fixture
def exporter(on_logs):
    return on_logs(start=False)


@pytest.fixture
def disk(exporter):
    disk = Disk(exporter)
    yield disk
    disk.close()


def assert_it_saves_again(exporter, scribe):
    exporter.wait_for_value(SAVED, 1)
    exporter.kill()
    scribe.write(10)
    scribe.wait_until_counted(exporter.start())


def test_a_disk_that_fills_up(exporter, disk, scribe):
    scribe.wait_until_counted(exporter.start())
    exporter.wait_for_value(SAVED, 1)
    exporter.stop()
    disk.fill()
    exporter.start()
    for _ in range(2):
        scribe.write(100)
        assert scribe.wait_until_counted(exporter).value(SAVED) == 0
        # The last state that fitted is whole, so a restart counts the same lines to the same total.
        exporter.kill()
        exporter.start()
    exporter.wait_for_log("No space left on device")
    disk.free()
    assert_it_saves_again(exporter, scribe)


def test_a_disk_that_is_full_at_the_first_start(exporter, disk, scribe):
    disk.fill()
    assert scribe.wait_until_counted(exporter.start()).value(SAVED) == 0
    disk.free()
    assert_it_saves_again(exporter, scribe)


def test_a_read_only_disk(exporter, disk, scribe):
    scribe.wait_until_counted(exporter.start())
    exporter.stop()
    disk.remount("ro")
    scribe.write(100)
    assert scribe.wait_until_counted(exporter.start()).value(SAVED) == 0
    exporter.wait_for_log("Read-only file system")
    disk.remount("rw", exporter.pid)
    disk.remount("rw")
    assert_it_saves_again(exporter, scribe)


def test_the_folder_is_deleted(exporter, scribe):
    scribe.wait_until_counted(exporter.start())
    with exporter.frozen():
        shutil.rmtree(exporter.state_dir)
    scribe.wait_until_counted(exporter)
    assert_it_saves_again(exporter, scribe)


def test_a_state_that_hangs_at_the_start_is_left_alone(exporter, scribe):
    state = exporter.state_dir / "state.json"
    os.mkfifo(state, 0o644)
    assert scribe.wait_until_counted(exporter.start()).value(SAVED) == 0
    exporter.wait_for_log("is its file system hung?")
    assert exporter.stop() == 0
    assert state.is_fifo()
