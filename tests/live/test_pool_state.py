"""Slots, GPUs, groups and cycles of a real pool, against what was configured and submitted."""

import re

import pytest

from lab import Page, promtool

MIB = 2**20
ALICE, BOB = "alice@pool.test", "bob@pool.test"

CONFIG = """
    NUM_CPUS = 12
    MEMORY = 12288
    MACHINE_RESOURCE_INVENTORY_GPUs = $(LOCAL_DIR)/bin/gpus
    SLOT_TYPE_1 = cpus=8, memory=8192, gpus=3, disk=40%
    SLOT_TYPE_1_PARTITIONABLE = true
    NUM_SLOTS_TYPE_1 = 1
    SLOT_TYPE_2 = cpus=2, memory=2048, gpus=0, disk=10%
    SLOT_TYPE_2_PARTITIONABLE = false
    NUM_SLOTS_TYPE_2 = 2
    SLOT_TYPE_3 = cpus=12, memory=12288, gpus=3, disk=20%
    SLOT_TYPE_3_PARTITIONABLE = true
    SLOT_TYPE_3_BACKFILL = true
    NUM_SLOTS_TYPE_3 = 1
    GROUP_NAMES = Physics, Physics.cms, chem
    GROUP_QUOTA_Physics = 10
    GROUP_QUOTA_Physics.cms = 6
    GROUP_QUOTA_chem = 3
    GROUP_ACCEPT_SURPLUS = true
    GROUP_ACCEPT_SURPLUS_chem = false
    NEGOTIATOR_INTERVAL = 2
    NEGOTIATOR_UPDATE_INTERVAL = 2
    SCHEDD_INTERVAL = 2
    UPDATE_INTERVAL = 2
    STARTER_UPDATE_INTERVAL = 2
    STARTER_INITIAL_UPDATE_INTERVAL = 2
"""
GPUS = """
    echo 'DetectedGPUs="GPU-aa, GPU-bb, GPU-cc"'
    echo 'GPU_aa=[ id="GPU-aa"; DeviceName="NVIDIA A100"; ]'
    echo 'GPU_bb=[ id="GPU-bb"; DeviceName="NVIDIA A100"; ]'
    echo 'GPU_cc=[ id="GPU-cc"; DeviceName="Tesla T4"; ]'
"""
SLEEP = {"executable": "/bin/sleep", "arguments": 3000}
OURS = ("slots", "jobs", "efficiency", "accounting", "negotiator")
ONLY_OURS = ("--collector.disable-defaults", *(f"--collector.{name}" for name in OURS))


def on_slot(slot_id, **commands):
    return SLEEP | {"requirements": f"TARGET.SlotID == {slot_id}"} | commands


@pytest.fixture(scope="module")
def pool(make_module_pool, version):
    pool = make_module_pool(version, CONFIG, scripts={"gpus": GPUS})
    carol = {"accounting_group": "physics.cms", "accounting_group_user": "carol"}
    tesla = {"request_gpus": 1, "require_gpus": 'DeviceName == "Tesla T4"'}
    pool.submit(on_slot(1, request_memory=7168, **carol, **tesla))
    pool.submit(on_slot(1, request_cpus=2, request_memory=512, accounting_group="Physics"))
    pool.submit(on_slot(1, request_memory=256, accounting_group="chem"), 2, user="bob")
    pool.submit(on_slot(2), user="bob")
    pool.wait_for(lambda: len(pool.jobs("JobStatus == 2")) == 5, what="the primary jobs to run")
    pool.submit(on_slot(4, request_cpus=3, request_memory=128), user="bob")
    pool.submit(SLEEP | {"requirements": "TARGET.HasUnicorn"}, 4)
    return pool


@pytest.fixture(scope="module")
def exporter(make_module_exporter, pool):
    return make_module_exporter(pool, *ONLY_OURS, "--collector.efficiency.least-run-seconds=1")


@pytest.fixture(scope="module")
def page(exporter):
    def progress(page):
        return [
            page.sum("htcondor_slots", activity="busy"),
            page.sum("htcondor_backfill_slots", activity="busy"),
            page.sum("htcondor_slot_cpus"),
            page.sum("htcondor_jobs", status="running"),
            page.sum("htcondor_group_usage"),
            page.sum("htcondor_submitter_usage"),
        ]

    return exporter.wait_for(
        progress, lambda found: found == [5, 1, 12, 6, 10, 10], what="six jobs to run and be charged"
    )


def test_each_kind_of_slot_counts_once_and_sums_to_the_hardware(page):
    assert page.by("htcondor_slots", "slot_type") == {"partitionable": 1, "dynamic": 4, "static": 2}
    assert page.by("htcondor_slot_cpus", "slot_type") == {"partitionable": 3, "dynamic": 5, "static": 4}
    assert page.by("htcondor_slot_cpus", "state") == {"claimed": 7, "unclaimed": 5}
    assert page.sum("htcondor_slot_memory_bytes") == 12288 * MIB
    assert page.by("htcondor_slot_gpus", "state") == {"claimed": 1, "unclaimed": 2}


def test_backfill_slots_stand_apart(page):
    assert page.by("htcondor_backfill_slots", "slot_type") == {"partitionable": 1, "dynamic": 1}
    assert page.sum("htcondor_backfill_slot_cpus", state="claimed") == 3
    assert page.by("htcondor_user_backfill_slot_cpus", "user") == {BOB: 3}


def test_gpus_by_model(page):
    assert page.by("htcondor_gpus", "model", state="claimed") == {"Tesla T4": 1}
    assert page.by("htcondor_gpus", "model", state="unclaimed") == {"NVIDIA A100": 2}


def test_what_is_left_without_memory_is_stranded(page):
    assert page.value("htcondor_stranded_cpus") == 3
    assert page.value("htcondor_stranded_gpus") == 2
    assert page.value("htcondor_stranded_memory_bytes") == 0


def test_the_machine_and_its_version(page, pool):
    assert page.by("htcondor_machines", "state") == {
        "busy": 1,
        "idle": 0,
        "draining": 0,
        "owner": 0,
        "offline": 0,
    }
    assert page.by("htcondor_startds", "version") == {pool.run("condor_version").stdout.split()[1]: 1}


def test_users_groups_and_submitters_have_the_same_names_everywhere(page):
    assert page.by("htcondor_user_slot_cpus", "user") == {ALICE: 3, BOB: 4}
    assert page.by("htcondor_user_jobs", "user", status="running") == {ALICE: 2, BOB: 4}
    assert page.by("htcondor_user_requested_gpus", "user") == {ALICE: 1}
    assert page.by("htcondor_group_slot_cpus", "group") == {
        "Physics.cms": 1,
        "Physics": 2,
        "chem": 2,
        "<none>": 2,
    }
    assert page.by("htcondor_group_usage", "group") == {
        "Physics.cms": 1,
        "Physics": 2,
        "chem": 2,
        "<none>": 5,
    }
    assert page.by("htcondor_submitter_usage", "user") == {"carol@pool.test": 1, ALICE: 2, BOB: 7}
    running = page.by("htcondor_submitter_jobs", "submitter", status="running")
    charged = {name for name, usage in page.by("htcondor_submitter_usage", "submitter").items() if usage}
    assert running.keys() == charged


def test_quotas_are_those_configured(page):
    quotas = page.by("htcondor_group_subtree_quota", "group")
    assert (quotas["Physics"], quotas["Physics.cms"], quotas["chem"]) == (10, 6, 3)
    assert page.value("htcondor_group_quota", group="chem") == 3
    assert page.value("htcondor_group_info", group="Physics.cms", parent="Physics", surplus="accept") == 1
    assert page.value("htcondor_group_info", group="chem", parent="<none>", surplus="none") == 1


def test_priorities_and_ceilings_agree_with_condor_userprio(page, pool, exporter):
    assert not page.series("htcondor_submitter_ceiling")
    pool.run("condor_userprio", "-setfactor", BOB, 20_000)
    pool.run("condor_userprio", "-setceiling", BOB, 40)
    page = exporter.wait_for_value("htcondor_submitter_ceiling", 40, submitter=BOB)
    assert page.value("htcondor_submitter_priority_factor", submitter=BOB) == pytest.approx(20_000)

    report = pool.run("condor_userprio", "-negotiator", "-af", "Name", "Priority", "WeightedResourcesUsed")
    accounts = [line.split() for line in report.stdout.splitlines()]
    active = [account for account in accounts if "@" in account[0] and float(account[2])]
    assert len(active) == 4
    for name, priority, usage in active:
        assert page.value("htcondor_submitter_usage", submitter=name) == float(usage)
        found = page.value("htcondor_submitter_priority", submitter=name)
        assert found == pytest.approx(float(priority), rel=0.02)


def test_the_last_cycle_considers_and_rejects_the_jobs_that_match_nothing(page, exporter):
    def cycle(page):
        names = ("matches", "failed_submitters", "idle_jobs", "submitters", "slots")
        return [page.value(f"htcondor_negotiator_last_cycle_{name}") for name in names]

    page = exporter.wait_for(cycle, lambda values: values == [0, 0, 4, 1, 9])
    assert page.value("htcondor_negotiator_last_cycle_rejections") >= 1
    assert page.value("htcondor_negotiator_last_cycle_considered_jobs") >= 1
    end = "htcondor_negotiator_last_cycle_end_timestamp_seconds"
    exporter.wait_for_value(end, lambda later: later > page.value(end))


def test_sleeping_jobs_use_little_of_what_they_were_given(page, exporter):
    given = {"Physics.cms": 7168, "Physics": 512, "chem": 512, "<none>": 2048 + 128}
    page = exporter.wait_for(
        lambda page: page.by("htcondor_group_memory_allocated_bytes", "group"),
        lambda found: found == {group: mib * MIB for group, mib in given.items()},
    )
    assert page.by("htcondor_group_cpus_allocated", "group") == page.by("htcondor_group_usage", "group")
    assert page.sum("htcondor_group_cpus_used") < 0.5
    assert MIB / 4 < page.value("htcondor_group_memory_used_bytes", group="Physics") < 32 * MIB


def test_a_healthy_pool_has_no_bad_value_and_a_clean_page(page):
    assert page.by("htcondor_scrape_collector_success", "collector") == dict.fromkeys(OURS, 1)
    assert page.by("htcondor_exporter_bad_values_total", "attribute") == {}
    checked = promtool("check", "metrics", stdin=page.text)
    assert checked.stdout + checked.stderr == ""


def test_saved_ads_give_the_same_metrics(page, pool, exporter, folder):
    (folder / "pool.txt").write_text(pool.run("condor_status", "-any", "-long").stdout)
    (folder / "queue.txt").write_text(pool.run("condor_q", "-allusers", "-long").stdout)
    replayed = Page(exporter.run("replay", folder, "--format=metrics", *ONLY_OURS, check=True).stdout)

    steady = re.compile(
        r"htcondor_(\w*slots|\w*slot_\w+|gpus|stranded_\w+|machines|startds|\w*jobs|\w*requested_[cg]pus"
        r"|\w*needing_match|jobs_by_age|user_oldest\w+|\w+_usage|group_(info|\w*quota)|submitter_priority_factor)"
    )

    def steady_samples(page):
        return {
            (each.name, *sorted(each.labels.items())): each.value
            for each in page.samples
            if steady.fullmatch(each.name) and "negotiator_last" not in each.name
        }

    assert len(steady_samples(replayed)) > 100
    assert steady_samples(replayed) == steady_samples(exporter.scrape())
    assert replayed.value("htcondor_negotiator_last_cycle_slots") == 9


TWO_OF_EACH = """
    NEGOTIATOR_NAME = first
    NEGOTIATOR_SLOT_CONSTRAINT = !regexp("@second@", Name)
    NEGOTIATOR_INTERVAL = 2
    NEGOTIATOR2 = $(NEGOTIATOR)
    NEGOTIATOR2_ARGS = -local-name NEGOTIATOR2
    NEGOTIATOR2.NEGOTIATOR_SLOT_CONSTRAINT = regexp("@second@", Name)
    NEGOTIATOR2.NEGOTIATOR_LOG = $(LOG)/NegotiatorLog.second
    NEGOTIATOR2.SPOOL = $(LOCAL_DIR)/second
    STARTD2 = $(STARTD)
    STARTD2_ARGS = -local-name STARTD2
    STARTD2.STARTD_NAME = second
    STARTD2.STARTD_LOG = $(LOG)/StartLog.second
    STARTD2.STARTD_ADDRESS_FILE = $(LOG)/.second_address
    STARTD2.EXECUTE = $(LOCAL_DIR)/second_execute
    DAEMON_LIST = $(DAEMON_LIST) NEGOTIATOR2 STARTD2
    DC_DAEMON_LIST = +NEGOTIATOR2 STARTD2
    MaxJobRetirementTime = 3000
    SCHEDD_INTERVAL = 2
    UPDATE_INTERVAL = 2
"""


def test_two_startds_and_two_negotiators_on_one_machine(make_pool, make_exporter):
    pool = make_pool(config=TWO_OF_EACH, start=False)
    pool.daemon_folder("second", "second_execute")
    pool.start()
    exporter = make_exporter(pool, *ONLY_OURS)
    page = exporter.wait_for(lambda page: page.sum("htcondor_startds") == 2)
    assert (page.sum("htcondor_machines"), page.value("htcondor_machines", state="idle")) == (1, 1)
    assert page.sum("htcondor_slot_cpus") == 16

    second = 'regexp("@second@", TARGET.Name)'
    pool.submit(SLEEP | {"requirements": f"!{second}", "request_cpus": 3, "accounting_group": "unlisted"})
    pool.submit(SLEEP | {"requirements": second, "request_cpus": 8, "request_memory": 1024})

    def usage(page):
        by_negotiator = page.by("htcondor_group_usage", "negotiator")
        return {name.partition("@")[0]: cpus for name, cpus in by_negotiator.items()}

    exporter.wait_for(usage, lambda found: found == {"first": 3, "NEGOTIATOR2": 8})
    exporter.wait_for(lambda page: len(page.series("htcondor_negotiator_last_cycle_matches")) == 2)
    exporter.wait_for_value("htcondor_stranded_memory_bytes", 7168 * MIB)
    page = exporter.wait_for(lambda page: page.sum("htcondor_user_slot_cpus") == 11)
    assert page.by("htcondor_group_slot_cpus", "group") == {"unlisted": 3, "<none>": 8}
    assert page.value("htcondor_machines", state="busy") == 1

    (name,) = pool.run("condor_status", "-af", "Name", "-constraint", "Cpus == 0").stdout.split()
    pool.run("condor_drain", "-graceful", name)
    page = exporter.wait_for_value("htcondor_machines", 1, state="draining")
    assert page.sum("htcondor_machines") == 1
    exporter.wait_for_value("htcondor_slot_cpus", 8, state="claimed", activity="retiring")
