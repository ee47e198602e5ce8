"""A pool with GPUs in which a run is caused for each outcome, and the truth from the jobs' own event logs."""

import os
import re
import signal
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from lab.keeper import descendants
from lab.tree import NEWEST

CONFIG = """
    NUM_CPUS = 32
    MEMORY = 65536
    MACHINE_RESOURCE_GPUs = GPU-a, GPU-b, GPU-c
    use feature : Monitor(GPUs, WaitForExit, 1, $(LOCAL_DIR)/bin/gpu-monitor, SUM:GPUs, PEAK:GPUsMemory)
    use policy : Hold_If_Memory_Exceeded
    use policy : Hold_If_Disk_Exceeded
    ENABLE_URL_TRANSFERS = true
    FILETRANSFER_PLUGINS = $(LOCAL_DIR)/bin/plugin
    NEGOTIATOR_INTERVAL = 2
    UPDATE_INTERVAL = 2
    POLLING_INTERVAL = 1
    STARTER_UPDATE_INTERVAL = 2
    STARTER_INITIAL_UPDATE_INTERVAL = 1
    PERIODIC_EXPR_INTERVAL = 1
    SCHEDD_INTERVAL = 5
    SCHEDD_INTERVAL_TIMESLICE = 1
    LOGS_USE_TIMESTAMP = true
    DEFAULT_USERLOG_FORMAT_OPTIONS = ISO_DATE UTC
"""
SCRIPTS = {
    # In place of condor_gpu_utilization: a device is busy while a job has left a file with its name.
    "gpu-monitor": """
        while sleep 1; do
            now=$(date +%s)
            for gpu in GPU-a GPU-b GPU-c; do
                [ -e "$(dirname "$0")/../work/$gpu" ] && busy=$((now - ${last:-$now})) || busy=0
                echo "SlotMergeConstraint = StringListMember(\\"$gpu\\", AssignedGPUs)"
                echo "UptimeGPUsSeconds = $busy.0"
                echo "UptimeGPUsMemoryPeakUsage = 1"
                echo "- $(echo $gpu | tr -d -)"
            done
            last=$now
        done
    """,
    "use-gpu": """
        mark=$(dirname "$0")/../work/$(sed -n 's/^AssignedGPUs = "\\(.*\\)"/\\1/p' "$_CONDOR_MACHINE_AD")
        touch "$mark"; "$@"; rm "$mark"
    """,
    # Fetches 1,000 bytes from any host of lab:// but down.example, and uses no network.
    "plugin": r"""
        if [ "$1" = -classad ]; then
            printf 'MultipleFileSupport = true\nPluginType = "FileTransfer"\nSupportedMethods = "lab"\n'
            exit
        fi
        url=$(grep -o 'lab://[^"]*' "$2")
        file=$(sed -n 's/.*LocalFileName = "\([^"]*\)".*/\1/p' "$2")
        known="TransferProtocol = \"lab\"; TransferUrl = \"$url\"; TransferFileName = \"$file\""
        case $url in
        *down.example*)
            echo "[ $known; TransferSuccess = false; TransferError = \"no answer from $url\";" \
                'TransferErrorData = { [ ErrorType = "Contact" ] } ]' > "$4"
            exit 1;;
        esac
        head -c 1000 /dev/zero > "$file"
        echo "[ $known; TransferSuccess = true; TransferTotalBytes = 1000 ]" > "$4"
    """,
}
SECRET = "s3cr3t-in-a-url"
UNTIL_TOLD = "sh -c 'until [ -e $0/../work/told ]; do sleep 1; done' $BIN"
UNTIL_STOPPED = "exec sleep 600"
AT_SECOND_START_SUCCEED = '[ -e "$MARK" ] && exec sleep 4; touch "$MARK"'


class Case(NamedTuple):
    script: str
    outcomes: tuple[str, ...]
    """Of each of its runs."""
    from_history: tuple[str, ...] | None
    """The same, as far as the history file of 23.9 can tell; None where the case is not run there."""
    commands: dict | None = None
    user: str = "alice"


def _alike(script, outcome, commands=None, user="alice"):
    return Case(script, (outcome,), (outcome,), commands, user)


def _restarted(outcome, script=UNTIL_STOPPED, commands=None):
    return Case(f"{AT_SECOND_START_SUCCEED}; {script}", (outcome, "success"), None, commands)


CASES = {
    "two_cores": _alike("sleep 6", "success", {"request_cpus": 2, "request_memory": 4096}),
    "busy_gpu": _alike(f"$BIN/use-gpu {UNTIL_TOLD}", "success", {"request_gpus": 1}),
    "idle_gpus": _alike(UNTIL_STOPPED, "removed", {"request_gpus": 2}, "bob"),
    "exit_3": _alike("sleep 5; exit 3", "failed", user="bob"),
    "signal": _alike("sleep 4; kill -SEGV $$", "failed"),
    "retried": Case("sleep 4; exit 1", ("failed", "failed"), None, {"max_retries": 1}),
    "released": Case(
        f"{AT_SECOND_START_SUCCEED}; {UNTIL_STOPPED}", ("held", "success"), ("unknown", "success")
    ),
    "time": _alike(UNTIL_STOPPED, "over_limit", {"allowed_execute_duration": 5}),
    "memory": _alike("(head -c 200M /dev/zero; sleep 600) | tail", "over_limit", user="bob"),
    "disk": _alike(f"head -c 20M /dev/zero > large; {UNTIL_STOPPED}", "over_limit", user="bob"),
    "held": Case(UNTIL_STOPPED, ("held",), ("unknown",)),
    "no_output": _alike("sleep 5", "transfer_failed", {"transfer_output_files": "absent"}),
    "fetched": _alike("echo result > file", "success", {"transfer_input_files": "lab://up.example/data"}),
    "not_fetched": _alike(
        "true", "transfer_failed", {"transfer_input_files": f"lab://me:{SECRET}@down.example/data"}, "bob"
    ),
    "vacated": _restarted("evicted"),
    "starter_killed": _restarted("lost", commands={"job_lease_duration": 60, "environment": "CASE=/doomed"}),
    "shadow_killed": _restarted("lost"),
    "checkpoint": _restarted("checkpointed", "sleep 6; exit 85", {"checkpoint_exit_code": 85}),
    "local": Case("sleep 1", (), (), {"universe": "local"}),
    "after_rotation": _alike("sleep 2", "success"),
}
_INTERRUPTED = ("busy_gpu", "idle_gpus", "held", "released", "vacated", "starter_killed", "shadow_killed")
_EVENT = re.compile(r"^(\d{3}) \(\S+\) (\S+ \S+) (.*)", re.MULTILINE)
_SHADOW_LINE = re.compile(r"^(\d+) \((\d+\.\d+)\) \((\d+)\): (.*)", re.MULTILINE)
_EXECUTE, _WHILE_RUNNING, _ENDS = "001", ("001", "006", "040"), ("004", "005", "007", "009", "012")


class Run(NamedTuple):
    """As the job's own event log has it."""

    case: str
    user: str
    outcome: str
    cores: int
    gpus: int
    seconds: float
    """From the run's first event to its last."""
    shortest: float
    longest: float
    """An event is written a moment after what it tells of. Under load, the run lies only between these."""


def config(version):
    # A claim that is closing sends a job back to the queue at its checkpoint.
    return CONFIG + ("CLAIM_WORKLIFE = 0" if version == NEWEST else "")


def _starts_a_run(event):
    """With no input, 23.9 logs only the end of its transfer."""
    number, _, text = event
    return number == _EXECUTE or "transferring input" in text


class Outcomes:
    """Call `start`, `interrupt` and `rotate` in turn, and then read `runs`."""

    def __init__(self, pool):
        self.pool = pool
        self._has_epochs = pool.version == NEWEST
        self._cases = {name: case for name, case in CASES.items() if self._outcomes(case) is not None}
        self._jobs = {}
        self._shadow_killed_at = None

    def start(self, *, one_by_one=False):
        """Starters that start together delay each other's first event."""
        for name in list(self._cases)[:-1]:
            self._submit(name)
            if one_by_one:
                self._wait(lambda name=name: len(self._events(name)) > 1, name)
        for name in self._jobs.keys() & _INTERRUPTED:
            self._wait(lambda name=name: _EXECUTE in [number for number, *_ in self._events(name)], name)

    def interrupt(self):
        (self.pool.work_dir / "told").touch()
        self.pool.run("condor_rm", self._jobs["idle_gpus"])
        for name in self._jobs.keys() & {"released", "vacated", "starter_killed", "shadow_killed"}:
            self._wait((self.pool.work_dir / f"{name}.mark").exists, name)
        self.pool.run("condor_hold", self._jobs["held"], self._jobs["released"])
        if self._has_epochs:
            self.pool.run("condor_vacate_job", self._jobs["vacated"])
            self._kill_starter()
            self._kill_shadow(self._jobs["shadow_killed"])
        self._wait_for_rest()
        self.pool.run("condor_release", self._jobs["released"])
        self._drain()

    def rotate(self):
        """One more job makes HTCondor rotate the file. It runs alone, since shadows rotate without a lock."""
        knob, file = (
            ("MAX_EPOCH_HISTORY_LOG", "epoch_history") if self._has_epochs else ("MAX_HISTORY_LOG", "history")
        )
        size = (self.pool.spool_dir / file).stat().st_size
        self.pool.configure(f"{knob} = {size}")
        os.kill(self.pool.pid("schedd"), signal.SIGHUP)
        self._wait(
            lambda: self.pool.run("condor_config_val", "-schedd", knob).stdout.strip() == str(size), knob
        )
        self._submit("after_rotation")
        self._drain()
        assert list(self.pool.spool_dir.glob(f"{file}.*T*"))

    def runs(self):
        runs, ended = [], {f"{ad['ClusterId']}.0": ad for ad in self.pool.ads("condor_history")}
        for name, case in self._cases.items():
            if not (outcomes := self._outcomes(case)):
                continue
            commands, user, spans = case.commands or {}, f"{case.user}@pool.test", list(self._spans(name))
            given = commands.get("request_cpus", 1), commands.get("request_gpus", 0)
            runs += [
                Run(name, user, outcome, *given, *span) for outcome, span in zip(outcomes, spans, strict=True)
            ]
            refusals, around = self._refusals(name), max(span[-1] for span in spans)
            assert len(spans) + len(refusals) == ended[self._jobs[name]]["NumShadowStarts"], name
            refused = "lost" if self._has_epochs else "unknown"
            runs += [Run(name, user, refused, *given, seconds, 0, seconds + around) for seconds in refusals]
        return runs

    def _refusals(self, name):
        """A start that the startd refuses leaves no event, so its length comes from ShadowLog."""
        shadows = defaultdict(list)
        for stamp, job, pid, text in _SHADOW_LINE.findall(self.pool.log("ShadowLog")):
            if job == self._jobs[name]:
                shadows[pid].append((int(stamp), text))
        return [
            lines[-1][0] - lines[0][0]
            for lines in shadows.values()
            if not any(text.endswith("was ACCEPTED") for _, text in lines)
        ]

    def _outcomes(self, case):
        return case.outcomes if self._has_epochs else case.from_history

    def _spans(self, name):
        events = self._events(name)
        if name == "shadow_killed":
            # The log has no end of that run.
            executed = [number for number, *_ in events].index(_EXECUTE)
            again = next(at for at in range(executed + 1, len(events)) if _starts_a_run(events[at]))
            events.insert(again, ("007", self._shadow_killed_at, ""))
        # A busy schedd takes note of the last run's end a while after its event.
        noted = re.findall(
            rf"(?m)^(\d+) .* for job {re.escape(self._jobs[name])} ", self.pool.log("SchedLog")
        )
        events.append(("", max(int(noted[-1]), events[-1][1]), ""))
        moments, first = [moment for _, moment, _ in events], None
        for last, (number, moment, _) in enumerate(events):
            if first is None and _starts_a_run(events[last]):
                first = last
            elif number in _ENDS and first is not None:
                executing = [
                    moments[each] for each in range(first, last) if events[each][0] in _WHILE_RUNNING
                ]
                around = moments[first - 1 : last + 2]
                yield (
                    moment - moments[first],
                    max(executing, default=0) - min(executing, default=0),
                    around[-1] - around[0],
                )
                first = None

    def _events(self, name):
        text = (self.pool.work_dir / f"{name}.log").read_text()
        return [
            (number, datetime.fromisoformat(stamp).timestamp(), rest)
            for number, stamp, rest in _EVENT.findall(text)
        ]

    def _submit(self, name):
        case, pool = self._cases[name], self.pool
        script = pool.script(name, f"BIN={pool.bin_dir} MARK={pool.work_dir}/{name}.mark\n{case.script}")
        commands = {"executable": script, "log": f"{name}.log", "should_transfer_files": "yes"}
        # A group for each job lets the metrics tell the runs apart. A submitter for each would slow matching.
        commands |= {"+AcctGroup": f'"{name}"', "+AccountingGroup": f'"{case.user}"'}
        commands |= case.commands or {}
        if "universe" not in commands:
            # Or it might take over another job's claim, and be given more than it asked for.
            alike = f"TARGET.Cpus == RequestCpus && (TARGET.GPUs ?: 0) == {commands.get('request_gpus', 0)}"
            commands["requirements"] = f"TARGET.PartitionableSlot =?= true || ({alike})"
        (self._jobs[name],) = pool.submit(commands, user=case.user)

    def _wait_for_rest(self):
        def is_done():
            self.pool.run("condor_reschedule")
            return not self.pool.jobs("JobStatus != 5") and not self.pool.pids("shadow")

        self._wait(is_done, "the jobs to end")

    def _drain(self):
        self._wait_for_rest()
        self.pool.run("condor_rm", "-all", check=False)
        self._wait(lambda: not self.pool.jobs(), "an empty queue")

    def _wait(self, condition, what):
        self.pool.wait_for(condition, what=what, timeout=150, interval=2)

    def _kill_shadow(self, job):
        (shadow,) = [each for each in self.pool.processes() if "shadow" in each.argv[0] and job in each.argv]
        self._shadow_killed_at = int(time.time())
        os.kill(shadow.pid, signal.SIGKILL)

    def _kill_starter(self):
        for starter in self.pool.pids("starter"):
            for child in descendants(starter):
                with suppress(FileNotFoundError, ProcessLookupError):
                    if b"CASE=/doomed" in Path(f"/proc/{child.pid}/environ").read_bytes():
                        return os.kill(starter, signal.SIGKILL)
        raise AssertionError("no starter runs the job")
