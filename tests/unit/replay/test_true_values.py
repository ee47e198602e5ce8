"""Each case and recording gives the values that came with it."""

import json
from collections import Counter
from pathlib import Path

import pytest

_DATA = Path(__file__).parents[2] / "data"
_CASES = sorted(path.parent.name for path in _DATA.glob("cases/*/expect.json"))
_FORMS = json.loads((_DATA / "recordings/header-forms/truth.json").read_text())
_FILE_HEADER = "8"
_EVENTS = {
    "0": "submit",
    "1": "execute",
    "4": "evicted",
    "5": "terminated",
    "6": "image_size",
    "12": "held",
    "21": "remote_error",
    "28": "job_ad_information",
    "40": "file_transfer",
}


def _truth(folder):
    return json.loads((folder / "truth.json").read_text())


def _above_zero(counts):
    return {key: count for key, count in counts.items() if count}


@pytest.mark.parametrize("case", _CASES)
def test_case(replay, cases, case):
    page = replay(cases / case).page
    expected = json.loads((cases / case / "expect.json").read_text())["expect"]
    assert [each | {"sum": page.sum(each["metric"], **each["labels"])} for each in expected] == expected


@pytest.mark.parametrize("form", _FORMS["runs"])
def test_every_form_of_header_and_event(replay, recordings, local_zone, form):
    run = _FORMS["runs"][form]
    local_zone(run["time_zone"])
    result = replay(recordings / "header-forms" / form)
    page = result.page

    assert not result.warnings
    events = Counter()
    for file in run["files"].values():
        events.update({_EVENTS[n]: count for n, count in file.get("events", {}).items() if n != _FILE_HEADER})
    assert _above_zero(page.by("htcondor_job_events_total", "event")) == events
    assert page.by("htcondor_job_terminations_total", "outcome") == {
        "success": 1,
        "exit_nonzero": 0,
        "signal": 1,
    }
    assert _above_zero(page.by("htcondor_job_holds_total", "reason")) == {"transfer_output_error": 1}
    for log in ("SchedLog", "ShadowLog"):
        lines = sum(file["lines"] for name, file in run["files"].items() if name.startswith(log))
        assert page.sum("htcondor_log_lines_total", log=log) == lines


@pytest.mark.parametrize("form", _FORMS["runs"])
def test_events_are_dated_as_the_job_ads_date_them(replay, recordings, local_zone, form):
    run = _FORMS["runs"][form]
    local_zone(run["time_zone"])
    logs = (recordings / "header-forms" / form).glob("EventLog*")
    samples = replay(*logs, "--backfill.step=1s", output="backfill").out.splitlines()
    killed = next(line for line in samples if 'outcome="signal"' in line and line.split()[-2] == "1.0")
    assert int(killed.split()[-1]) == pytest.approx(run["job_ads"]["1.1"]["EnteredCurrentStatus"], abs=2)


def test_healthy_pool(replay, recordings):
    folder = recordings / "healthy-25.14"
    truth, page = _truth(folder), replay(folder).page
    counts = truth["counts"]

    assert page.value("htcondor_job_events_total", event="submit", schedd="vm") == counts["submitted"]
    assert page.value("htcondor_job_events_total", event="execute") == counts["runs_started"]
    assert page.sum("htcondor_job_terminations_total") == counts["completed"]
    assert page.value("htcondor_shadow_spawn_latency_seconds_count") == counts["runs_started"]
    assert (
        page.value("htcondor_log_events_total", log="SchedLog", event="shadow_started")
        == counts["shadows_forked"]
    )
    for status in ("running", "held", "idle"):
        assert page.value("htcondor_jobs", status=status) == len(truth["snapshot"][status])
    assert page.sum("htcondor_slot_cpus") == 6
    assert "Nothing wrong found." in replay(folder, output="summary").out


def test_no_liveness_or_scrape_series(replay, recordings):
    names = {sample.name for sample in replay(recordings / "healthy-25.14").page.samples}
    assert not [name for name in names if name.endswith("_up") or "_scrape_" in name or "responding" in name]


@pytest.mark.parametrize("version", ["23.9", "25.14"])
def test_log_storm_counts_each_generation_once(replay, recordings, version):
    folder = recordings / f"log-storm-{version}"
    truth, result = _truth(folder), replay(folder)

    failures = result.page.sum("htcondor_log_events_total", event="job_connect_failed")
    assert failures == truth["connect_info_failures"]
    assert result.page.sum("htcondor_worker_forks_total") >= truth["active_workers_lines"]
    # Besides those that were watched, one rotation came after the storm.
    assert result.page.value("htcondor_log_rotations_total", log="SchedLog") == truth["rotations"] + 1
    assert f"all of it is in {folder}/SchedLog.old" in result.err
    assert f"MatchLog: left out: its messages are counted from {folder}/NegotiatorLog" in result.err


def test_shadow_delay(replay, recordings):
    folder = recordings / "shadow-delay-25.14"
    truth, page = _truth(folder), replay(*filter(Path.is_file, folder.iterdir())).page
    tolerance, delays = truth["tolerance_s"], [run["delay_s"] for run in truth["runs"]]

    assert page.value("htcondor_shadow_waiting_jobs") == len(truth["snapshot"]["waiting_for_shadow"])
    oldest = page.value("htcondor_shadow_oldest_wait_seconds")
    assert oldest == pytest.approx(truth["snapshot"]["oldest_wait_s"], abs=tolerance)
    assert page.value("htcondor_shadow_spawn_latency_seconds_count") == len(delays)
    total = page.value("htcondor_shadow_spawn_latency_seconds_sum")
    assert total == pytest.approx(sum(delays), abs=tolerance * len(delays))


@pytest.mark.parametrize("names", [["history"], ["EventLog"], ["history", "EventLog"]], ids="+".join)
def test_terminations_count_once_from_either_source(replay, recordings, names):
    folder = recordings / "black-hole-23.9"
    outcomes = Counter()
    for startd in _truth(folder)["startds"].values():
        outcomes.update(success=startd["jobs"] - startd["exit_nonzero"], exit_nonzero=startd["exit_nonzero"])
    page = replay(*(folder / name for name in names)).page
    assert _above_zero(page.by("htcondor_job_terminations_total", "outcome")) == outcomes


@pytest.mark.parametrize(
    "recording", ["dagman-killed-25.14", "hook-failures-25.14", "shadow-delay-25.14/edge-cases"]
)
def test_history_and_event_log_agree_on_signals_and_removals(replay, recordings, recording):
    from_history, from_events = (
        replay(recordings / recording / name).page.by("htcondor_job_terminations_total", "outcome")
        for name in ("history", "EventLog")
    )
    assert from_history == from_events
    assert from_events["success"]
