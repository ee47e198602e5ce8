"""Ways to break a site of separate hosts. The end of the `with` mends it."""

import contextlib
import json
import re

_TOKEN = "/etc/condor/tokens.d/pool"
_PASSWORD = "/etc/condor/passwords.d/POOL"
_EXECUTE = "/var/lib/condor/execute"
SLEEPER = {"executable": "/bin/sleep", "arguments": 3600}
TREE_OF_COLLECTORS = {
    "cm": "use feature:ChildCollector(1)\nUPDATE_VIEW_COLLECTOR_WITH_TCP = true",
    "ep1": "COLLECTOR_HOST = $(CONDOR_HOST)?sock=collector1\nTRUST_DOMAIN = $(CONDOR_HOST)",
}


def restart_htcondor(host):
    host.run("systemctl", "restart", "condor", timeout=300)


def retire(site, host):
    """The step that docs/guides/maintenance.md gives."""
    ad = f'MyType = "DaemonMaster"\nName = "{host.machine}"\nRetired = true\n'
    site.cm.run("condor_advertise", "UPDATE_MASTER_AD", stdin=ad)


@contextlib.contextmanager
def without_token(site):
    """ep1 restarts without its token, and without the pool password from which it could make one."""
    site.ep1.shell(f"mv {_TOKEN} {_PASSWORD} /root")
    restart_htcondor(site.ep1)
    yield
    give_new_token(site, site.ep1)


@contextlib.contextmanager
def revoked_token(site):
    """A revocation bites only once the collector has restarted, since sessions outlast it."""
    site.ep1.run("mv", _PASSWORD, "/root")
    claims = re.search(r"Payload: (\{.*\})", site.ep1.run("condor_token_list").stdout)[1]
    site.cm.configure(f'SEC_TOKEN_REVOCATION_EXPR = jti =?= "{json.loads(claims)["jti"]}"')
    restart_htcondor(site.cm)
    yield
    give_new_token(site, site.ep1)


@contextlib.contextmanager
def read_only_execute(site):
    """ep1 can start no job, while ep2 runs the same jobs well."""
    site.ep1.shell(f"mount --bind {_EXECUTE} {_EXECUTE} && mount -o remount,bind,ro {_EXECUTE}")
    site.submit(SLEEPER | {"arguments": 20, "should_transfer_files": "YES"}, 400)
    yield
    site.ep1.run("umount", "--lazy", _EXECUTE)


@contextlib.contextmanager
def powered_off(host):
    host.power_off()
    yield
    host.power_on()


@contextlib.contextmanager
def no_cores_left(site):
    """The only execute point is shut down in good order, and jobs wait."""
    with powered_off(site.ep1):
        site.submit(SLEEPER, 152)
        yield


@contextlib.contextmanager
def dead_until_retired(site):
    site.ep1.cut_power()
    yield
    retire(site, site.ep1)


@contextlib.contextmanager
def exporter_stopped(host):
    host.run("systemctl", "stop", "htcondor-exporter")
    yield
    host.run("systemctl", "start", "htcondor-exporter")


@contextlib.contextmanager
def hung_child_collector(site):
    """The site needs `TREE_OF_COLLECTORS`."""
    pid = site.cm.shell("grep -la 'collecto[r]1' /proc/[0-9]*/cmdline || true").stdout.split("/")[2]
    site.cm.shell(f"kill -STOP {pid}")
    yield
    site.cm.shell(f"kill -CONT {pid}")


def give_new_token(site, host, *options):
    token = site.cm.run("condor_token_create", "-identity", f"condor@{site.cm.machine}", *options).stdout
    host.shell(f"umask 077 && cat >{_TOKEN} && sleep 2", stdin=token)
    restart_htcondor(host)
