"""Every total of a large pool equals the generator's, with and without caps."""

from collections import Counter

import pytest

from lab import NEWEST, load_jobs, load_slots
from lab.load import group_of

MIB = 2**20
OWN_CPUS, OWN_MIB = 8, 8192
COLLECTORS = (
    "--collector.disable-defaults",
    "--collector.slots",
    "--collector.jobs",
    "--collector.efficiency",
)


@pytest.fixture(scope="module")
def pool(make_module_pool, version):
    return make_module_pool(
        version,
        """
        CLASSAD_LIFETIME = 86400
        DAEMON_LIST = MASTER COLLECTOR SCHEDD STARTD
        # Or the schedd would count its whole queue again after every submission.
        SCHEDD_MIN_INTERVAL = 300
        """,
    )


@pytest.fixture(scope="module")
def truth(pool, version):
    slots, jobs = (20_000, 50_000) if version == NEWEST else (1000, 2000)
    totals = load_slots(pool, slots) | load_jobs(pool, jobs)
    return {name: Counter(counts) for name, counts in totals.items()}


def by_state(page, metric, unit=1):
    totals = Counter()
    for each in page.series(metric):
        totals[f"{each.labels['state'].title()}/{each.labels['activity'].title()}"] += each.value / unit
    return +totals


def test_every_total_equals_the_generators(pool, truth, make_exporter):
    page = make_exporter(pool, *COLLECTORS, start=False).once()
    assert not page.series("htcondor_exporter_bad_values_total")

    # The pool's own startd adds one idle partitionable slot.
    types = truth["slots_by_type"] + Counter(Partitionable=1)
    assert +Counter(page.by("htcondor_slots", "slot_type")) == {name.lower(): n for name, n in types.items()}
    for metric, unit, name, own in (
        ("htcondor_slots", 1, "slots_by_state", 1),
        ("htcondor_slot_cpus", 1, "cpus_by_state", OWN_CPUS),
        ("htcondor_slot_memory_bytes", MIB, "memory_mib_by_state", OWN_MIB),
    ):
        assert by_state(page, metric, unit) == truth[name] + Counter({"Unclaimed/Idle": own})
    assert +Counter(page.by("htcondor_machines", "state")) == {"busy": types["Partitionable"] - 1, "idle": 1}
    assert page.sum("htcondor_startds") == types["Partitionable"]
    assert page.by("htcondor_user_slot_cpus", "user") == truth["cpus_by_user"]
    groups = Counter()
    for user, cpus in truth["cpus_by_user"].items():
        groups[group_of(user.partition("@")[0])] += cpus
    assert page.by("htcondor_group_slot_cpus", "group") == groups

    running = 'Activity != "Idle" && State == "Claimed" && TotalJobRunTime >= 10'
    listed = pool.run("condor_status", "-constraint", running, "-af", "Cpus", "CpusUsage").stdout.split()
    assert page.sum("htcondor_group_cpus_allocated") == sum(map(int, listed[::2]))
    assert page.sum("htcondor_group_cpus_used") == pytest.approx(sum(map(float, listed[1::2])))

    assert +Counter(page.by("htcondor_jobs", "status")) == truth["jobs_by_status"]
    assert page.by("htcondor_jobs_by_age", "status") == truth["jobs_by_status"]
    assert +Counter(page.by("htcondor_requested_cpus", "status")) == truth["request_cpus_by_status"]
    assert page.value("htcondor_held_jobs", reason="submitted_on_hold") == truth["jobs_by_status"]["held"]
    for status in ("idle", "held"):
        jobs = truth[f"{status}_jobs_by_accounting_user"]
        expected = {f"{group_of(user)}.{user}@pool.test": count for user, count in jobs.items()}
        assert page.by("htcondor_submitter_jobs", "submitter", status=status) == expected


def test_caps_keep_the_largest_and_the_totals(pool, truth, make_exporter):
    caps = "limit: {user: 10, group: 3, submitter: 5}"
    page = make_exporter(pool, *COLLECTORS, config=caps, start=False).once()

    users = page.by("htcondor_user_slot_cpus", "user")
    assert sum(users.values()) == truth["cpus_by_user"].total()
    del users["__other__"]
    assert sorted(users.values()) == sorted(truth["cpus_by_user"].values())[-10:]
    groups = page.by("htcondor_group_slot_cpus", "group")
    assert (len(groups), sum(groups.values())) == (4, truth["cpus_by_user"].total())
    assert len(page.by("htcondor_submitter_jobs", "submitter")) == 6
    assert page.by("htcondor_submitter_jobs", "status") == truth["jobs_by_status"]
    assert page.value("htcondor_exporter_folded_values", label="user") == len(truth["cpus_by_user"]) - 10
