"""The runs collector, on the recordings of real pools and on model-written records."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from htcondor_exporter.collectors.runs.collector import Runs
from htcondor_exporter.collectors.runs.endpoints import WINDOW
from htcondor_exporter.formats.history import HistoryReader
from htcondor_exporter.formats.runs import run_of
from lab.feeding import Fed
from lab.run_outcomes import SECRET
from lab.run_records import START, download, epoch, record

RECORDINGS = Path(__file__).parents[2] / "data" / "recordings"
CORE_SECONDS = "htcondor_run_core_seconds_total"
FAILING_USERS = "htcondor_transfer_endpoint_failing_users"


@pytest.fixture
def fed():
    return Fed(Runs, START + 100)


def above_zero(page, metric, label, **labels):
    return {key: value for key, value in page.by(metric, label, **labels).items() if value}


def page_of(fed, *records, log="epoch_history"):
    fed.append(log, "".join(records))
    return fed.page


def recorded(version, log):
    folder = RECORDINGS / f"run-outcomes-{version}"
    return "".join(path.read_text() for path in [*folder.glob(f"{log}.*"), folder / log])


@pytest.mark.parametrize(("version", "log"), [("25.14", "epoch_history"), ("23.9", "history")])
def test_a_recording_has_the_runs_and_transfers_that_were_caused(version, log):
    text = recorded(version, log)
    runs = json.loads((RECORDINGS / f"run-outcomes-{version}" / "truth.json").read_text())["runs"]
    fed = Fed(Runs, int(text.rpartition("=")[2]))
    page = page_of(fed, text, log=log)
    assert above_zero(page, "htcondor_runs_total", "outcome") == Counter(run["outcome"] for run in runs)
    assert page.sum("htcondor_transfer_bytes_total", protocol="lab") == 1000
    assert page.sum("htcondor_transfers_total", protocol="cedar", direction="output", outcome="failure") == 1
    used = page.by("htcondor_user_run_gpu_used_seconds_total", "user")
    assert used["alice@pool.test"] > used["bob@pool.test"] == 0
    assert SECRET not in page.text + str(fed.findings("transfers_failing")) + str(fed.hub.state())


def test_a_restart_after_any_record_changes_nothing(fed):
    text = recorded("25.14", "epoch_history")
    whole, pending = page_of(Fed(Runs, fed.now), text), ""
    for line in text.splitlines(keepends=True):
        pending += line
        if line.startswith("*** "):
            fed.append("epoch_history", pending)
            fed.restart()
            pending = ""
    assert fed.page.sum("htcondor_run_interruptions_total", cause="shadow_died") == 1
    for metric in (CORE_SECONDS, "htcondor_job_wait_seconds_sum", "htcondor_transfers_total"):
        assert fed.page.series(metric) == whole.series(metric)


@pytest.mark.parametrize(
    ("attributes", "outcome"),
    [
        ({"VacateReasonCode": 1009, "HoldReasonCode": 3}, "held"),
        ({"HoldReasonCode": 14}, "held"),
        ({"HoldReasonCode": 3, "LastVacateTime": START + 100}, "held"),
        ({"VacateReasonCode": 1009, "RemoveReason": '"periodic_remove"'}, "removed"),
        ({"VacateReasonCode": 34, "VacateReasonSubCode": 102}, "over_limit"),
        ({"VacateReasonCode": 21, "VacateReasonSubCode": 7}, "held"),
        ({"VacateReasonCode": 1014}, "evicted"),
        ({"VacateReasonCode": 0, "ExitBySignal": "true"}, "unknown"),
        ({"VacateReasonCode": 1005, "ExitBySignal": "true"}, "unknown"),
        ({"VacateReasonCode": 4321}, "unknown"),
        ({"VacateReasonCode": 1032, "LastVacateTime": START - 5, "ExitBySignal": "true"}, "lost"),
        ({"ExitCode": None}, "unknown"),
        ({"ExitCode": -1}, "failed"),
    ],
    ids=str,
)
def test_outcomes(fed, attributes, outcome):
    assert above_zero(page_of(fed, epoch(**attributes)), CORE_SECONDS, "outcome") == {outcome: 100}


POLICIES = {
    "on_exit_hold, after exit 3": "failed",
    "on_exit_hold, after exit 0": "success",
    "periodic_hold": "held",
    "periodic_remove": "removed",
    "periodic_vacate": "evicted",
    "periodic_hold on the exit code": "held",
    "periodic_remove on the exit code": "removed",
    "allowed_job_duration": "over_limit",
    "success_exit_code = 3, and exit 3": "success",
}


@pytest.mark.parametrize("version", ["25.14", "23.9"])
def test_a_run_that_a_policy_ends_counts_once(version):
    data = gzip.decompress((RECORDINGS / f"job-policies-{version}" / "epoch_history.gz").read_bytes())
    now = int(data.rpartition(b"=")[2])
    page = page_of(Fed(Runs, now), data.decode())
    assert above_zero(page, "htcondor_runs_total", "outcome") == Counter(POLICIES.values())
    assert page.sum("htcondor_job_wait_seconds_count") == len(POLICIES)
    on_machines = [each for each in HistoryReader("").feed(data, now).entries if run_of(each)]
    assert len(on_machines) == len(POLICIES)


def test_what_a_checkpoint_saved_is_not_lost_to_an_eviction(fed):
    page = page_of(
        fed,
        epoch(VacateReasonCode=1014, JobLastCheckpointTime=START + 70),
        epoch(VacateReasonCode=1014, JobLastCheckpointTime=START - 70),
    )
    assert above_zero(page, CORE_SECONDS, "outcome") == {"checkpointed": 70, "evicted": 130}
    assert above_zero(page, "htcondor_runs_total", "outcome") == {"evicted": 2}


def test_a_shadow_that_reconnects_is_the_same_run(fed):
    spawns = [record("SPAWN", 1, time, ShadowBday=time) for time in (START, START + 50)]
    page = page_of(fed, *spawns, epoch(JobLastStartDate=START - 500, LastRemoteWallClockTime=400))
    assert above_zero(page, CORE_SECONDS, "outcome") == {"success": 100}


def test_a_run_that_starts_in_the_same_second_as_the_last_is_no_sign_of_a_dead_shadow(fed):
    spawn = record("SPAWN", 1, START, ShadowBday=START)
    again = epoch(JobLastStartDate=START, RemoteWallClockTime=0, LastRemoteWallClockTime=0)
    page = page_of(fed, spawn, epoch(VacateReasonCode=1009, seconds=0), spawn, again)
    assert above_zero(page, "htcondor_runs_total", "outcome") == {"evicted": 1, "success": 1}


def test_the_output_of_a_run_counts_once_if_the_next_starts_in_that_second(fed):
    sent = {
        "TransferOutputStats": "[ CedarFilesCountLastRun = 3; CedarSizeBytesLastRun = 70 ]",
        "JobCurrentStartTransferOutputDate": START + 50,
    }
    evicted = epoch(start=START + 50, seconds=40, VacateReasonCode=1014, JobLastStartDate=START, **sent)
    page = page_of(fed, epoch(seconds=50, ExitCode=1, **sent), evicted)
    assert (page.sum("htcondor_transfers_total"), page.sum("htcondor_transfer_bytes_total")) == (3, 70)


def test_a_run_of_under_a_second_is_not_charged_the_schedds_delay(fed):
    ad = record("", 1, START, JobStatus=4, ExitCode=0, JobCurrentStartDate=START, RemoteWallClockTime=5)
    banner = f'*** Offset = 0 ClusterId = 1 ProcId = 0 Owner = "alice" CompletionDate = {START}\n'
    page = page_of(fed, ad.rpartition("***")[0], f"CompletionDate = {START}\n", banner, log="history")
    assert (page.sum("htcondor_runs_total"), page.sum(CORE_SECONDS)) == (1, 0)


def test_a_run_weighs_what_it_was_given(fed):
    page = page_of(
        fed,
        epoch(RequestCpus=3, CpusProvisioned=4, GpusProvisioned=2),
        epoch(CpusProvisioned=2, JobUniverse=11, MinHosts=5),
        epoch(CpusProvisioned="1e30"),
        epoch(JobUniverse=12),
        epoch(HTCondorExporterCanary="true"),
    )
    assert (page.sum(CORE_SECONDS), page.sum("htcondor_run_gpu_seconds_total")) == (1500, 200)


def test_a_routed_job_counts_only_where_it_ran(fed):
    def ended(job, **attributes):
        times = {"JobCurrentStartDate": START, "RemoteWallClockTime": 100, "CompletionDate": START + 100}
        lines = record("", job, START, JobStatus=4, ExitCode=0, **times, **attributes).rpartition("***")[0]
        return f'{lines}*** Offset = 0 ClusterId = {job} ProcId = 0 Owner = "alice" CompletionDate = 0\n'

    page = page_of(fed, ended(1, RoutedToJobId='"2.0"'), ended(2, LastRemoteHost='"slot1@a"'), log="history")
    assert above_zero(page, CORE_SECONDS, "outcome") == {"success": 100}


def test_a_run_whose_use_was_not_measured_is_in_neither_side(fed):
    page = page_of(
        fed,
        epoch(GPUsProvisioned=2, GPUsAverageUsage=0.5),
        epoch(GPUsProvisioned=2, ResidentSetSize=None),
        epoch(GPUsProvisioned=2, GPUsAverageUsage=2, VacateReasonCode=1008),
        epoch(
            GPUsProvisioned=2, GPUsAverageUsage=2, VacateReasonCode=13, JobCurrentStartExecutingDate=START - 9
        ),
    )
    sides = {
        resource: [
            page.sum(f"htcondor_user_run_{resource}_{side}_{unit}_total") for side in ("used", "allocated")
        ]
        for resource, unit in (("cpu", "seconds"), ("gpu", "seconds"), ("memory", "byte_seconds"))
    }
    assert sides == {"cpu": [50, 100], "gpu": [50, 200], "memory": [100 * 2**28, 100 * 2**30]}


def test_a_job_waits_once_and_from_when_it_was_materialized(fed):
    page = page_of(
        fed,
        epoch(),
        epoch(JobLastStartDate=START),
        epoch(QDate=START - 9000, JobMaterializeDate=START - 20, GPUsProvisioned=1),
    )
    assert page.by("htcondor_job_wait_seconds_sum", "resource") == {"cpu": 60, "gpu": 20}
    assert page.sum("htcondor_job_wait_seconds_count") == 2


def test_the_statistics_of_an_earlier_run_are_not_counted_again(fed):
    statistics = "[ CedarFilesCountTotal = 9; CedarFilesCountLastRun = 3; CedarSizeBytesLastRun = 70 ]"
    page = page_of(
        fed,
        *(
            epoch(TransferOutputStats=statistics, JobCurrentStartTransferOutputDate=START + at)
            for at in (99, -5)
        ),
    )
    assert (page.sum("htcondor_transfers_total"), page.sum("htcondor_transfer_bytes_total")) == (3, 70)


def test_a_failed_input_that_is_written_again_as_output_counts_once(fed):
    failed = download("https://a.example/x", error="no answer")
    page = page_of(fed, failed, failed.replace("INPUT", "OUTPUT").replace("Input", "Output"))
    assert page.by("htcondor_transfers_total", "direction") == {"input": 1}


def test_an_endpoint_is_a_warning_once_it_fails_several_users_and_until_it_works(fed):
    def active(kind):
        return [each for each in fed.hub.findings if each.kind.name == kind and each.is_active(fed.now)]

    url = "https://a.example:8443/x?token=t"
    assert page_of(fed, download(url, "u0", error="no answer")).by(FAILING_USERS, "endpoint") == {
        "https://a.example:8443": 1
    }
    assert (len(active("transfers_failing")), active("transfer_endpoint_failing")) == (1, [])
    page_of(fed, *(download(url, user, error="no answer") for user in ("u1", "u2")))
    fed.restart()
    assert page_of(fed).sum(FAILING_USERS) == 3
    assert active("transfer_endpoint_failing")[0].fields["reason"] == "no answer"
    assert not page_of(fed, download(url, "u0"), download(url, "u1")).series(FAILING_USERS)
    assert not active("transfer_endpoint_failing")


def test_an_endpoint_is_not_blamed_for_missing_files_rare_failures_or_old_ones(fed):
    users = [f"u{n}" for n in range(8)]
    page = page_of(
        fed,
        *(download("osdf:///missing/x", user, error="404", kind="Specification") for user in users),
        *(download("osdf:///busy/x", user, error="reset") for user in users[:3]),
        *(download("osdf:///busy/x", user) for user in users[3:]),
        *(download("osdf:///old/x", user, fed.now - WINDOW - 1, "down") for user in users),
        download("osdf:///down/x", error="down"),
    )
    assert page.by(FAILING_USERS, "endpoint") == {"osdf:///down": 1}


@pytest.mark.parametrize(
    "url",
    ["https://pw@host/x", "https://me:pw@host/x", "https://me:p/w@host/x", "https://host?pw", "HTTPS://HOST"],
)
def test_an_endpoint_holds_no_secret(fed, url):
    assert page_of(fed, download(url, error="no")).by(FAILING_USERS, "endpoint") == {"https://host": 1}


def test_series_stay_bounded_with_10000_users_and_totals_stay_true(fed):
    users = range(10_000)
    page = page_of(
        fed,
        *(epoch(n, owner=f"u{n}", ExitCode=n % 2, AccountingGroup=f'"g{n}.u"') for n in users),
        *(download(f"p{n}://host{n}/x", f"u{n}", error="no") for n in users[:1000]),
    )
    for metric, label, cap, total in (
        ("htcondor_user_run_core_seconds_total", "user", 2500, 1_000_000),
        ("htcondor_user_run_cpu_used_seconds_total", "user", 2500, 500_000),
        ("htcondor_group_run_core_seconds_total", "group", 1000, 1_000_000),
        ("htcondor_transfers_total", "protocol", 20, 1000),
    ):
        assert len({each.labels[label] for each in page.series(metric)}) == cap + 1
        assert page.sum(metric) == total
    assert page.sum(CORE_SECONDS) == 1_000_000
    assert len(page.series(FAILING_USERS)) == 20
