"""Debian trees that hold HTCondor and Prometheus: built once, entered with chroot."""

import fcntl
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from lab.machine import IS_ROOT, SYSTEM_PATH, UnavailableError, run

_SUITES = {"25.14": "forky", "23.9": "trixie"}
VERSIONS = tuple(_SUITES)
NEWEST = VERSIONS[0]

_CACHE = Path(os.environ.get("POOL_CACHE", "/var/cache/htcondor-pool"))
_PACKAGES = "condor,procps,hostname,prometheus,prometheus-alertmanager"

# The mounts belong to a private namespace, so they end with the command.
_ENTER = """
tree=$1; shift
for shared in proc sys dev tmp; do mount --rbind "/$shared" "$tree/$shared"; done
mount --bind /etc/hosts "$tree/etc/hosts" 2>/dev/null || cp /etc/hosts "$tree/etc/hosts"
exec chroot "$tree" "$@"
"""


class Tree:
    """The tree of one HTCondor version. It shares /tmp, pids and the network with the machine."""

    layout = "RELEASE_DIR = /usr\nLIBEXEC = /usr/libexec/condor"
    daemon_user = "condor"

    def __init__(self, version=NEWEST):
        self.version = version
        self.path = _CACHE / _SUITES[version]
        if problem := _prepare(self.path):
            raise UnavailableError(f"no Debian tree with HTCondor {version}: {problem}")

    def command(self, words, *, user="root", cwd="/", env=None):
        """The command line that runs `words` inside the tree."""
        home = "/root" if user == "root" else f"/home/{user}"
        variables = {"PATH": SYSTEM_PATH, "HOME": home, **(env or {})}
        become = [] if user == "root" else ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        inside = [*become, "env", "-i", "-C", cwd, *(f"{k}={v}" for k, v in variables.items()), *words]
        enter = ["env", f"PATH={SYSTEM_PATH}", "unshare", "--mount", "sh", "-ec", _ENTER, "-", self.path]
        return [str(word) for word in (*enter, *inside)]


@functools.cache
def _prepare(tree):
    """Build the tree unless it is there. Return what prevents its use, if anything."""
    if not IS_ROOT:
        return "building and entering one needs root"
    try:
        _step("unshare", "--mount", "true")
        tree.parent.mkdir(parents=True, exist_ok=True)
        with tree.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (tree / ".built").exists():
                _build(tree)
    except (OSError, subprocess.TimeoutExpired, UnavailableError) as error:
        return str(error)
    return None


def _build(tree):
    print(f"Building a Debian {tree.name} tree in {tree}; this takes a minute, once.", file=sys.stderr)
    mirror = _install_builder(tree.parent / "apt.lock")
    # mmdebstrap starts from a blank apt configuration: hand it the machine's own settings.
    settings = tree.with_suffix(".apt")
    wanted = ("Acquire::Check-", "Acquire::http::Proxy", "Acquire::https::Proxy")
    lines = _step("apt-config", "dump").splitlines(keepends=True)
    settings.write_text("".join(line for line in lines if line.startswith(wanted)))
    _step("rm", "-rf", "--one-file-system", tree)
    sources = [f"deb {mirror} {tree.name} main"] if mirror else []
    options = ["--variant=apt", f"--aptopt={settings}", f"--include={_PACKAGES}"]
    # Its own namespace, so that a build that is killed leaves no mount.
    _step("unshare", "--mount", "mmdebstrap", *options, tree.name, tree, *sources)
    for user in ("alice", "bob"):
        _step("chroot", tree, "useradd", "-m", user)
    (tree / ".built").touch()


def _install_builder(lock_file):
    """Install mmdebstrap, and return this machine's Debian mirror if it has one."""
    if not shutil.which("apt-get"):
        raise UnavailableError("building one needs apt-get")
    with lock_file.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _step("apt-get", "update", "-q")
        _step(
            "apt-get", "-oDPkg::Lock::Timeout=300", "install", "-qy", "mmdebstrap", "debian-archive-keyring"
        )
        mirrors = _step("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    return mirrors[0] if mirrors else None


def _step(*command):
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "PATH": SYSTEM_PATH}
    # Importing `htcondor2` sets this, and HTCondor's package would then make its folders in other places.
    env.pop("CONDOR_CONFIG", None)
    done = run(command, check=False, timeout=1200, env=env, umask=0o022)
    if done.returncode:
        last_lines = " | ".join(done.stderr.splitlines()[-4:])
        raise UnavailableError(f"`{' '.join(map(str, command[:3]))}` failed: {last_lines}")
    return done.stdout
