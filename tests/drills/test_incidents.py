"""Each incident, from the fault to the notification, and from the repair to its resolution."""

import time
from collections.abc import Callable
from typing import NamedTuple

import pytest

from lab import Pool, faults, wait_until
from lab.incidents import ThreeMachines


class Drill(NamedTuple):
    fault: Callable
    alert: str
    config: str = ""
    kind: type = Pool
    flags: tuple[str, ...] = ()
    receiver: str = "htcondor-page"
    minutes: int = 5
    muted: tuple[str, ...] = ()
    """Symptoms that must fire too, and reach nobody."""


def not_negotiated(fault, config=""):
    return Drill(fault, "HTCondorJobsNotNegotiated", config, minutes=10)


DRILLS = {
    "failing_hook": Drill(faults.failing_hook, "HTCondorHookFailing", faults.FETCH_HOOK),
    "hung_hook": Drill(faults.hung_hook, "HTCondorHookHung", faults.FETCH_HOOK),
    "hung_startd": Drill(faults.hung_startd, "HTCondorDaemonSilent"),
    "late_shadows": Drill(faults.late_shadows, "HTCondorShadowStartDelayed"),
    "no_shadows": Drill(faults.no_shadows, "HTCondorShadowSpawnFailing"),
    "many_descriptors": Drill(faults.many_descriptors, "HTCondorFileDescriptorsHigh", faults.FEW_DESCRIPTORS),
    "killed_dagman": Drill(faults.killed_dagman, "HTCondorDagmanKilled", receiver="htcondor-ticket"),
    "mute_machine_no_transfer": Drill(
        faults.mute_machine_no_transfer,
        "HTCondorCanaryFailing",
        kind=ThreeMachines,
        flags=("--collector.canary",),
    ),
    "mute_machine": Drill(faults.mute_machine, "HTCondorMachineEmptyOutput", kind=ThreeMachines),
    "black_hole": Drill(faults.black_hole, "HTCondorMachineBlackHole", kind=ThreeMachines),
    "log_storm": Drill(faults.log_storm, "HTCondorLogRotationStorm"),
    "polled_jobs": Drill(faults.polled_jobs, "HTCondorJobConnectFailing", receiver="htcondor-ticket"),
    # From 25.4 the schedd does not log that it is out of workers.
    "stuck_workers": Drill(
        faults.stuck_workers,
        "HTCondorWorkersExhausted",
        faults.TWO_WORKERS,
        receiver="htcondor-ticket",
        minutes=10,
    ),
    "collector_unreachable": not_negotiated(faults.collector_unreachable),
    "collector_denies_schedd": not_negotiated(faults.collector_denies_schedd, faults.NO_SHORTCUTS),
    "no_submitter_ad": not_negotiated(faults.no_submitter_ad),
    "no_submitter_ad_in_a_full_pool": not_negotiated(faults.no_submitter_ad_in_a_full_pool),
    "schedd_denies_negotiator": not_negotiated(faults.schedd_denies_negotiator, faults.NO_SHORTCUTS),
    "no_jobs_allowed": not_negotiated(faults.no_jobs_allowed),
    "negotiator_off": not_negotiated(faults.negotiator_off),
    "hung_negotiator": Drill(
        faults.hung_negotiator, "HTCondorDaemonSilent", muted=("HTCondorJobsNotNegotiated",)
    ),
    "hung_collector": Drill(faults.hung_collector, "HTCondorCollectorDown"),
}


@pytest.mark.parametrize("drill", DRILLS.values(), ids=DRILLS)
def test_it_reaches_someone_and_resolves(drill, make_site, report):
    site = make_site(drill.config, kind=drill.kind, flags=drill.flags)
    alertmanager = site.alertmanager
    assert alertmanager.notices == []

    began = time.time()
    with drill.fault(site.pool):
        notice = alertmanager.wait_for_notice(drill.alert, timeout=drill.minutes * 60 + 120)
        report(f"{drill.alert} after {notice.time - began:.0f} s")
        wait_until(
            lambda: {labels["alertname"] for labels, muted in alertmanager.alerts() if muted},
            lambda muted: muted >= set(drill.muted),
            what="the symptoms to be muted",
            timeout=600,
            interval=5,
        )
    repaired = time.time()
    resolved = alertmanager.wait_for_notice(drill.alert, "resolved", timeout=1200)
    report(f"resolved {resolved.time - repaired:.0f} s after the repair")

    assert notice.receiver == drill.receiver
    assert notice.labels["machine"] in notice.annotations["description"]
    assert resolved.time > repaired
    assert {each.name for each in alertmanager.notices if each.receiver == "htcondor-page"} <= {drill.alert}
    assert site.broken_rules() == {}
    assert notice.time - began <= drill.minutes * 60
