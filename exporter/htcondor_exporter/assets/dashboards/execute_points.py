"""Execute points: machines by state, the worst against their peers, hooks and canaries."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from htcondor_exporter.assets.dashboards import host_panels
from htcondor_exporter.assets.dashboards.board import Lines, board
from htcondor_exporter.assets.dashboards.hosts import Hosts
from htcondor_exporter.assets.dashboards.panels import (
    ANY_IS_BAD,
    ANY_WARNS,
    Column,
    Limits,
    graph,
    link,
    stat,
    table,
    those_above_zero,
)
from htcondor_exporter.assets.dashboards.promql import (
    MACHINE,
    how_many,
    in_the_range,
    of_all_or_chosen_machines,
    of_pool,
    once,
    per_minute,
    raw,
    recorded,
    zero_if,
)
from htcondor_exporter.assets.dashboards.site import Site

_STARTD = 'daemon="startd"'
_HOSTS = Hosts(('startd="yes"',))
_PRESENT = recorded("daemon:htcondor_daemon_present:max", _STARTD, MACHINE)
_RESPONDING = recorded("daemon:htcondor_daemon_responding:max", _STARTD, MACHINE)
_TO_THE_MACHINE = {"machine": link("execute-points", machine="machine")}
_NO_CANARY = "Not seen: the canary is off (--collector.canary), or has no verdict yet"


def _hook_limits(site: Site) -> Limits:
    return Limits(critical=site.thresholds["hook_running_seconds"])


def _working(collector: str) -> str:
    """Has data where the collector works, for a series that is absent both when well and when unknown."""
    return "({} == 1)".format(raw("scrape_collector_success", f'collector="{collector}"'))


def _runs(level: str, *matchers: str) -> str:
    runs = in_the_range(recorded(f"{level}:htcondor_runs:increase1m", *matchers))
    return f"sum by (pool{', machine' * (level == 'machine')}) ({runs})"


_BAD = 'outcome!~"success.*"'
_RUNS = _runs("machine", MACHINE)
_BAD_RUNS = _runs("machine", MACHINE, _BAD)
_RUNS_A_MINUTE = " or ".join(map(per_minute, of_all_or_chosen_machines("runs:increase1m")))
_SUSPECTS = raw("machine_suspect_runs", MACHINE)
_UNFIT = once(raw("machine_unfit", MACHINE), "machine", "condition")
_CANARIES = once(raw("canary_success", MACHINE), "machine", "mode")
_HOOK_AGES = (
    f"{_HOSTS.named(raw('hook_oldest_running_seconds'))} or "
    f'label_replace({raw("hook_fetch_stalled_seconds", MACHINE)}, "hook", "fetch_work", "", "")'
)
_HOOKS_WATCHED = _HOSTS.counting("hook_failures_total")


def _well_panels(site: Site) -> Lines:
    return [
        [
            stat(
                "Startds missing",
                "Their ads expired from the collector with no clean shutdown: dead, hung or cut off.",
                how_many(_PRESENT, "== 0"),
                ANY_IS_BAD,
            ),
            stat(
                "Startds silent",
                "They do not answer the exporter on their own machine. A hung hook can do that.",
                how_many(_RESPONDING, "== 0"),
                ANY_IS_BAD,
            ),
            stat(
                "Suspect machines",
                "Jobs fail or return nothing there, while like jobs do well on others.",
                f"count({once(_SUSPECTS, 'machine')}) or {zero_if(_working('machines'))}",
                ANY_IS_BAD,
            ),
            stat(
                "Canaries failing",
                "Machines on which a tiny real job last failed, or lost its output.",
                how_many(f"min by (pool, machine) ({_CANARIES})", "== 0"),
                ANY_IS_BAD,
                empty="Off",
            ),
            stat(
                "Hook failures",
                "In this time range. A failing prepare hook puts jobs on hold, or sends them back to the "
                "queue.",
                _HOSTS.total("hook_failures_total"),
                ANY_WARNS,
            ),
            stat(
                "Oldest hook",
                "A hook should end in seconds. One that hangs logs nothing.",
                f"max({_HOOK_AGES}) or {zero_if(_HOOKS_WATCHED)}",
                _hook_limits(site),
                unit="s",
            ),
            stat(
                "Short of disk",
                "Machines of the whole pool with CPUs on offer, but too little disk for a job.",
                f"sum({once(raw('machines_short_of_disk'))})",
                ANY_WARNS,
            ),
            host_panels.blind_spots(_HOSTS),
        ],
        [
            graph(
                "Machines by state",
                "The whole pool. A notch in the top is machines that dropped out; `owner` takes no jobs.",
                those_above_zero("state", of_pool("machines")),
                stacked=True,
            ),
            table(
                "Which startds are missing or silent",
                "Missing from the collector, or not answering. Many at once is a rack or a network.",
                ["machine", "name"],
                Column(
                    "State",
                    f"2 + ({_PRESENT} == 0) or 1 + ({_RESPONDING} == 0)",
                    words={0: ("well", "green"), 1: ("silent", "red"), 2: ("missing", "red")},
                ),
                links=_TO_THE_MACHINE,
                all_clear=("Every startd is there", _PRESENT),
            ),
            host_panels.crashes(_HOSTS),
        ],
    ]


_PEERS: Lines = [
    [
        table(
            "Worst machines against their peers",
            "Runs that failed, returned nothing or were interrupted in this time range. A share far above "
            "the pool's points at the machine; an equal one, at the jobs.",
            ["machine"],
            Column("Bad share", f"{_BAD_RUNS} / {_RUNS}", "percentunit"),
            Column(
                "Pool's share",
                f"group by (pool, machine) ({_BAD_RUNS}) * on (pool) group_left () "
                f"({_runs('pool', _BAD)} / {_runs('pool')})",
                "percentunit",
            ),
            Column("Runs", _RUNS),
            links=_TO_THE_MACHINE,
            all_clear=("No run went badly", _working("machines")),
        ),
        table(
            "Suspect machines",
            "Bad runs in a row, beyond chance. Drain the machine, then run one job on it by hand.",
            ["machine", "symptom"],
            Column("In a row", _SUSPECTS, limits=ANY_IS_BAD),
            links=_TO_THE_MACHINE,
            all_clear=("No machine is suspect", _working("machines")),
        ),
    ],
    [
        graph(
            "Runs a minute",
            "A black hole shows as a burst of failures, since it ends each job at once and takes the next.",
            {
                "{{outcome}}": f"sum by (outcome) ({_RUNS_A_MINUTE})",
                "none": f"{zero_if(_working('machines'))} unless count({_RUNS_A_MINUTE})",
            },
            stacked=True,
            empty="Not seen: no exporter reads an access point's history",
        ),
        table(
            "Broken or unhealthy machines",
            "HTCondor itself keeps jobs off these, or off some of their slots. It reports broken slots from "
            "24.2, and failed health checks from 25.10.",
            ["machine", "condition"],
            Column("Jobs", _UNFIT, words={0: ("welcome", "green"), 1: ("kept off", "orange")}),
            links=_TO_THE_MACHINE,
            all_clear=("No machine reports either", raw("unfit_machines")),
        ),
    ],
]


def _hooks_panels(site: Site) -> Lines:
    return [
        [
            table(
                "Which hooks fail",
                "In this time range. The status page of that machine's exporter has the slot and the "
                "message.",
                ["machine", "hook", "reason"],
                Column("Failures", _HOSTS.counted("hook_failures_total", "hook", "reason"), limits=ANY_WARNS),
                links={"machine": link("exporter", machine="machine")},
                all_clear=("No hook failed", _HOOKS_WATCHED),
            ),
            table(
                "Which hooks hang or cannot run",
                "Hooks that run now, and those whose file HTCondor refuses. Kill a hung one, and the startd "
                "goes on.",
                ["machine", "hook"],
                Column(
                    "Running for",
                    f"({_HOOK_AGES}) > 0 or Inf + ({_HOSTS.named(raw('hook_misconfigured'))} == 1)",
                    "s",
                    _hook_limits(site),
                    words={"Infinity": ("cannot run", "red")},
                ),
                links=_TO_THE_MACHINE,
                all_clear=("No hook is running", _HOOKS_WATCHED),
            ),
        ],
        [
            graph(
                "Hook failures a minute",
                "A start on all machines at once is a change to the hook, or a service that it calls.",
                _HOSTS.per_minute("hook_failures_total", "hook"),
            ),
        ],
    ]


_CANARY: Lines = [
    [
        table(
            "Where the canary fails",
            "A failure under `shared_fs` alone is the machine's mount. Under both, it is the machine.",
            ["machine", "mode"],
            Column("Canary", f"1 + ({_CANARIES} == 0)", words={0: ("well", "green"), 1: ("fails", "red")}),
            links=_TO_THE_MACHINE,
            all_clear=("Every canary succeeded", _CANARIES),
            empty=_NO_CANARY,
        ),
        graph(
            "Machines that the canary has judged",
            "Of the whole pool. A share that stays low means that canaries wait for slots, or are held.",
            {
                "{{mode}}": f"sum by (mode) ({once(raw('canary_covered_machines'), 'instance', 'mode')}) "
                f"/ (sum by (mode) ({once(raw('canary_machines'), 'instance', 'mode')}) > 0)"
            },
            unit="percentunit",
            empty=_NO_CANARY,
        ),
    ],
]


def _machines_panels(site: Site) -> Lines:
    return [
        [
            host_panels.log_messages(_HOSTS),
            host_panels.descriptors(_HOSTS, site),
            host_panels.disks(_HOSTS, site),
        ]
    ]


def dashboard(site: Site) -> Dashboard:
    return board(
        "execute-points",
        "Execute points",
        "Machines by state, the worst against their peers, hooks and canaries.",
        {
            "Are the machines there, and well?": _well_panels(site),
            "Does any machine spoil its jobs?": _PEERS,
            "Do the hooks work?": _hooks_panels(site),
            "Does a real job run everywhere?": _CANARY,
            "What else do the machines say?": _machines_panels(site),
        },
        variables={"machine": recorded("daemon:htcondor_daemon:info", _STARTD)},
    )
