"""Machines of which HTCondor itself says that they have broken slots, or fail their health checks."""

from collections import Counter
from collections.abc import Iterator

from htcondor_exporter.formats.table import Query
from htcondor_exporter.model.findings import FindingKind, Findings, Severity
from htcondor_exporter.model.metrics import UNKNOWN, Gauge, Sample
from htcondor_exporter.model.readings import amount
from htcondor_exporter.sources.needs import Answer, Pace, PoolAds

UNFIT = Gauge(
    "htcondor_machine_unfit",
    "1 while HTCondor keeps jobs off some or all of a machine. The condition is broken (SlotBrokenReason or "
    "BrokenReasons, from HTCondor 24.2) or unhealthy (Healthy is false, from 25.10). From a slower query.",
    ("machine", "condition"),
    merge=max,
)
UNFIT_MACHINES = Gauge(
    "htcondor_unfit_machines",
    "Machines that have htcondor_machine_unfit; 0 when none has.",
    ("condition",),
    merge=max,
)

BROKEN = FindingKind(
    "machine_broken",
    Severity.WARNING,
    "A startd has taken broken slots out of service",
    "They stay out until it restarts. Mend the cause first, or they will break again.",
    lasting=True,
    headline="{machine} has taken {slots} broken slot(s) out of service",
    commands=("condor_status -startd -broken", "condor_restart -startd -peaceful -name {machine}"),
    cause="machine {machine}",
    details=("slots", "reason"),
    alert="HTCondorMachineUnfit",
)
UNHEALTHY = FindingKind(
    "machine_unhealthy",
    Severity.WARNING,
    "A machine fails its health checks, and takes no jobs",
    "It takes jobs again as soon as all of its STARTD_HEALTH_EXPRS are true.",
    lasting=True,
    headline="{machine} fails its health checks, and takes no jobs",
    commands=("condor_status -healthy",),
    cause="machine {machine}",
    alert="HTCondorMachineUnfit",
)

_OF_A_STARTD = '(MyType == "Machine" || MyType == "StartD")'
_BROKEN_PARTS = "size(BrokenReasons ?: {})"
# A broken dynamic slot is deleted, and is then listed in the ad of its startd alone.
_BROKEN = Query(
    "Any",
    ("Machine", "SlotBrokenReason", _BROKEN_PARTS),
    f"{_OF_A_STARTD} && (SlotBrokenReason =!= undefined || {_BROKEN_PARTS} > 0)",
)
# Only the collector can evaluate Healthy: a projection leaves out the site's attributes that it refers to.
_UNHEALTHY = Query("Any", ("Machine",), f"{_OF_A_STARTD} && !Healthy")
CONDITIONS = PoolAds((_BROKEN, _UNHEALTHY), Pace.SLOW)


def report_conditions(findings: Findings, answer: Answer) -> Iterator[Sample]:
    broken_ads, unhealthy_ads = answer.tables
    slots: Counter[str] = Counter()
    listed: Counter[str] = Counter()
    reasons: dict[str, str] = {}
    for row in broken_ads:
        machine = row.text("Machine") or UNKNOWN
        if row.has("SlotBrokenReason"):
            slots[machine] += row.count
            reasons[machine] = row.text("SlotBrokenReason") or ""
        listed[machine] += row.count * int(amount(row, _BROKEN_PARTS) or 0)
    broken = slots | listed
    unhealthy = sorted({row.text("Machine") or UNKNOWN for row in unhealthy_ads})

    for condition, machines in (("broken", broken), ("unhealthy", unhealthy)):
        yield UNFIT_MACHINES(len(machines), condition)
        yield from (UNFIT(1, machine, condition) for machine in machines)
    for machine, count in broken.items():
        findings.note(BROKEN, answer.time, machine=machine, slots=count, reason=reasons.get(machine))
    for machine in unhealthy:
        findings.note(UNHEALTHY, answer.time, machine=machine)
    findings.end_unseen(answer.time, BROKEN, UNHEALTHY)
