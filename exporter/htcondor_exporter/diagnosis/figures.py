"""The few numbers at the top of the status page. One that would be only a part of the truth is left out."""

from collections.abc import Collection, Iterator

from htcondor_exporter.collectors import slots
from htcondor_exporter.collectors.daemons import presence
from htcondor_exporter.collectors.jobs import collector as jobs
from htcondor_exporter.diagnosis.conditions import CurrentMetrics
from htcondor_exporter.diagnosis.status import Figure, Health, Part
from htcondor_exporter.formats.codes import HELD, IDLE, JOB_STATUSES, RUNNING


def figures(metrics: CurrentMetrics, collectors: Collection[Part]) -> Iterator[Figure]:
    complete = {part.name for part in collectors if part.state is Health.OK}
    if jobs.Jobs.name in complete and (by_status := metrics[jobs.JOBS]):
        schedds = len({schedd for schedd, _ in by_status})
        for wanted in (JOB_STATUSES[code] for code in (RUNNING, IDLE, HELD)):
            count = sum(value for (_, status), value in by_status.items() if status == wanted)
            yield Figure(f"Jobs {wanted}", int(count), f"in {schedds:,} queue{'s' * (schedds > 1)}")
    is_refilling = any(metrics[presence.INCOMPLETE].values())
    if slots.Slots.name in complete and not is_refilling and (cpus := metrics[slots.PRIMARY.cpus]):
        claimed = sum(value for (_, state, _), value in cpus.items() if state in slots.CLAIMED_STATES)
        online = sum(value for (_, state, _), value in cpus.items() if state != "offline")
        yield Figure("Cores claimed", int(claimed), f"of {online:,.0f}")
        machines = {state: int(value) for (state,), value in metrics[slots.MACHINES].items()}
        machines.pop("offline", None)
        yield Figure("Machines busy", machines.get("busy", 0), f"of {sum(machines.values()):,}")
