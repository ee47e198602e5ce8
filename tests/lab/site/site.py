"""A pool as an admin would install it: separate hosts, tokens, the .deb, and HTCondor's default timers."""

import contextlib
import json
import secrets
import shutil
import uuid

from lab.machine import http_get, public_folder
from lab.page import Page
from lab.service import Service
from lab.site import image
from lab.site.host import DOMAIN, Host
from lab.site.monitoring import SiteAlertmanager, SitePrometheus
from lab.site.network import Switch
from lab.tree import NEWEST
from lab.waiting import wait_until

_ROLES = {"cm": "central_manager", "ap": "submit", "ep": "execute"}
# Kernel tuning would change the real machine, and benchmarks would eat its cores. No timer is changed.
_CONFIG = f"""
CONDOR_HOST = cm.{DOMAIN}
use role:get_htcondor_{{role}}
ENABLE_KERNEL_TUNING = false
RUNBENCHMARKS = false
BASE_CGROUP =
STARTD_DETECT_GPUS =
ENABLE_URL_TRANSFERS = false
NUM_CPUS = 4
MEMORY = 4096
"""
# As get_htcondor does it: every host has the pool password, and makes its own token from it.
_FIRST_BOOT = f"""
install -d -m700 /etc/condor/passwords.d /etc/condor/tokens.d
printf %s {{password}} | condor_store_cred add -c -i -
umask 077
condor_token_create -identity condor@cm.{DOMAIN} >/etc/condor/tokens.d/pool
"""
_JOB_DEFAULTS = {"transfer_executable": "false", "request_memory": 32, "request_disk": 1024}


class Site(Service):
    """Hosts named cm, ap or ep, with or without a number, which are its attributes. Use it in a `with`.

    `config` maps a host's name to more HTCondor configuration, and `settings` to its exporter's config.yml.
    The key "*" stands for every host.
    """

    def __init__(self, version=NEWEST, hosts=("cm", "ap", "ep1", "ep2"), *, config=None, settings=None):
        self.version = version
        self.hosts = {}
        self.prometheus = self.alertmanager = None
        self._names = hosts
        self._config = config or {}
        self._settings = settings or {}
        self._made = contextlib.ExitStack()

    def start(self):
        layers = image.layers(self.version)
        self.folder = public_folder("site")
        self._made.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._switch = self._own(Switch("10.77.0.254"))
        for number, name in enumerate(self._names, 1):
            self.hosts[name] = self._own(Host(name, f"10.77.0.{number}", self._switch, layers, self.folder))
            setattr(self, name, self.hosts[name])
        self._write_disks()

        # A daemon whose first update finds no collector would not send another for five minutes.
        managers = [host for name, host in self.hosts.items() if name.startswith("cm")]
        self._boot(managers)
        self._boot([host for host in self.hosts.values() if host not in managers])
        return self

    def close(self):
        self._made.close()

    def monitor(self, *, edit=str, timers=None):
        """Start Prometheus and Alertmanager, and wait until every host is scraped.

        Only a test that cannot wait for the shipped clocks gives `edit` or `timers`: see the two classes.
        """
        self.wait_for(self.discovered, lambda listed: listed >= self.machines, what="/sd to list every host")
        self.alertmanager = self._own(SiteAlertmanager(self._switch, timers=timers, version=self.version))
        self.alertmanager.start()
        self.prometheus = self._own(
            SitePrometheus(self._switch, self.folder / "hosts", self.alertmanager, self.version, edit)
        )
        self.prometheus.start()
        self.wait_for(
            lambda: {labels["machine"] for labels, _ in self.prometheus.query("htcondor_exporter_info")},
            lambda scraped: scraped >= self.machines,
            what="Prometheus to scrape every host",
        )
        return self

    @property
    def machines(self):
        return {host.machine for host in self.hosts.values()}

    def get(self, host, path):
        """(status, text) from the exporter on a host."""
        with self._switch.entered():
            return http_get(f"http://{host.address}:10618{path}")

    def page(self, host):
        status, text = self.get(host, "/metrics")
        return Page(text if status == 200 else "")

    def discovered(self):
        """The machines that the central manager's /sd lists."""
        status, text = self.get(self.cm, "/sd")
        groups = json.loads(text) if status == 200 else []
        return {group["labels"]["__meta_htcondor_machine"] for group in groups}

    def submit(self, description, count=1, *, user="alice", host=None):
        lines = [f"{name} = {value}" for name, value in (_JOB_DEFAULTS | description).items()]
        (host or self.ap).run("condor_submit", "-", user=user, stdin="\n".join([*lines, f"queue {count}\n"]))

    def jobs(self, constraint="true"):
        return self.ap.ads("condor_q", "-allusers", "-constraint", constraint, "-attributes", "JobStatus")

    def wait_for(self, probe, accept=bool, *, timeout=300, interval=1, **options):
        """`wait_until`, with the end of each MasterLog in the message of a time-out."""
        __tracebackhide__ = True

        def explain():
            return "\n".join(
                f"--- {name}\n{host.log('MasterLog')[-600:]}" for name, host in self.hosts.items()
            )

        return wait_until(probe, accept, timeout=timeout, interval=interval, explain=explain, **options)

    def _own(self, part):
        self._made.callback(part.close)
        return part

    def _write_disks(self):
        # The full name goes first, or daemons advertise the short one.
        names = "".join(f"{host.address} {host.machine} {name}\n" for name, host in self.hosts.items())
        (self.folder / "hosts").write_text(names := f"127.0.0.1 localhost\n{names}")
        password = secrets.token_hex()
        for name, host in self.hosts.items():
            host.prepare(
                {
                    "/etc/hostname": host.machine,
                    "/etc/hosts": names,
                    "/etc/resolv.conf": "",
                    "/etc/machine-id": f"{uuid.uuid4().hex}\n",
                    "/etc/first-boot": _FIRST_BOOT.format(password=password),
                    "/etc/condor/config.d/01-role.config": _CONFIG.format(role=_ROLES[name[:2]]),
                    "/etc/condor/config.d/40-lab.config": self._config.get("*", "") + "\n",
                    "/etc/condor/config.d/50-lab.config": self._config.get(name, "") + "\n",
                }
            )
            if settings := self._settings.get(name, self._settings.get("*")):
                host.prepare({"/etc/htcondor-exporter/config.yml": settings})

    def _boot(self, hosts):
        for host in hosts:
            host.power_on()
        for host in hosts:
            host.wait_until_booted()
        for host in hosts:
            asked = ("condor_status", "-any", "-constraint", f'Machine == "{host.machine}"', "-af", "Name")
            self.wait_for(
                lambda asked=asked: self.cm.run(*asked, check=False).stdout.strip(),
                what=f"{host.name} to join the pool",
                timeout=400,
            )
