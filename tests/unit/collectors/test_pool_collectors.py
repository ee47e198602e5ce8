"""The collectors of the pool's state, on recorded ads and on ads that no healthy daemon sends."""

from pathlib import Path

import classad2
import pytest

from htcondor_exporter.collectors.accounting import Accounting
from htcondor_exporter.collectors.efficiency import Efficiency
from htcondor_exporter.collectors.jobs.collector import Jobs
from htcondor_exporter.collectors.negotiator.collector import Negotiator
from htcondor_exporter.collectors.slots import Slots
from htcondor_exporter.formats.table import Query
from htcondor_exporter.formats.tabulate import matching, tabulate
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.runtime.hub import BAD_VALUES, Hub
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.sources.base import Delivery, SourceKey
from htcondor_exporter.sources.needs import Answer, DaemonAd
from lab import Page

RECORDINGS = Path(__file__).parents[2] / "data" / "recordings" / "not-negotiated-25.14"
NOW = 1_800_000_000
MIB = 2**20
UNKNOWN = "__unknown__"
LAST_CYCLE = "htcondor_negotiator_last_cycle_"

SLOT = {
    "MyType": "Machine", "Name": "slot1@a", "Machine": "a", "CondorVersion": "$CondorVersion: 25.0.1 x $",
    "SlotType": "Static", "State": "Claimed", "Activity": "Busy", "Cpus": 2, "Memory": 1024, "GPUs": 1,
    "RemoteUser": "alice@x", "RemoteGroup": "chem",
    "TotalJobRunTime": 300, "CpusUsage": 1.5, "ResidentSetSize": 2048,
}  # fmt: skip
JOB = {
    "MyType": "Job", "JobStatus": 5, "JobUniverse": 5, "User": "alice@x", "HoldReasonCode": 13,
    "RequestCpus": 2, "RequestGPUs": 1, "EnteredCurrentStatus": NOW - 60, "NumHolds": 5,
}  # fmt: skip
ACCOUNT = {
    "MyType": "Accounting", "Name": "chem.alice@x", "NegotiatorName": "cm", "AccountingGroup": "chem",
    "LastUpdate": NOW, "Priority": 500.0, "PriorityFactor": 1000.0, "Ceiling": -1, "Floor": 0,
    "WeightedResourcesUsed": 2.0, "WeightedAccumulatedUsage": 60.0,
}  # fmt: skip


class Collected(Page):
    """The page after one round in which `ads` answer every need of a collector."""

    def __init__(self, collector, *ads):
        ads = [ad if isinstance(ad, classad2.ClassAd) else classad2.ClassAd(ad) for ad in ads]
        hub = Hub({collector: collector.options_type()}, DEFAULT_CAPS)
        for need in hub.needs:
            queries = [Query(need.daemon, need.attributes)] if isinstance(need, DaemonAd) else need.queries
            tables = [
                tabulate(matching(ads, f'MyType == "{query.ad_type}" && ({query.constraint})'), query)
                for query in queries
            ]
            hub.deliver(SourceKey("test"), Delivery({need: Answer("daemon", NOW, tables)}), NOW)
        assert hub.collectors[0].error is None
        super().__init__(MetricsPage(hub.families()).body().decode())
        self.bad = {attribute for _, attribute in hub.tally.values(BAD_VALUES)}
        self.findings = [finding.fields for finding in hub.findings]


def recorded_negotiator(case):
    ads = classad2.parseAds((RECORDINGS / case / "ads.txt").read_text(), classad2.ParserType.Old)
    return next(ad for ad in ads if ad.get("MyType") == "Negotiator")


BAD_NUMBERS = ["error", '"2"', "true", "-1", "1e300", 'real("NaN")', "{2}", r'"\351"']


@pytest.mark.parametrize("value", BAD_NUMBERS)
@pytest.mark.parametrize(
    ("collector", "ad", "attribute", "metric", "neighbour"),
    [
        (Slots, SLOT, "Cpus", "slot_cpus", "slot_memory_bytes"),
        (Slots, SLOT, "Memory", "user_slot_memory_bytes", "user_slot_cpus"),
        (Slots, SLOT, "GPUs", "gpus", "slots"),
        (Efficiency, SLOT, "CpusUsage", "group_cpus_allocated", "group_memory_used_bytes"),
        (Efficiency, SLOT, "Memory", "group_memory_used_bytes", "group_cpus_used"),
        (Jobs, JOB, "RequestCpus", "requested_cpus", "requested_gpus"),
        (Jobs, JOB, "NumHolds", "looping_jobs", "held_jobs"),
        (Accounting, ACCOUNT, "WeightedResourcesUsed", "submitter_usage", "submitter_priority"),
    ],
)
def test_a_bad_number_costs_that_value_and_is_counted(collector, ad, attribute, metric, neighbour, value):
    good = Collected(collector, ad)
    assert good.sum(f"htcondor_{metric}") > 0
    assert not good.bad
    spoiled = Collected(collector, ad | {attribute: classad2.ExprTree(value)})
    assert spoiled.sum(f"htcondor_{metric}") == 0
    assert spoiled.sum(f"htcondor_{neighbour}") == good.sum(f"htcondor_{neighbour}") > 0
    assert spoiled.bad == {attribute}


@pytest.mark.parametrize("value", ["error", "-7", r'"\351"'])
@pytest.mark.parametrize(
    ("collector", "ad", "attribute", "metric", "label"),
    [
        (Slots, SLOT, "SlotType", "slots", "slot_type"),
        (Slots, SLOT, "State", "slots", "state"),
        (Slots, SLOT, "State", "machines", "state"),
        (Slots, SLOT, "RemoteUser", "user_slots", "user"),
        (Slots, SLOT, "RemoteGroup", "group_slots", "group"),
        (Slots, SLOT, "CondorVersion", "startds", "version"),
        (Accounting, ACCOUNT | {"WeightedResourcesUsed": 1}, "Name", "submitter_usage", "submitter"),
        (Jobs, JOB, "JobStatus", "jobs", "status"),
        (Jobs, JOB, "User", "user_jobs", "user"),
        (Jobs, JOB, "HoldReasonCode", "held_jobs", "reason"),
        (Jobs, JOB, "EnteredCurrentStatus", "jobs_by_age", "age"),
    ],
)
def test_a_bad_label_keeps_the_total_true(collector, ad, attribute, metric, label, value):
    page = Collected(collector, ad | {attribute: classad2.ExprTree(value)})
    assert page.sum(f"htcondor_{metric}") == page.sum(f"htcondor_{metric}", **{label: UNKNOWN}) == 1
    assert page.bad == {attribute}


@pytest.mark.parametrize(("number", "status"), [(8, "failed"), (9, "blocked"), (10, "preparing")])
def test_the_newest_job_statuses_have_names(number, status):
    page = Collected(Jobs, JOB | {"JobStatus": number})
    assert (page.value("htcondor_jobs", status=status), page.bad) == (1, set())


def test_an_empty_pool_gives_zeros():
    page = Collected(Slots)
    assert page.value("htcondor_slot_cpus", slot_type="dynamic") == 0
    assert page.value("htcondor_machines", state="busy") == page.value("htcondor_stranded_cpus") == 0


@pytest.mark.parametrize(
    ("slots", "state"),
    [
        ([{"State": "Owner"}, {"State": "Owner"}], "owner"),
        ([{"State": "Owner"}, {"State": "Unclaimed"}], "idle"),
        ([{"State": "Owner", "SlotType": "Partitionable", "NumDynamicSlots": 1}], "busy"),
        ([{"State": "Claimed"}, {"State": "Drained"}], "draining"),
        ([{"State": "Unclaimed", "Offline": True}], "offline"),
    ],
)
def test_a_machine_has_one_state(slots, state):
    page = Collected(Slots, *(SLOT | slot for slot in slots))
    assert page.sum("htcondor_machines") == page.value("htcondor_machines", state=state) == 1


@pytest.mark.parametrize(
    ("gpus", "devices", "models"),
    [
        (2, '{[DeviceName = "A"], [DeviceName = "B"]}', {"A": 1, "B": 1}),
        (2, '{[DeviceName = "A"], [Id = "nameless"]}', {"A": 1, UNKNOWN: 1}),
        (4, '{[DeviceName = "A"]}', {"A": 4}),
        (4, '{[DeviceName = "A"], [DeviceName = "B"]}', {UNKNOWN: 4}),
        (2, "undefined", {UNKNOWN: 2}),
    ],
)
def test_gpus_by_model_sum_to_the_slots_gpus(gpus, devices, models):
    slot = SLOT | {"GPUs": gpus, "AvailableGPUs": classad2.ExprTree(devices)}
    assert Collected(Slots, slot).by("htcondor_gpus", "model") == models


def test_efficiency_leaves_out_a_job_that_has_just_begun():
    page = Collected(Efficiency, SLOT, SLOT | {"TotalJobRunTime": 1, "CpusUsage": 0.0})
    assert (page.value("htcondor_group_cpus_used"), page.value("htcondor_group_cpus_allocated")) == (1.5, 2)
    assert page.value("htcondor_group_memory_used_bytes") == 2 * MIB


def test_a_cron_job_does_not_loop():
    often = JOB | {"JobStatus": 1, "NumHolds": 0, "NumJobStarts": 50}
    page = Collected(Jobs, often, often | {"DeferralTime": NOW + 60}, often | {"JobStatus": 4})
    assert page.by("htcondor_looping_jobs", "cause") == {"held": 0, "restarted": 1}


def test_a_replay_names_the_holds_that_nobody_asked_for():
    page = Collected(Jobs, JOB, JOB, JOB | {"HoldReasonCode": 1})
    assert page.findings == [
        {"schedd": "daemon", "user": "alice@x", "code": "transfer_input_error", "jobs": "2"}
    ]


def test_a_submitter_that_the_last_cycle_did_not_report_is_left_out():
    root = ACCOUNT | {"Name": "<none>"}
    left_over = ACCOUNT | {"Name": "bob@x", "LastUpdate": NOW - 60}
    slower_negotiator = left_over | {
        "Name": "j.doe@x",
        "NegotiatorName": "other",
        "AccountingGroup": "<none>",
    }
    page = Collected(Accounting, root, ACCOUNT, left_over, slower_negotiator)
    assert page.by("htcondor_submitter_usage", "user") == {"alice@x": 2, "j.doe@x": 2}


def test_a_schedd_that_refuses_the_negotiator():
    page = Collected(Negotiator, recorded_negotiator("schedd-denies-negotiator"))
    assert page.value(f"{LAST_CYCLE}failed_submitters") == 1
    assert page.value(f"{LAST_CYCLE}considered_jobs") == 0
    assert page.findings == [{"negotiator": "daemon", "submitter": "alice@pool.test"}]
    assert not page.bad


def test_jobs_that_are_considered_and_match_nothing():
    page = Collected(Negotiator, recorded_negotiator("control-no-match"))
    names = ("idle_jobs", "considered_jobs", "rejections", "failed_submitters")
    assert [page.value(LAST_CYCLE + name) for name in names] == [3, 1, 1, 0]
    assert not page.findings


def test_a_cycle_under_way_is_not_the_last_cycle():
    ad = recorded_negotiator("control-no-match")
    del ad["LastHeardFrom"]
    under_way = {"Time": NOW, "End": NOW + 1, "Duration": 0, "Phase2CpuTime": 0.0, "NumIdleJobs": 1}
    ad.update({f"LastNegotiationCycle{field}0": value for field, value in under_way.items()})
    page = Collected(Negotiator, ad)
    assert page.value("htcondor_negotiator_cycle_start_timestamp_seconds") == NOW
    assert page.value(f"{LAST_CYCLE}end_timestamp_seconds") == ad["LastNegotiationCycleEnd1"]
    assert page.value(f"{LAST_CYCLE}idle_jobs") == 3


def test_a_long_list_of_failed_submitters_is_counted_whole():
    ad = recorded_negotiator("control-no-match")
    names = ", ".join(f"user{number}@pool.test" for number in range(2000))
    ad["LastNegotiationCycleSubmittersFailed0"] = names
    assert Collected(Negotiator, ad).value(f"{LAST_CYCLE}failed_submitters") == 2000


def test_a_negotiator_that_has_had_no_cycle_says_nothing():
    page = Collected(Negotiator, {"MyType": "Negotiator"})
    assert not page.samples
    assert not page.bad
