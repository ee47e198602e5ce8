"""One host of a site: its power switch, its cable, and commands on it."""

import contextlib
import json
import os
import signal
from pathlib import Path
from textwrap import dedent

from lab.keeper import Keeper
from lab.machine import SYSTEM_PATH, UnavailableError, run
from lab.waiting import tail, wait_until

DOMAIN = "example.org"
_BOOT = Path(__file__).with_name("boot.sh")
_HOMES = {"root": "/root", "htcondor-exporter": "/var/lib/htcondor-exporter"}
_POWER_OFF = signal.SIGRTMIN + 4
_REBOOT = signal.SIGRTMIN + 5


class Host:
    """Its disk outlives a loss of power. `machine` is its full name, as HTCondor and the alerts give it."""

    def __init__(self, name, address, switch, layers, folder):
        self.name = name
        self.machine = f"{name}.{DOMAIN}"
        self.address = address
        self._switch = switch
        self._layers = layers
        self._folder = folder / name
        self._cgroup = _cgroup_root() / f"{folder.name}-{name}"
        self._keeper = None
        for part in ("disk", "work", "root"):
            (self._folder / part).mkdir(parents=True)
        self._network = switch.connect(f"to-{name}", address)

    def prepare(self, files):
        """Put files on its disk, by their paths, before the first boot."""
        for path, text in files.items():
            file = self._folder / "disk" / path.lstrip("/")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(dedent(text))

    def power_on(self):
        words = [self._folder, ":".join(map(str, self._layers)), self._cgroup, self.machine]
        enter = ["env", "-i", f"PATH={SYSTEM_PATH}", "nsenter", f"--net={self._network.path}"]
        self._keeper = Keeper([*enter, "bash", _BOOT, *words], self._folder / "console")

    def wait_until_booted(self):
        def booted():
            assert self._keeper.running, f"{self.name} did not boot\n{self._console()}"
            asked = ("systemctl", "is-active", "multi-user.target")
            return self._init() and self.run(*asked, check=False).returncode == 0

        wait_until(booted, what=f"{self.name} to boot", timeout=300, interval=1, explain=self._console)

    def power_off(self):
        """In good order, as `systemctl poweroff` does."""
        os.kill(self._init(), _POWER_OFF)
        wait_until(lambda: not self._keeper.running, what=f"{self.name} to halt", timeout=300)
        self._keeper.stop()

    def reboot(self):
        init = self._init()
        os.kill(init, _REBOOT)
        wait_until(lambda: self._init() not in (init, None), what=f"{self.name} to restart", timeout=300)
        self.wait_until_booted()

    def cut_power(self):
        if self._keeper:
            self._keeper.stop()
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            os.rmdir(folder)

    def close(self):
        self.cut_power()
        self._network.close()

    @contextlib.contextmanager
    def unplugged(self):
        self._switch.ip(f"link set to-{self.name} down")
        yield
        self._switch.ip(f"link set to-{self.name} up")

    @contextlib.contextmanager
    def cut_off_from(self, other):
        """All others, Prometheus among them, still reach both."""
        self._network.ip(f"route add blackhole {other.address}")
        yield
        self._network.ip(f"route delete blackhole {other.address}")

    def run(self, *words, user="root", **options):
        """Run a command, as any of its users. Takes `stdin`, `check` and `timeout`; see `.stdout`."""
        __tracebackhide__ = True
        home = _HOMES.get(user, f"/home/{user}")
        become = [] if user == "root" else ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        environment = ["env", "-i", "-C", home, f"PATH={SYSTEM_PATH}", f"HOME={home}", "LANG=C.UTF-8"]
        enter = ["env", f"PATH={SYSTEM_PATH}", "nsenter", "--all", f"--target={self._init()}"]
        return run([*enter, *become, *environment, *words], **options)

    def shell(self, script, **options):
        __tracebackhide__ = True
        return self.run("sh", "-ec", dedent(script), **options)

    def configure(self, config):
        """Append to HTCondor's configuration. Daemons see it after a reconfig or a restart."""
        self.shell("cat >>/etc/condor/config.d/50-lab.config", stdin=dedent(config) + "\n")

    def ads(self, *words):
        """What a tool says with -json, as dicts."""
        return json.loads(self.run(*words, "-json").stdout.strip() or "[]")

    def log(self, name):
        """The text of one of HTCondor's logs, also while the host is off."""
        path = self._folder / "disk/var/log/condor" / name
        return path.read_text(errors="replace") if path.exists() else ""

    def _init(self):
        """The pid of its systemd on the real machine, or None."""
        with contextlib.suppress(OSError):
            for pid in (self._cgroup / "init.scope/cgroup.procs").read_text().split():
                status = Path(f"/proc/{pid}/status").read_text()
                if f"NSpid:\t{pid}\t1\n" in status:
                    return int(pid)
        return None

    def _console(self):
        return tail(self._folder / "console")


def _cgroup_root():
    """systemd needs version 2. On a machine that mounts both versions, it enforces no limits there."""
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, path, kind, options, *_ = line.split()
        if kind == "cgroup2" and options.startswith("rw"):
            return Path(path)
    raise UnavailableError("booting a host needs a writable cgroup2 file system")
