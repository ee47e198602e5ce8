"""What each kind of trouble does to a pool's series, and which alerts it must raise: those, and no others."""

from typing import NamedTuple

from lab import witnesses
from lab.symptoms import (
    NEGOTIATOR,
    busy,
    crashes,
    descriptors,
    disk,
    groups,
    holds,
    hook_fails,
    logs,
    no_cycles,
    no_requests,
    spawns,
)
from lab.timeline import FAULT, SCHEDD, during, grows, turns

CASES = {}
SLOW_CASES = {}
"""Their alerts wait for so long that they are run apart, at a coarser step."""


class Case(NamedTuple):
    apply: object
    alerts: list[tuple[str, str, str]]
    """Name, severity and machine."""
    minutes: float


def raises(*alerts, minutes=4):
    """Each alert is "Name severity machine". With none, the case must be quiet."""

    def register(apply):
        named = [tuple(f"HTCondor{alert} ".split(" ")[:3]) for alert in alerts]
        (SLOW_CASES if minutes > 30 else CASES)[apply.__name__] = Case(apply, named, minutes)
        return apply

    return register


@raises()
def just_under_every_threshold(pool):
    descriptors(pool, 690)
    disk(pool, 6e9, inodes=1100)
    busy(pool, 0.94)
    holds(pool, "transfer_input_error", alice=25, bob=24)
    hook_fails(pool, "node0", "fetch_work", turns(7, 8))
    pool.set("node0", "hook_oldest_running_seconds", 110, hook="fetch_work")
    pool.set("ap", "log_rotations_total", grows(2), log="SchedLog")
    pool.set("ap", "log_rotations_total", grows(30), log="EventLog")
    pool.set("ap", "daemon_exits_total", grows(1), daemon="schedd", cause="clean")
    pool.set("ap", "dagman_deaths_total", 4, **SCHEDD, signal="9")
    pool.set("ap", "active_workers", 7, daemon="schedd", local_name="")
    pool.set("ap", "max_workers", 8, daemon="schedd", local_name="")
    pool.set("ap", "source_up", during(FAULT, FAULT + 60, 0, 1), source="log", target="SchedLog")
    pool.set("cm", "canary_success", 1, machine="node0", mode="transfer")
    pool.set("cm", "daemon_missed_updates", 2, daemon="master", name="node1")
    pool.add_daemon("master", "node1")
    pool.of_schedd("shadow_oldest_wait_seconds", 55)
    pool.set("ap", "transfer_endpoint_failing_users", 2, **SCHEDD, endpoint="https://data")
    pool.of_schedd("looping_jobs", 0, cause="held")
    pool.of_schedd("dags_stalled", 0, reason="held_jobs")
    logs(pool, "ap", "exception", grows(5), log="ShadowLog")
    for event, rate in {
        "job_connect_failed": 10,
        "permission_denied": 2,
        "shadow_died": 0.5,
        "worker_limit": 1,
        "shadow_spawn_failed": 0.3,
    }.items():
        logs(pool, "ap", event, grows(rate))


@raises()
def short_outages(pool):
    pool.stop_exporters(["cm", "ap"], FAULT, FAULT + 60)
    blip = during(FAULT + 300, FAULT + 360, 0, 1)
    pool.change(lambda _, name, __: name.endswith(("_responding", "manager_up")), lambda _: blip)


@raises("HookFailing critical node0")
def failing_fetch_hook(pool):
    hook_fails(pool, "node0", "fetch_work", grows(3))


@raises("HookFailing critical node0")
def unusable_hook(pool):
    pool.set("node0", "hook_misconfigured", turns(0, 1), hook="prepare_job")


@raises("HookFailing critical node0")
def prepare_hook_that_holds_jobs(pool):
    hook_fails(pool, "node0", "prepare_job", grows(3, before=None))
    pool.of_schedd("held_jobs", turns(None, 3), reason="hook_prepare_job_failure")


@raises("HookFailing warning node0", "ShadowSpawnFailing warning ap", "FatalLogMessage warning ap")
def forged_lines(pool):
    hook_fails(pool, "node0", "prepare_job", grows(3))
    spawns(pool, tries=10, shadows=10)
    crashes(pool, grows(1), started=-5000)
    logs(pool, "ap", "queue_write_failed", grows(1))


@raises("HookHung critical node0")
def hung_hook(pool):
    pool.set("node0", "hook_oldest_running_seconds", turns(0, lambda time: time - FAULT), hook="job_exit")


@raises("HookHung critical node1")
def hung_hook_seen_in_slot_ads(pool):
    pool.set("cm", "hook_fetch_stalled_seconds", turns(None, 290), machine="node1")


@raises("DaemonSilent critical node0")
def hung_startd(pool):
    pool.set("node0", "daemon_responding", turns(1, 0), daemon="startd", name="node0")


@raises("DaemonSilent critical node0")
def three_missed_updates(pool):
    pool.add_daemon("master", "node0")
    pool.set("cm", "daemon_missed_updates", turns(None, 3), daemon="master", name="node0")


@raises()
def missed_updates_of_a_daemon_that_answers(pool):
    pool.set("cm", "daemon_missed_updates", turns(None, 3), daemon="startd", name="node0")


@raises("DaemonMissing critical node0")
def expired_ad(pool):
    pool.remove(lambda host, *_: host == "node0", start=0)
    pool.set("cm", "daemon_present", turns(1, 0), daemon="startd", name="node0")


@raises("DaemonMissing critical ap")
def dead_master(pool):
    pool.set("ap", "master_up", turns(1, 0))


@raises()
def clean_shutdown(pool):
    pool.set("node0", "master_up", turns(1, 0))
    pool.set("node0", "daemon_responding", turns(1, 0), daemon="startd", name="node0")
    pool.set("node0", "source_up", turns(1, 0), source="startd", target="node0")
    pool.remove(lambda host, _, labels: host == "cm" and labels.get("name") == "node0", FAULT + 60)
    left = turns(None, FAULT + 60, FAULT + 60)
    for daemon in ("startd", "master"):
        pool.set(
            "cm", "daemon_shutdown_timestamp_seconds", left, daemon=daemon, name="node0", machine="node0"
        )


@raises("DowntimeOverrun critical ap")
def schedd_shut_down_for_too_long(pool):
    pool.remove(lambda _, name, labels: name.endswith("present") and labels["name"] == "ap", start=0)
    pool.change(lambda _, name, labels: name.endswith("responding") and labels["name"] == "ap", lambda _: 0)
    pool.set("cm", "daemon_shutdown_timestamp_seconds", FAULT - 900, daemon="schedd", name="ap", machine="ap")


@raises("DaemonMissing critical node0")
def killed_master_whose_startd_left_in_order(pool):
    pool.set("node0", "master_up", turns(1, 0))
    witnesses.withdraws(pool, "node0", daemons=["startd"])


@raises("HostUnreachable critical ap")
def access_point_unplugged(pool):
    witnesses.in_detail(pool)
    witnesses.unplugged(pool, "ap")


@raises("DaemonNotInPool critical node0", minutes=2.5)
def restarted_without_its_token(pool):
    witnesses.in_detail(pool)
    witnesses.locked_out(pool, "node0")


@raises("CollectorDown critical cm")
def central_manager_unplugged(pool):
    witnesses.in_detail(pool)
    witnesses.central_manager_lost(pool)


@raises("CollectorDown critical cm")
def hung_child_collector(pool):
    pool.set("cm", "daemon_info", 1, daemon="collector", name="child@cm", machine="cm")
    pool.set(
        "cm", "source_up", turns(1, turns(0, None, FAULT + 210)), source="child_collector", target="child@cm"
    )


@raises("PoolCapacityLost critical", minutes=12)
def most_cores_shut_down(pool):
    pool.set("cm", "pool_known_cpus", 8, standing="present")
    pool.set("cm", "pool_known_cpus", 16, standing="shut_down")


@raises()
def most_cores_asleep(pool):
    pool.set("cm", "pool_known_cpus", 8, standing="present")
    pool.set("cm", "pool_known_cpus", 16, standing="hibernating")
    pool.set("cm", "daemon_hibernating", 1, daemon="startd", name="old")
    pool.set("cm", "daemon_shutdown_timestamp_seconds", -20_000, daemon="startd", name="old", machine="old")


@raises("DowntimeOverrun warning old")
def execute_point_off_for_hours(pool):
    pool.set("cm", "daemon_shutdown_timestamp_seconds", -20_000, daemon="startd", name="old", machine="old")


@raises()
def renamed_schedd(pool):
    pool.set("cm", "daemon_shutdown_timestamp_seconds", -20_000, daemon="schedd", name="old@ap", machine="ap")


@raises("DaemonCrashed critical ap", minutes=2)
def first_crash(pool):
    crashes(pool, turns(None, 1), started=turns(-5000, FAULT))


@raises("DaemonCrashed critical ap", "DaemonCrashLooping critical ap")
def crash_loop(pool):
    crashes(pool, grows(1), started=turns(-5000, None))


@raises("CollectorDown critical cm")
def dead_collector(pool):
    pool.set("cm", "central_manager_up", turns(1, 0), address="cm:9618")
    pool.set("cm", "source_up", turns(1, 0), source="pool", target="")
    pool.remove(lambda _, name, __: name.endswith(("_present", "_machines", "_slot_cpus")))


@raises("CollectorDown critical spare")
def one_of_two_collectors(pool):
    pool.set("cm", "central_manager_up", turns(1, 0), address="spare:9618")


@raises("NegotiatorStalled critical cm", minutes=8.5)
def negotiator_answers_but_runs_no_cycle(pool):
    pool.of_schedd("jobs_needing_match", 0)
    pool.change(lambda _, name, __: name.startswith("htcondor_negotiator_"), lambda was: turns(was, FAULT))


@raises("NegotiatorStalled critical cm", "JobsNotNegotiated critical ap", minutes=8.5)
def negotiator_off(pool):
    no_requests(pool)
    no_cycles(pool)
    pool.remove(lambda _, __, labels: labels.get("daemon") == "negotiator")
    negotiator = {"daemon": "negotiator", "name": "cm", "machine": "cm"}
    pool.set("cm", "daemon_shutdown_timestamp_seconds", turns(None, FAULT), **negotiator)


@raises("JobsNotNegotiated critical ap", minutes=8.5)
def overlooked_beside_free_slots(pool):
    no_requests(pool)


@raises()
def full_pool(pool):
    no_requests(pool)
    pool.change(lambda _, name, __: name.endswith("slot_cpus"), lambda _: 0)


@raises("JobsNotNegotiated critical ap", minutes=8.5)
def unlisted_schedd_in_a_full_pool(pool):
    full_pool(pool)
    pool.remove(lambda _, name, labels: name.endswith("present") and labels["name"] == "ap")


@raises("JobsNotNegotiated critical ap", minutes=8.5)
def unlisted_submitters_in_a_full_pool(pool):
    full_pool(pool)
    pool.of_schedd("idle_jobs", turns(0, 5), reason="not_negotiated")


@raises()
def long_queue_last_read_just_after_a_submission(pool):
    unlisted_submitters_in_a_full_pool(pool)
    age = turns(0, lambda time: time - FAULT)
    pool.set("ap", "exporter_answer_age_seconds", age, source="idle", target="ap", query="idle")


@raises()
def group_at_its_quota(pool):
    no_requests(pool)
    groups(pool, usage=10)


@raises("JobsNotNegotiated warning ap", minutes=9)
def group_below_its_quota(pool):
    no_requests(pool)
    groups(pool, usage=4)


@raises()
def user_at_a_ceiling(pool):
    no_requests(pool)
    for metric in ("submitter_usage", "submitter_ceiling"):
        pool.set("cm", metric, 2, **NEGOTIATOR, submitter="alice", user="alice", group="<none>")


@raises("JobsNotNegotiated warning ap", minutes=9)
def ceiling_below_the_smallest_slot(pool):
    user_at_a_ceiling(pool)
    pool.change(lambda _, name, __: name.endswith("submitter_usage"), lambda _: 0)


@raises()
def long_cycle(pool):
    no_requests(pool)
    pool.change(lambda _, name, __: "cycle_start" in name, lambda was: turns(was, FAULT))
    pool.change(lambda _, name, __: "cycle_end" in name, lambda was: turns(was, FAULT - 60))


def _silent_negotiator(pool):
    no_requests(pool)
    no_cycles(pool)
    pool.set("cm", "daemon_responding", turns(1, 0), daemon="negotiator", name="cm")


def _cycle_runs(pool, quiet):
    pool.set("cm", "negotiator_running_cycle_seconds", turns(0, lambda time: time - FAULT), **NEGOTIATOR)
    pool.set("cm", "negotiator_running_cycle_quiet_seconds", turns(0, quiet), **NEGOTIATOR)


@raises()
def long_cycle_with_no_answer(pool):
    _silent_negotiator(pool)
    _cycle_runs(pool, quiet=10)


@raises()
def long_cycles_seen_from_afar(pool):
    pool.set("cm", "negotiator_last_cycle_duration_seconds", 400, **NEGOTIATOR)
    _silent_negotiator(pool)


@raises(
    "DaemonSilent critical cm", "NegotiatorStalled critical cm", "JobsNotNegotiated critical ap", minutes=13
)
def cycle_that_hangs(pool):
    _silent_negotiator(pool)
    _cycle_runs(pool, quiet=lambda time: time - FAULT)


@raises("NegotiatorStalled critical cm2", minutes=8.5)
def one_of_two_negotiators_is_stuck(pool):
    pool.add_daemon("negotiator", "cm2", asked_by=["cm"])
    for edge in ("cycle_start", "last_cycle_end"):
        stops = turns(lambda time: time // 60 * 60, FAULT)
        pool.set("cm", f"negotiator_{edge}_timestamp_seconds", stops, negotiator="cm2")


@raises()
def standby_negotiator(pool):
    pool.set("cm", "daemon_shutdown_timestamp_seconds", 0, daemon="negotiator", name="cm2", machine="cm2")


@raises()
def compute_entry_point(pool):
    no_requests(pool)
    pool.remove(lambda host, *_: host.startswith("node"), start=0)
    pool.remove(lambda _, __, labels: labels.get("daemon") in ("negotiator", "startd"), start=0)
    pool.remove(lambda _, name, __: name.startswith("htcondor_negotiator_"), start=0)


@raises()
def user_at_a_ceiling_in_another_accounting_domain(pool):
    no_requests(pool)
    for metric in ("submitter_usage", "submitter_ceiling"):
        pool.set("cm", metric, 2, **NEGOTIATOR, submitter="alice@site", user="alice@site", group="<none>")


@raises("JobsNotNegotiated warning ap", minutes=9)
def schedd_that_offers_nothing(pool):
    no_requests(pool)
    pool.of_schedd("schedd_negotiations_total", lambda time: time // 30)


@raises()
def user_at_the_schedds_limit(pool):
    schedd_that_offers_nothing(pool)
    pool.of_schedd("submitter_jobs", 20, submitter="alice", status="running")


@raises("MatchmakingCurbed warning ap", minutes=9.5)
def schedd_that_curbs_itself(pool):
    schedd_that_offers_nothing(pool)
    pool.of_schedd("schedd_matchmaking_curbed", turns(0, 1))


@raises()
def no_job_needs_a_match(pool):
    no_requests(pool)
    pool.of_schedd("jobs_needing_match", 0)


@raises("JobsNotNegotiated warning ap", minutes=9)
def at_max_jobs_running(pool):
    no_requests(pool)
    pool.of_schedd("schedd_max_shadows", 20)


@raises("ShadowStartDelayed critical ap")
def late_shadow(pool):
    pool.of_schedd("shadow_oldest_wait_seconds", turns(0, lambda time: time - FAULT))


@raises("ShadowStartDelayed critical ap")
def late_shadow_seen_from_the_pool_scope(pool):
    late_shadow(pool)
    pool.remove(lambda host, *_: host == "ap", start=0)


@raises()
def the_exporter_on_the_host_is_believed(pool):
    pool.set("ap", "shadow_oldest_wait_seconds", 0, **SCHEDD)
    pool.set("cm", "shadow_oldest_wait_seconds", 500, **SCHEDD)
    pool.set("cm", "daemon_responding", 0, daemon="schedd", name="ap")


@raises("ShadowSpawnFailing critical ap")
def no_shadow_starts(pool):
    spawns(pool, tries=100, shadows=0)


@raises("ShadowExceptions warning ap")
def shadow_exceptions(pool):
    logs(pool, "ap", "shadow_died", grows(20, before=None))


@raises("FileDescriptorsHigh critical ap")
def many_descriptors(pool):
    descriptors(pool, 720)


@raises("DiskFilling critical ap")
def full_disk(pool):
    disk(pool, 4e9)


@raises("DiskFilling critical ap")
def no_inodes(pool):
    disk(pool, 50e9, inodes=turns(1e6, 10))


@raises("DiskFilling critical ap", minutes=6)
def disk_that_fills_fast(pool):
    disk(pool, turns(24e9, lambda time: 24e9 - (time - FAULT) * 15e6))


@raises("ScheddSaturated critical ap", minutes=11)
def saturated_schedd(pool):
    busy(pool, 0.99)


@raises("HoldStorm critical ap")
def hold_storm(pool):
    holds(pool, "transfer_input_error", alice=40, bob=40)


@raises("HoldStorm warning ap")
def hold_storm_of_one_user(pool):
    holds(pool, "transfer_input_error", alice=5000, bob=3)


@raises()
def holds_that_users_ask_for(pool):
    holds(pool, "user_request", alice=5000, bob=5000)


@raises("DagmanKilled warning ap", minutes=1.5)
def killed_dagman(pool):
    pool.set("ap", "dagman_deaths_total", turns(None, 1), **SCHEDD, signal="7")


@raises("DagStalled warning ap", "JobsLooping warning ap", minutes=6.5)
def stuck_work(pool):
    pool.of_schedd("dags_stalled", turns(0, 1), reason="held_jobs")
    pool.of_schedd("looping_jobs", turns(0, 4), cause="held")


@raises("TransferEndpointFailing warning ap", minutes=6.5)
def server_that_fails_transfers(pool):
    pool.set("ap", "transfer_endpoint_failing_users", turns(None, 3), **SCHEDD, endpoint="https://data")


@raises("JobsUnrunnable warning ap", minutes=62)
def unrunnable_jobs(pool):
    """Only the central manager's exporter knows the reasons. Bob's jobs have hope, or are soon mended."""
    for user, reason, jobs in (
        ("alice", "no_machine_cpus", turns(None, 3)),
        ("alice", "no_machine_matches", turns(None, 4)),
        ("alice", "machines_busy", 50),
        ("bob", "no_machine_gpus", during(FAULT, FAULT + 3000, 1, None)),
        *(("bob", each, 9) for each in ("machines_busy", "machines_refuse", "elsewhere", "unknown")),
    ):
        pool.set("cm", "user_idle_jobs", jobs, **SCHEDD, user=user, reason=reason)


@raises("LogRotationStorm critical ap", "JobConnectFailing warning ap")
def log_storm(pool):
    pool.set("ap", "log_rotations_total", grows(30), log="SchedLog")
    logs(pool, "ap", "job_connect_failed", grows(90))


@raises("WorkersExhausted warning ap", "AuthenticationFailing warning ap", minutes=5)
def overrun_schedd(pool):
    pool.set("ap", "active_workers", turns(0, 8), daemon="schedd", local_name="")
    pool.set("ap", "max_workers", 8, daemon="schedd", local_name="")
    logs(pool, "ap", "permission_denied", grows(60))


@raises(
    "CanaryFailing critical node0", "MachineBlackHole critical node1", "MachineEmptyOutput critical node2"
)
def bad_machines(pool):
    pool.set("cm", "canary_success", turns(1, 0), machine="node0", mode="shared_fs")
    for machine, symptom in (("node1", "failing"), ("node2", "empty_output")):
        pool.set("ap", "machine_suspect_runs", turns(None, 9), **SCHEDD, machine=machine, symptom=symptom)


@raises("MachineBlackHole critical node1")
def machine_that_cannot_start_jobs(pool):
    pool.set("ap", "machine_suspect_runs", turns(None, 9), **SCHEDD, machine="node1", symptom="interrupted")


@raises("MachineUnfit warning node1", minutes=12)
def unhealthy_machine(pool):
    pool.set("cm", "machine_unfit", turns(None, 1), machine="node1", condition="unhealthy")


@raises("ExporterDown critical ap", minutes=4.5)
def exporter_down(pool):
    pool.stop_exporters(["ap"])


@raises("ExporterDown critical cm", "PoolUnwatched critical", minutes=6)
def exporter_of_the_pool_down(pool):
    pool.stop_exporters(["cm"])


@raises("ExporterBlind critical ap", minutes=8)
def unreadable_log(pool):
    pool.set("ap", "source_up", turns(1, 0), source="log", target="SchedLog")


@raises()
def schedd_behind_ccb_and_a_firewall(pool):
    far = {"source": "schedd", "target": "far"}
    pool.add_daemon("schedd", "far")
    pool.set("cm", "source_up", 0, **far)
    pool.set("cm", "exporter_answer_missing", 1, **far, query="schedd", reason="behind_ccb")


@raises("ExporterBlind critical cm", minutes=11)
def source_that_fails_every_third_poll(pool):
    pool.set("cm", "source_up", lambda time: int(time // 30 % 3 != 1), source="schedd", target="ap")


@raises("ExporterBlind critical cm", minutes=7)
def answers_too_old_although_no_poll_fails(pool):
    query = {"source": "schedd", "target": "ap", "query": "jobs.queue"}
    pool.set("cm", "exporter_answer_age_seconds", turns(30, lambda time: time - FAULT + 150), **query)
    pool.set("cm", "exporter_answer_age_limit_seconds", 180, **query)


@raises("TargetLabelCollides warning", minutes=1)
def target_label_named_like_one_of_ours(pool):
    pool.target_labels["state"] = "production"


def _rule_group_counts(pool, counter):
    pool.set_of_prometheus(counter, grows(2), rule_group="/etc/prometheus/daemons.yml;htcondor-daemons")


@raises("RuleFailing critical", minutes=4.5)
def rule_that_fails(pool):
    _rule_group_counts(pool, "rule_evaluation_failures_total")


@raises("RulesSlow warning", minutes=6.5)
def rules_that_miss_their_turn(pool):
    _rule_group_counts(pool, "rule_group_iterations_missed_total")
