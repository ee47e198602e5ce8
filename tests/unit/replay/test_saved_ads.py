"""Saved `condor_status` and `condor_q` output answers the collectors' needs."""

import json
from collections import defaultdict

import pytest

from htcondor_exporter.replay.inventory import Inventory
from htcondor_exporter.replay.survey import replay_steps
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.sources.needs import DaemonAd

_NOON = 1798200000


def _slot(machine, cpus=1, time=_NOON, slot="slot1"):
    return {
        "Activity": "Idle",
        "Cpus": cpus,
        "LastHeardFrom": time,
        "Machine": machine,
        "Memory": 1024,
        "MyType": "Machine",
        "Name": f"{slot}@{machine}",
        "SlotType": "Static",
        "State": "Unclaimed",
    }


def _job(cluster, time=_NOON, schedd="ap1"):
    return {
        "ClusterId": cluster,
        "GlobalJobId": f"{schedd}#{cluster}.0#1",
        "JobStatus": 1,
        "MyType": "Job",
        "ProcId": 0,
        "ServerTime": time,
    }


def _long(ads):
    return "".join(
        "".join(f"{name} = {json.dumps(value)}\n" for name, value in ad.items()) + "\n" for ad in ads
    )


def _xml(ads):
    def attribute(name, value):
        tag = "s" if isinstance(value, str) else "i"
        return f'    <a n="{name}"><{tag}>{value}</{tag}></a>\n'

    body = "".join(f"<c>\n{''.join(attribute(*each) for each in ad.items())}</c>\n" for ad in ads)
    return (
        f'<?xml version="1.0"?>\n<!DOCTYPE classads SYSTEM "classads.dtd">\n<classads>\n{body}</classads>\n'
    )


_FORMS = {
    "long": _long,
    "xml": _xml,
    "xml on one line": lambda ads: _xml(ads).replace("\n", ""),
    "json": lambda ads: json.dumps(ads, indent=2),
    "json on one line": json.dumps,
    "json lines": lambda ads: "\n".join(map(json.dumps, ads)),
}


@pytest.fixture(params=_FORMS)
def form(request):
    return _FORMS[request.param]


def test_many_ads_under_a_prompt(replay, write, form):
    page = replay(
        write("slots", "$ condor_status\n" + form([_slot(f"node{n}", 2) for n in range(1200)]))
    ).page
    assert page.sum("htcondor_slot_cpus") == 2400


@pytest.mark.parametrize("end", ["first", "last"])
def test_a_cut_ad_alone_is_skipped(replay, write, form, end):
    text = form([_slot(f"node{n}") for n in range(3)])
    result = replay(
        write(
            "slots", text[text.index("Memory") - 8 :] if end == "first" else text[: text.rindex("SlotType")]
        )
    )
    assert result.page.sum("htcondor_slots") == 2
    assert "skipped 1 ad" in result.err


def test_what_was_not_saved_is_absent(replay, write):
    page = replay(write("queue", _long([_job(1)]))).page
    assert page.value("htcondor_jobs", schedd="ap1", status="idle") == 1
    assert not page.series("htcondor_machines")
    assert not replay(write("slots", _long([_slot("node1")]))).page.series("htcondor_jobs")


def test_each_schedd_of_a_global_queue(replay, write):
    page = replay(write("queue", _long([_job(1), _job(2), _job(1, schedd="ap2")]))).page
    assert page.by("htcondor_jobs", "schedd") == {"ap1": 2, "ap2": 1}


def test_a_banner_names_the_schedd_of_a_projection(replay, write):
    jobs = _long([{"ClusterId": 1, "JobStatus": 2, "ProcId": proc} for proc in range(2)])
    page = replay(write("queue", f"\n-- Schedd: ap9 : <192.0.2.1:9618?... @ 12/25/26 12:00:00\n{jobs}")).page
    assert page.value("htcondor_jobs", schedd="ap9", status="running") == 2


@pytest.mark.parametrize("in_one_file", [False, True])
def test_the_later_snapshot_stands(replay, write, tmp_path, form, in_one_file):
    later = _NOON + 60
    snapshots = {
        "queue": [[_job(1), _job(2), _job(3)], [_job(4, later)]],
        "slots": [[_slot("a"), _slot("a", slot="slot2"), _slot("b")], [_slot("a", 8, later)]],
    }
    for name, (first, second) in snapshots.items():
        if in_one_file:
            write(name, f"{form(first)}\n{form(second)}")
        else:
            write(f"{name}-b", form(first))
            write(f"{name}-a", form(second))
    page = replay(tmp_path).page
    assert (page.sum("htcondor_jobs"), page.sum("htcondor_slot_cpus")) == (1, 8)


def test_files_of_different_machines_make_one_pool(replay, write, tmp_path):
    write("a", _long([_slot("a", 2)]))
    write("b", _long([_slot("b", 4, _NOON + 100)]))
    write("last-week", _long([_slot("c", 8, _NOON - 7 * 86400)]))
    assert replay(tmp_path).page.sum("htcondor_slot_cpus") == 6


def test_an_ad_listed_twice_in_a_row_does_not_start_a_snapshot(replay, write):
    assert replay(write("slots", _xml([_slot("a"), _slot("b"), _slot("b")]))).page.sum("htcondor_slots") == 3


def test_a_line_that_does_not_parse_costs_that_line(replay, write):
    assert replay(write("slots", 'Aaa = ("\n' + _long([_slot("a", 3)]))).page.sum("htcondor_slot_cpus") == 3


def test_json_expressions_and_values_that_the_bindings_cannot_hold(replay, write):
    ad = _slot("a") | {
        "Cpus": "/Expr(Half * 2)/",
        "Half": 3,
        "Huge": 2**70,
        "Odd": "\ud800\0",
        "Bad": "/Expr(()/",
    }
    assert replay(write("slots", json.dumps([ad]))).page.sum("htcondor_slot_cpus") == 6


@pytest.mark.parametrize(
    "damaged", ['<a\xa0n="Cpus">', '<a n="Cpus"><l>', '<a n="Gpus"><l><e>a +</e></l></a><a n="Cpus">']
)
def test_xml_that_does_not_parse_costs_that_ad(replay, write, damaged):
    result = replay(write("slots", _xml([_slot("a"), _slot("b")]).replace('<a n="Cpus">', damaged, 1)))
    assert result.page.sum("htcondor_slots") == 1
    assert "skipped 1 ad" in result.err


def test_condor_history_output_is_history_not_a_queue(replay, write, form):
    ended = [{"ClusterId": n, "ExitCode": n, "JobStatus": 4, "MyType": "Job", "ProcId": 0} for n in range(3)]
    page = replay(write("jobs", form(ended))).page
    assert page.by("htcondor_job_terminations_total", "outcome") == {
        "success": 1,
        "exit_nonzero": 2,
        "signal": 0,
    }
    assert not page.series("htcondor_jobs")


@pytest.mark.parametrize(
    ("names", "heard"), [(["ads.txt"], 1798197129), (["ads.txt", "schedd-direct.txt"], 1798197138)]
)
def test_a_daemon_answers_once_and_by_its_direct_reply_if_there_is_one(recordings, names, heard):
    needs = [DaemonAd(daemon, ("LastHeardFrom",)) for daemon in ("schedd", "startd")]
    paths = [str(recordings / "healthy-25.14" / name) for name in names]
    answers = defaultdict(list)
    for step in replay_steps(paths, needs, Hub({}, {}).queries, Inventory(), None):
        for need, answer in step.records.items():
            answers[need.daemon] += [
                (answer.name, answer.time, row.number("LastHeardFrom")) for row in answer.table
            ]
    assert answers == {"schedd": [("vm", heard, heard)], "startd": [("vm", 1798197133, 1798197133)]}
