"""Statistics, disks and a site's own metrics, against what was submitted and run."""

import os

import pytest

from htcondor_exporter.collectors.daemons import daemon_statistics, schedd_statistics
from lab import promtool

SCHEDD = "htcondor_schedd_"
CUSTOM = "htcondor_custom_"
POOL = """
    MAX_JOBS_RUNNING = 77
    STARTD_ATTRS = Rack
    Rack = "r1"
    BYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER = 0
    TRANSFER_IO_REPORT_INTERVAL = 1
"""
CONFIG = r"""
collector:
  disks:
    least_job_disk_mib: 1000000000
  custom:
    metrics:
      cpus:
        ads: Machine
        aggregate: sum
        value: Cpus
        labels: {rack: Rack, claimed: State == "Claimed"}
      startd_ads: {ads: StartD}
      queued: {ads: Job}
      waiting_memory_bytes:
        ads: Job
        constraint: Project =!= undefined && JobStatus == 1
        aggregate: sum
        value: RequestMemory * 1024 * 1024
        labels: {project: Project}
      last_proc: {ads: Job, constraint: Project == "moon", aggregate: max, value: ProcId}
      shadow_exits_total:
        log: ShadowLog
        pattern: 'terminated: exited with status (?P<status>\d+)'
"""
INPUT_BYTES = 3_000_000


@pytest.fixture(scope="module")
def watched(version, make_module_pool, make_module_exporter):
    """Four runs that complete, one that is removed, one that goes on, and five jobs that wait."""
    pool = make_module_pool(version, POOL)
    exporter = make_module_exporter(pool, config=CONFIG)
    (pool.work_dir / "input").write_bytes(bytes(INPUT_BYTES))
    transfer = {"should_transfer_files": "yes", "transfer_input_files": "input", "request_disk": 10_000}
    pool.submit({"executable": "/bin/true"} | transfer, 3)
    pool.submit({"executable": "/bin/false"})
    removed, _ = pool.submit({"executable": "/bin/sleep", "arguments": 600, "request_cpus": 2}, 2)
    for project, count, mib in (("moon", 3, 100), ("mars", 2, 7)):
        job = {"executable": "/bin/true", "requirements": "false", "request_memory": mib}
        pool.submit(job | {"MY.Project": f'"{project}"'}, count)
    exporter.wait_for_value("htcondor_startd_job_starts_total", 6)
    pool.run("condor_rm", removed)
    exporter.wait_for_value(f"{SCHEDD}runs_ended_total", 5)
    return pool, exporter


def test_the_schedd_tells_what_became_of_its_jobs(watched):
    _, exporter = watched
    page = exporter.wait_for_value(f"{SCHEDD}shadows", 1)
    assert page.value(f"{SCHEDD}max_shadows") == 77
    assert page.value(f"{SCHEDD}jobs_submitted_total") == 11
    assert page.value(f"{SCHEDD}jobs_started_total") == 6
    outcomes = page.by(f"{SCHEDD}run_outcomes_total", "outcome")
    assert {outcome: runs for outcome, runs in outcomes.items() if runs} == {"completed": 4, "killed": 1}
    assert page.by(f"{SCHEDD}run_duration_seconds_count", "result") == {"goodput": 4, "badput": 1}
    assert page.value(f"{SCHEDD}run_duration_seconds_bucket", result="goodput", le="180.0") == 4
    assert page.value(f"{SCHEDD}commands_total", command="act_on_jobs") == 1
    assert page.value(f"{SCHEDD}timer_seconds_total", timer="start_shadow") > 0
    assert page.value(f"{SCHEDD}resource_requests_total") > 0
    uploaded = pytest.approx(3 * INPUT_BYTES, rel=0.01)
    exporter.wait_for_value(f"{SCHEDD}queued_transfer_bytes_total", uploaded, direction="upload", timeout=20)


def test_every_declared_statistic_has_a_series(watched):
    page = watched[1].scrape()
    declared = {metric.name for metric in (*daemon_statistics.METRICS, *schedd_statistics.METRICS)}
    assert {name for name in declared if f"# TYPE {name} " not in page.text} == set()
    assert len(page.series(f"{SCHEDD}commands_total")) == 16
    assert len(page.series(f"{SCHEDD}timer_runs_total")) == 10
    assert page.series("htcondor_exporter_bad_values_total", collector="daemons") == []
    assert page.by("htcondor_daemon_responding", "daemon") == {"negotiator": 1, "schedd": 1, "startd": 1}
    for each in page.series("htcondor_daemon_responding"):
        assert page.value("htcondor_daemon_present", **each.labels) == 1
        assert page.value("htcondor_daemon_info", **each.labels) == 1
    checked = promtool("check", "metrics", stdin=page.text)
    assert checked.stdout + checked.stderr == ""


def test_disks(watched):
    pool, exporter = watched
    page = exporter.scrape()
    size, free = map(int, pool.run("df", "-B1", "--output=size,avail", pool.spool_dir).stdout.split()[-2:])
    assert page.by("htcondor_directory_size_bytes", "directory") == dict.fromkeys(
        ("execute", "log", "spool"), size
    )
    assert page.value("htcondor_directory_free_bytes", directory="spool") == pytest.approx(
        free, abs=size / 50
    )
    assert page.value("htcondor_machines_short_of_disk") == 1

    os.rename(pool.folder / "execute", pool.folder / "gone")
    try:
        page = exporter.wait_for_value("htcondor_source_up", 0, source="disk", target="execute")
    finally:
        os.rename(pool.folder / "gone", pool.folder / "execute")
    assert page.by("htcondor_directory_free_bytes", "directory").keys() == {"log", "spool"}


def test_a_sites_own_metrics(watched):
    _, exporter = watched
    exporter.wait_for_value(f"{CUSTOM}queued", 6)
    exporter.wait_for_value(f"{CUSTOM}cpus", 2, rack="r1", claimed="true")
    exporter.wait_for_value(f"{CUSTOM}cpus", 6, rack="r1", claimed="false")
    page = exporter.wait_for(lambda page: page.sum(f"{CUSTOM}shadow_exits_total") == 4)
    assert page.by(f"{CUSTOM}shadow_exits_total", "status") == {"0": 3, "1": 1}
    assert page.by(f"{CUSTOM}waiting_memory_bytes", "project") == {"moon": 300 * 2**20, "mars": 14 * 2**20}
    assert page.value(f"{CUSTOM}last_proc") == 2
    assert page.value(f"{CUSTOM}startd_ads") == 1
    assert page.sum("htcondor_exporter_custom_success") == 6
