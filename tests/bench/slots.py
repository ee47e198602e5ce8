"""One steady cycle over a pool's slots, beside condor_metricd."""

import shutil
from collections import Counter
from contextlib import ExitStack

from bench.measure import CYCLE_SECONDS, LINEAR, Figure, our_cycle, same, steady_cycle
from bench.pools import OWN_CPUS
from lab import Page, public_folder, wait_until
from lab.keeper import Keeper

SIZE, UNIT = 100_000, "slots"

_KIND = {"slot_type": "toLower(SlotType)", "state": "toLower(State)", "activity": "toLower(Activity)"}
_CLAIMED = 'State == "Claimed" || State == "Preempting"'
_AMOUNTS = {"slots": "1", "slot_cpus": "Cpus", "slot_memory_bytes": "Memory * 1048576.0"}
_TOTALS = {
    **{name: (value, _KIND, "true") for name, value in (_AMOUNTS | {"slot_gpus": "GPUs ?: 0"}).items()},
    "user_slot_cpus": ("Cpus", {"user": "RemoteUser"}, _CLAIMED),
    "group_slot_cpus": ("Cpus", {"group": "RemoteGroup"}, _CLAIMED),
}
"""Of the families that our `slots` collector serves, those that condor_metricd is asked for."""


def measure(pools, size):
    pool, truth = pools.varied(size)
    ours, page = our_cycle(pool, "slots")
    theirs, their_page = _metricd_cycle(pool)

    assert page.sum("htcondor_slot_cpus") == truth["slots"]["cpus"] + OWN_CPUS
    same("CPUs by user", page.by("htcondor_user_slot_cpus", "user"), truth["cpus_by_user"])
    same("GPUs by model", page.by("htcondor_gpus", "model"), truth["gpus_by_model"])
    same("totals", _totals(page), _totals(their_page))
    return [
        Figure("CPU seconds, ours with `slots` alone", ours.cpu, growth=LINEAR),
        Figure("CPU seconds, condor_metricd", theirs.cpu),
        Figure("ratio of CPU", ours.cpu / theirs.cpu, at_most=0.25),
        Figure("peak MB, ours with `slots` alone", ours.peak_mb),
        Figure("peak MB, condor_metricd", theirs.peak_mb),
        Figure("ratio of peak memory", ours.peak_mb / theirs.peak_mb, at_most=1),
    ]


def _metricd_cycle(pool):
    with ExitStack() as stack:
        folder = public_folder("metricd")
        stack.callback(shutil.rmtree, folder)
        (folder / "definitions").write_text("".join(_definition(name, *how) for name, how in _TOTALS.items()))
        output = pool.log_dir / f"{folder.name}.prom"
        knobs = {
            "METRICD_METRICS_CONFIG_DIR": folder,
            "METRICD_INTERVAL": CYCLE_SECONDS,
            "METRICD_LOG": pool.log_dir / "metricd.log",
            "PROMETHEUS_METRICS_FILE": output,
            "PROMETHEUS_HTTP_PORT": 0,
        }
        settings = [f"_CONDOR_{name}={value}" for name, value in knobs.items()]
        program = f"{pool.param('LIBEXEC')}/condor_metricd"
        keeper = Keeper(pool.command("env", *settings, program, "-f"), pool.folder / "metricd.out")
        stack.callback(keeper.stop)
        pid = wait_until(lambda: [each.pid for each in keeper.processes() if each.argv[0] == program])[0]
        cycle = steady_cycle(pid, lambda: output.stat().st_mtime_ns if output.exists() else None)
        return cycle, Page(output.read_text())


def _definition(name, value, labels, constraint):
    # Metrics that share an AggregateGroup would be summed together.
    group = ', "/", '.join([f'"{name}"', *labels.values()])
    assignments = " ".join(f"{label} = {expression};" for label, expression in labels.items())
    return (
        f'[ Name = "{name}"; TargetType = "Machine"; Requirements = {constraint}; Aggregate = "SUM";\n'
        f'  Value = {value}; Type = "double"; AggregateGroup = strcat({group});\n'
        f"  PrometheusLabels = [ {assignments} ]; ]\n"
    )


def _totals(page):
    totals = Counter()
    for name, (_, labels, _) in _TOTALS.items():
        for each in page.series(f"htcondor_{name}"):
            totals[name, *(each.labels[label] for label in labels)] += each.value
    # condor_metricd prints 15 digits.
    return {key: f"{total:.15g}" for key, total in totals.items() if total}
