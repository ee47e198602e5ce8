"""A replay of a real pool's files against the daemon that watched them, and a backfill in Prometheus."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from lab import Page, promtool

_RECORDINGS = Path(__file__).parents[1] / "data/recordings"
_ENDED = "htcondor_job_terminations_total"
_FROM_FILES = (
    "htcondor_job_events_total",
    "htcondor_job_holds_total",
    _ENDED,
    "htcondor_log_events_total",
    "htcondor_daemon_exits_total",
)
_FROM_ADS = ("htcondor_jobs", "htcondor_held_jobs", "htcondor_slot_cpus", "htcondor_slot_memory_bytes")


def _above_zero(page, *metrics):
    values = Counter()
    for sample in page.samples:
        if sample.name in metrics and sample.value:
            values[sample.name, *sorted(sample.labels.items())] += sample.value
    return values


def _replayed(exporter, *paths):
    return Page(exporter.run("replay", "--format=metrics", *paths, check=True).stdout)


@pytest.mark.parametrize("event_log", [True, False], ids=["event log", "history"])
def test_the_daemon_and_a_replay_agree(version, event_log, make_pool, make_exporter, folder):
    pool = make_pool(version, "EVENT_LOG = $(LOG)/EventLog" if event_log else "")
    user_log = pool.work_dir / "jobs.log"
    exporter = make_exporter(pool, f"--htcondor.user-logs={user_log}", start=False)
    # A replay begins at the start of each file, and the daemon at its end, between these two looks.
    surely_unread = _above_zero(_replayed(exporter, pool.log_dir), *_FROM_FILES)
    exporter.start()
    exporter.wait_for(lambda page: page.series("htcondor_log_lines_total", log="SchedLog"))
    perhaps_unread = _above_zero(_replayed(exporter, pool.log_dir), *_FROM_FILES)

    ends = {"exit 0": 3, "exit 3": 2, "kill -9 $$": 1}
    for number, (end, count) in enumerate(ends.items()):
        pool.submit({"executable": pool.script(f"job{number}", end), "log": user_log}, count)
    lost_input = {"should_transfer_files": "yes", "transfer_input_files": "absent", "skip_filechecks": "true"}
    pool.submit({"executable": "/bin/true", "log": user_log} | lost_input)
    exporter.wait_for(lambda page: page.sum(_ENDED) == 6 and page.sum("htcondor_held_jobs") == 1, timeout=120)
    pool.wait_for(lambda: len(pool.jobs()) == 1 and not pool.pids("shadow"), what="the jobs to leave")

    def differences():
        replayed = _above_zero(
            _replayed(exporter, pool.log_dir, *pool.spool_dir.glob("*history"), user_log), *_FROM_FILES
        )
        live = _above_zero(exporter.scrape(), *_FROM_FILES)
        return {"too many": live + surely_unread - replayed, "too few": replayed - live - perhaps_unread}

    pool.wait_for(differences, lambda found: not any(found.values()), what="the daemon and a replay to agree")
    page = exporter.scrape()
    assert page.by(_ENDED, "outcome") == {"success": 3, "exit_nonzero": 2, "signal": 1}
    assert page.sum("htcondor_job_events_total", event="submit") == 7
    assert page.value("htcondor_job_holds_total", reason="transfer_input_error") == 1

    if event_log:
        return
    exporter.wait_for(lambda page: page.sum("htcondor_slot_cpus", slot_type="partitionable") == 8)
    for form in ("-long", "-json", "-xml"):
        for name, *words in (["condor_q", "-allusers"], ["condor_status", "-any"], ["condor_history"]):
            (folder / name).write_text(pool.run(name, *words, form).stdout)
        replayed = _replayed(exporter, folder)
        assert _above_zero(replayed, *_FROM_ADS, _ENDED) == _above_zero(
            exporter.scrape(), *_FROM_ADS, _ENDED
        ), form


def test_a_backfill_answers_a_range_query(version, make_exporter, make_prometheus, folder):
    shutil.copytree(_RECORDINGS / "healthy-25.14", folder / "night")
    backfill = make_exporter(start=False).run(
        "replay", folder / "night", "--format=backfill", "--htcondor.timezone=UTC", check=True
    )
    (folder / "night.om").write_text(backfill.stdout)
    promtool(
        "tsdb", "create-blocks-from", "openmetrics", folder / "night.om", folder / "data", version=version
    )
    prometheus = make_prometheus(data_dir=folder / "data", version=version)

    start, end = 1798197030, 1798197165
    ((labels, values),) = prometheus.query_range(f'{_ENDED}{{outcome="success"}}', start, end, step=15)
    assert (labels["job"], labels["instance"]) == ("htcondor", "replay")
    counts = [count for _, count in values]
    assert (counts[0], counts[-1]) == (0, 241)
    assert counts == sorted(counts)
    assert len(set(counts)) > 3
    assert prometheus.value("sum(increase(htcondor_job_holds_total[10m]))", end) >= 1
    assert prometheus.value("htcondor_shadow_spawn_latency_seconds_count", end) == 245
