"""Recipes for two incidents: a bad machine among good ones, and a killed DAGMan."""

import contextlib
import os
import signal
from itertools import pairwise

from lab.machine import run
from lab.ordinary import USER, give
from lab.pool import Pool
from lab.tree import NEWEST

_FAULTS = {None: 'exec "$@"', "mute": 'exec "$@" >/dev/null', "fail": "exit 1"}
_MACHINE = """
    {knob} = $(STARTD)
    {knob}_ARGS = -local-name {knob}
    {knob}_ENVIRONMENT = "_CONDOR_NETWORK_HOSTNAME={name}.pool.test \\
        _CONDOR_EXECUTE=$(LOCAL_DIR)/execute-{name} _CONDOR_STARTER_LOG=$(LOG)/StarterLog.{name} \\
        _CONDOR_USER_JOB_WRAPPER=$(LOCAL_DIR)/bin/wrapper-{name}"
    {knob}.STARTD_LOG = $(LOG)/StartLog.{name}
    {knob}.STARTD_ADDRESS_FILE = $(LOG)/.startd_address.{name}
    {knob}.STARTD_CLAIM_ID_FILE = $(LOG)/.startd_claim_id.{name}
    {knob}.STARTD_HISTORY = $(LOG)/startd_history.{name}
    DAEMON_LIST = $(DAEMON_LIST) {knob}
"""


class ThreeMachines(Pool):
    """Three healthy machines that share a file system. `machines[0]` is also the submit host."""

    def __init__(self, version=NEWEST, config="", *, cpus=1, scripts=None):
        super().__init__(version, f"NUM_CPUS = {cpus}", scripts=scripts)
        self.configure("USER_JOB_WRAPPER = $(LOCAL_DIR)/bin/wrapper-host\nDC_DAEMON_LIST = + NODE2 NODE3")
        self.configure("SEC_DEFAULT_AUTHENTICATION_METHODS = IDTOKENS FS")
        self._names = {self.param("FULL_HOSTNAME"): "host"}
        for name in ("node2", "node3"):
            self.configure(_MACHINE.format(name=name, knob=name.upper()))
            self.daemon_folder(f"execute-{name}")
            self._names[f"{name}.pool.test"] = name
        self.configure(config)
        self.machines = list(self._names)
        for machine in self.machines:
            self.set_fault(machine, None)

    def wait_until_up(self):
        super().wait_until_up()
        self.wait_for(
            lambda: set(self.run("condor_status", "-af", "Machine").stdout.split()) == set(self.machines),
            what="three machines",
        )

    def set_fault(self, machine, fault):
        """From its next job on: "mute" discards stdout, "fail" exits 1 at once, and None repairs it."""
        self.script(f"wrapper-{self._names[machine]}", _FAULTS[fault])

    @contextlib.contextmanager
    def read_only_execute(self, machine):
        """As after a disk error. The mount exists only among the pool's own processes."""
        name = self._names[machine]
        folder = f"{self.programs.path}{self.folder}/execute{'' if name == 'host' else f'-{name}'}"
        among_daemons = ["nsenter", "--mount", f"--target={self.pid('master')}"]
        run([*among_daemons, "mount", "-o", "bind,ro", folder, folder])
        try:
            yield
        finally:
            run([*among_daemons, "umount", "--lazy", folder])

    def submit_hostnames(self, count, *, seconds=1, transfer=True, user="alice"):
        """Jobs that work for a while and print a line, to `work_dir/CLUSTER.PROC.out`.

        Seven runs on the bad machine beside fourteen on the others are enough for a verdict.
        """
        description = {
            "executable": self.script(f"hostname-{seconds}", f"sleep {seconds}; hostname"),
            "output": "$(ClusterId).$(ProcId).out",
            "should_transfer_files": "YES" if transfer else "NO",
        }
        return self.submit(description, count, user=user)


def submit_dag(pool, name, nodes="JOB A sleep.sub", *, user="alice"):
    """Submit NAME.dag, and return the id of its DAGMan job once that runs.

    Nodes may use sleep.sub (ten minutes), true.sub, false.sub, and never.sub, which matches no machine.
    """
    programs = {
        "sleep": "/bin/sleep\narguments = 600",
        "true": "/bin/true",
        "false": "/bin/false",
        "never": "/bin/true\nrequirements = false",
    }
    for stem, program in programs.items():
        if not (path := pool.work_dir / f"{stem}.sub").exists():
            resources = "transfer_executable = false\nrequest_memory = 32\nrequest_disk = 1024"
            path.write_text(f"executable = {program}\n{resources}\nqueue\n")
    (pool.work_dir / f"{name}.dag").write_text(f"{nodes}\n")
    said = pool.run("condor_submit_dag", f"{name}.dag", user=user).stdout
    job = said.partition("submitted to cluster ")[2].partition(".")[0] + ".0"
    dagman_pid(pool, name)
    return job


def dagman_pid(pool, name):
    """The pid of the DAGMan of NAME.dag, as soon as it runs."""

    def find():
        for each in pool.processes():
            if ("-Dag", f"{name}.dag") in pairwise(each.argv):
                return each.pid
        return None

    return pool.wait_for(find, what=f"the DAGMan of {name}.dag")


def kill_dagman(pool, name, number=signal.SIGKILL):
    """Signal the DAGMan of NAME.dag, and wait until the schedd has noticed. Returns its pid."""
    pid = dagman_pid(pool, name)
    os.kill(pid, number)
    pool.wait_for(lambda: f"pid {pid} died" in pool.log("SchedLog"), what="the schedd to log the death")
    return pid


def canary_flags(pool):
    """The flags that turn the canary on. Call it on a running pool: on 23.9 it makes a token."""
    if pool.version != "23.9":
        return ["--collector.canary"]
    tokens = pool.folder / "canary-tokens"
    tokens.mkdir(exist_ok=True)
    made = pool.run("condor_token_create", "-identity", f"{USER.pw_name}@pool.test")
    (tokens / "canary").write_text(made.stdout)
    (tokens / "canary").chmod(0o600)
    give(tokens / "canary")
    return ["--collector.canary", f"--htcondor.token-dir={tokens}"]
