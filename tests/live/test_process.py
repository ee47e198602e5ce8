"""What an ordinary user's exporter reads from /proc, against what root sees there."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from lab import load_jobs

DAEMONS = {"master", "procd", "collector", "negotiator", "schedd", "startd"}
OPEN_FDS = "htcondor_process_open_fds"


@pytest.fixture(scope="module")
def pool(version, make_module_pool):
    """With no shared port, so that a connection to the collector is the collector's own descriptor."""
    return make_module_pool(
        version,
        """
        USE_SHARED_PORT = false
        SCHEDD_MAX_FILE_DESCRIPTORS = 777
        SCHEDD.SCHEDD_QUERY_WORKERS = 11 / 2
        """,
    )


@pytest.fixture(scope="module")
def exporter(pool, make_module_exporter):
    only = ("--collector.disable-defaults", "--collector.process", "--collector.workers")
    return make_module_exporter(pool, *only)


def count_fds(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def wait_for_true_fds(exporter, pid, daemon):
    return exporter.wait_for(lambda page: page.value(OPEN_FDS, daemon=daemon) == count_fds(pid))


def test_descriptors_equal_roots_count_and_follow_connections(pool, exporter):
    for daemon in DAEMONS:
        page = wait_for_true_fds(exporter, pool.pid(daemon), daemon)
    assert page.value("htcondor_process_max_fds", daemon="schedd") == 777
    # The collector lowers its soft limit alone.
    limits = Path(f"/proc/{pool.pid('collector')}/limits").read_text()
    soft, hard = limits.partition("Max open files")[2].split()[:2]
    assert page.value("htcondor_process_max_fds", daemon="collector") == int(soft) <= int(hard)

    before = page.value(OPEN_FDS, daemon="collector")
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(socket.create_connection(("127.0.0.1", pool.port)))
        exporter.wait_for_value(OPEN_FDS, lambda count: count >= before + 35, daemon="collector")
        wait_for_true_fds(exporter, pool.pid("collector"), "collector")
    exporter.wait_for_value(OPEN_FDS, lambda count: count < before + 10, daemon="collector")


def test_a_second_pool_on_the_machine_is_not_mixed_in(version, pool, exporter, make_pool, make_exporter):
    other = make_pool(version, "DAEMON_LIST = MASTER SCHEDD\nSCHEDD_MAX_FILE_DESCRIPTORS = 555")
    theirs = make_exporter(other, start=False).once()
    ours = exporter.once()

    assert set(ours.by(OPEN_FDS, "daemon")) == DAEMONS
    assert set(theirs.by(OPEN_FDS, "daemon")) == {"master", "procd", "shared_port", "schedd"}
    assert ours.value("htcondor_process_max_fds", daemon="schedd") == 777
    assert theirs.value("htcondor_process_max_fds", daemon="schedd") == 555
    assert theirs.by("htcondor_exporter_info", "scope") == {"host": 1}

    other.stop()
    page = make_exporter(other, start=False).once()
    assert (page.value("htcondor_master_up"), page.value("htcondor_up")) == (0, 0)
    assert not page.series(OPEN_FDS)


def test_without_the_kernels_count_the_folder_is_listed_or_the_series_is_absent(pool, exporter, folder):
    for name in ("stat", "locks"):
        (folder / name).write_bytes(Path("/proc", name).read_bytes())
    for process in pool.processes():
        copy = folder / str(process.pid)
        (copy / "fd").mkdir(parents=True)
        for name in ("stat", "cmdline", "limits"):
            with contextlib.suppress(OSError):
                shutil.copyfile(f"/proc/{process.pid}/{name}", copy / name)
    for number in range(23):
        (folder / str(pool.pid("schedd")) / "fd" / str(number)).touch()
    (folder / str(pool.pid("collector")) / "fd").chmod(0o500)

    page = exporter.once(f"--path.procfs={folder}")
    assert page.value(OPEN_FDS, daemon="schedd") == 23
    assert page.value("htcondor_process_fds_readable", daemon="schedd") == 1
    assert page.value(OPEN_FDS, daemon="collector") is None
    assert page.value("htcondor_process_fds_readable", daemon="collector") == 0
    assert page.value("htcondor_process_max_fds", daemon="collector") is not None


def test_shadows_and_starters_are_counted(pool, exporter):
    pool.submit("executable = /bin/sleep\narguments = 600", 2)
    exporter.wait_for_value("htcondor_job_processes", 2, daemon="shadow")
    page = exporter.wait_for_value("htcondor_job_processes", 2, daemon="starter")
    assert page.value("htcondor_job_process_resident_memory_bytes", daemon="shadow") > 2 << 20
    pool.run("condor_rm", "-all")
    exporter.wait_for_value("htcondor_job_processes", 0, daemon="shadow")


def test_a_slow_client_holds_a_worker(pool, exporter):
    assert exporter.scrape().by("htcondor_max_workers", "daemon") == {"schedd": 5, "collector": 4}
    load_jobs(pool, 6000)  # More than the kernel's socket buffers can take off the worker.
    query = pool.command("condor_q", "-allusers", "-long", "-stream-results")
    with subprocess.Popen(query, stdout=subprocess.PIPE) as never_read:
        exporter.wait_for_value("htcondor_active_workers", 1, daemon="schedd")
        assert len(pool.pids("schedd")) == 2
        never_read.stdout.close()
    exporter.wait_for_value("htcondor_active_workers", 0, daemon="schedd")


def test_the_exporters_own_queries_are_no_active_workers(pool, make_exporter):
    """On the queue of the test above, a worker of ours is alive for a good part of the time."""
    exporter = make_exporter(
        pool, "--collector.disable-defaults", "--collector.workers", "--collector.jobs", interval="20ms"
    )
    seen = set()

    def queries(page):
        seen.add(page.value("htcondor_active_workers", daemon="schedd"))
        return page.value("htcondor_exporter_queries_total", daemon="schedd")

    exporter.wait_for(queries, lambda count: count > 100, interval=0.1)
    assert seen == {0}
