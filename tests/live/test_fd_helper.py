"""The descriptor counts of a kernel before 6.2, from a helper with one capability."""

import contextlib
import json
import os

import pytest

from htcondor_exporter.sources.proc.fd_counts import COUNTS_FILE
from lab import NEWEST, Exporter, wait_until
from lab.keeper import Keeper
from lab.ordinary import give, python_as_ordinary

HELPER = "from htcondor_exporter.sources.proc.fd_counts import main; raise SystemExit(main())"
CAPABILITY = [f"--{kind}=-all,+dac_read_search" for kind in ("inh-caps", "ambient-caps", "bounding-set")]


def with_mounts(mounts, command):
    script = "".join(f"mount --bind {source} {target}; " for source, target in mounts) + 'exec "$@"'
    return ["unshare", "--mount", "sh", "-ec", script, "-", *command]


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(NEWEST, "DAEMON_LIST = MASTER COLLECTOR")


@contextlib.contextmanager
def helper(folder, capability):
    """Yields its file. `folder` is its /run."""
    file = folder / COUNTS_FILE.relative_to("/run")
    file.parent.mkdir()
    give(file.parent)
    command = python_as_ordinary(["-c", HELPER], {}, folder)
    after = command.index("setpriv") + 1
    command[after:after] = ["--no-new-privs", *capability]
    keeper = Keeper(with_mounts([(folder, "/run")], command), folder / "helper.log")
    try:
        wait_until(file.exists, explain=(folder / "helper.log").read_text)
        yield file
    finally:
        keeper.stop()


def test_without_the_capability_nothing_is_counted(pool, folder):
    with helper(folder, []) as file:
        counts = json.loads(file.read_text())["counts"]
    assert [count for name, count in counts.items() if name.startswith(f"{pool.pid('master')}@")] == [None]


def test_the_exporter_takes_the_helpers_count(pool, folder):
    (folder / "closed").mkdir(mode=0o500)

    class OnAnOldKernel(Exporter):
        def command(self, *words):
            mounts = [(folder, "/run"), (folder / "closed", f"/proc/{pool.pid('master')}/fd")]
            return with_mounts(mounts, super().command(*words))

    with OnAnOldKernel(pool, "--collector.disable-defaults", "--collector.process") as exporter:
        page = exporter.wait_for_value("htcondor_process_fds_readable", 0, daemon="master")
        assert page.value("htcondor_process_open_fds", daemon="master") is None
        with pool.frozen("master") as pid, helper(folder, CAPABILITY) as file:
            exporter.wait_for_value(
                "htcondor_process_open_fds", len(os.listdir(f"/proc/{pid}/fd")), daemon="master"
            )
        file.unlink()
        exporter.wait_for_value("htcondor_process_fds_readable", 0, daemon="master")
