"""A real, throwaway HTCondor pool on loopback."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from textwrap import dedent

from lab.keeper import Keeper, process
from lab.machine import free_port, public_folder, run
from lab.service import Service
from lab.tree import NEWEST, Tree
from lab.waiting import tail, wait_until

_BASE_CONFIG = Path(__file__).with_name("pool.config")
_DAEMON_FOLDERS = ("log", "spool", "execute", "lock", "run")
_JOB_DEFAULTS = "transfer_executable = false\nrequest_memory = 32\nrequest_disk = 1024\n"


class Pool(Service):
    """Master, collector, negotiator, schedd and a startd of eight CPUs. Use it in a `with`.

    `version` is one of VERSIONS, or an Installed(). In `config`, $(LOCAL_DIR) is the pool's folder.
    `scripts` maps names to shell scripts, which are written to $(LOCAL_DIR)/bin before the start.
    """

    def __init__(self, version=NEWEST, config="", *, scripts=None):
        self.programs = Tree(version) if isinstance(version, str) else version
        self.version = self.programs.version
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = public_folder("pool")
        self.log_dir = self.folder / "log"
        self.spool_dir = self.folder / "spool"
        self.bin_dir = self.folder / "bin"
        self.work_dir = self.folder / "work"  # tools run here, and every user may write here
        self.config_file = self.folder / "condor_config"
        self.env = {"CONDOR_CONFIG": str(self.config_file)}
        self._keeper = None

        self.bin_dir.mkdir()
        self.work_dir.mkdir()
        self.work_dir.chmod(0o1777)
        self.configure(f"{self.programs.layout}\nLOCAL_DIR = {self.folder}\nLAB_PORT = {self.port}")
        self.configure(_BASE_CONFIG.read_text())
        self.configure(config)
        self.daemon_folder(*_DAEMON_FOLDERS)
        for name, text in (scripts or {}).items():
            self.script(name, text)

    def configure(self, config):
        """Append to the configuration. Running daemons see it after `reconfig`."""
        with self.config_file.open("a") as file:
            file.write(dedent(config) + "\n")

    def daemon_folder(self, *names):
        """Make folders in the pool's own that belong to the daemons' user."""
        paths = [self.folder / name for name in names]
        for path in paths:
            path.mkdir()
        if os.geteuid() == 0:
            chown = ["chown", f"{self.programs.daemon_user}:", *paths]
            run(self.programs.command(chown) if isinstance(self.programs, Tree) else chown)

    def script(self, name, text):
        """Write a program where HTCondor accepts a hook, and return its path. /bin/sh by default."""
        text = dedent(text).strip() + "\n"
        draft = self.bin_dir / f".{name}"
        draft.write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}")
        draft.chmod(0o755)
        return draft.replace(self.bin_dir / name)

    def start(self, *, wait=True):
        self._keeper = Keeper(self.command("condor_master", "-f"), self.folder / "master.out")
        if wait:
            self.wait_until_up()
        return self

    def wait_until_up(self):
        """Wait until the listed schedd and startd answer, and the pool's collector has their ads."""
        listed = self.param("DAEMON_LIST").upper().replace(",", " ").split()
        if "COLLECTOR" in listed:
            for daemon in ("COLLECTOR", "SCHEDD", "STARTD"):
                if daemon in listed:
                    self._wait_for_answer("condor_status", f"-{daemon.lower()}", "-af", "Name")
        else:
            self.wait_for((self.log_dir / ".master_address").exists, what="the master's address")
            if "STARTD" in listed:
                self.wait_for((self.log_dir / ".startd_address").exists, what="the startd's address")
        if "SCHEDD" in listed:
            self._wait_for_answer("condor_q", "-totals")

    def stop(self):
        """Kill every daemon, hook and job, whatever its state. The files stay, and `start` works again."""
        if self._keeper:
            self._keeper.stop()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def reconfig(self, config=""):
        """Append to the configuration and tell the daemons, which read it a moment later."""
        self.configure(config)
        os.kill(self.pid("master"), signal.SIGHUP)

    def command(self, *words, user="root"):
        """The command line of a tool beside the pool, for a test that starts the process itself."""
        return self.programs.command(words, user=user, cwd=self.work_dir, env=self.env)

    def run(self, *words, user="root", **options):
        """Run a tool as root, alice or bob. Takes `stdin`, `check` and `timeout`; see `.stdout`."""
        __tracebackhide__ = True
        return run(self.command(*words, user=user), **options)

    def param(self, name):
        return self.run("condor_config_val", name).stdout.strip()

    def submit(self, description, count=1, *, user="alice"):
        """Submit a description (text or a dict), and return the job ids, such as ["1.0", "1.1"]."""
        if isinstance(description, dict):
            description = "\n".join(f"{name} = {value}" for name, value in description.items())
        text = _JOB_DEFAULTS + dedent(description)
        if not any(line.lower().split()[:1] == ["queue"] for line in text.splitlines()):
            text += f"\nqueue {count}"
        ids = []
        for line in self.run(
            "condor_submit", "-terse", "-", user=user, stdin=f"{text}\n"
        ).stdout.splitlines():
            (cluster, first), (_, last) = (end.strip().split(".") for end in line.split(" - "))
            ids += [f"{cluster}.{proc}" for proc in range(int(first), int(last) + 1)]
        return ids

    def ads(self, *words):
        """What a tool says with -json, as dicts: `ads("condor_history", "-limit", 1)`."""
        return json.loads(self.run(*words, "-json").stdout.strip() or "[]")

    def jobs(self, constraint="true"):
        return self.ads("condor_q", "-allusers", "-constraint", constraint)

    def processes(self):
        """Every process of this pool, oldest first: those that descend from the lab's own child."""
        return self._keeper.processes() if self._keeper else []

    def pids(self, daemon):
        """Every process of one program ("shadow", "schedd"), oldest first, forked workers included."""
        return [each.pid for each in self.processes() if Path(each.argv[0]).name == f"condor_{daemon}"]

    def pid(self, daemon, local_name=None):
        """The pid of a daemon, as soon as it runs."""

        def oldest():
            for each in self.processes():
                flags = dict(zip(each.argv, each.argv[1:], strict=False))
                if Path(each.argv[0]).name == f"condor_{daemon}" and flags.get("-local-name") == local_name:
                    return each.pid
            return None

        return self.wait_for(oldest, what=f"condor_{daemon} to run")

    @contextlib.contextmanager
    def frozen(self, daemon, local_name=None):
        """Hold a daemon stopped with SIGSTOP."""
        pid = self.pid(daemon, local_name)
        os.kill(pid, signal.SIGSTOP)
        try:
            wait_until(lambda: process(pid).state == "T", what=f"{daemon} to stop", interval=0.02)
            yield pid
        finally:
            if any(each.pid == pid for each in self.processes()):
                os.kill(pid, signal.SIGCONT)

    def log(self, name):
        """The text of a log, such as "SchedLog"; empty while there is none."""
        path = self.log_dir / name
        return path.read_text(errors="replace") if path.exists() else ""

    def wait_for(self, probe, accept=bool, **options):
        """`wait_until`, with the ends of the daemons' logs in the message of a time-out."""
        __tracebackhide__ = True
        return wait_until(probe, accept, explain=self._explain, **options)

    def _explain(self):
        logs = [self.log_dir / name for name in ("MasterLog", "SchedLog", "StartLog")]
        return "\n".join(tail(path, 12) for path in (self.folder / "master.out", *logs))

    def _wait_for_answer(self, *words):
        def answer():
            assert self._keeper.running, f"the master ended\n{self._explain()}"
            with contextlib.suppress(subprocess.TimeoutExpired):
                done = self.run(*words, check=False, timeout=20)
                return done.returncode == 0 and done.stdout.strip()

        self.wait_for(answer, what=f"an answer to {' '.join(words)}", timeout=90, interval=0.3)
