"""The image, built by buildah on a bare Debian, and run as a container engine would run it."""

import json
import os
from pathlib import Path

import pytest

from lab import NEWEST, public_folder
from lab.installing import Installation, debian_base, from_debian, slowly
from lab.machine import CHECKOUT, run

# Arguments: the root, its one writable volume, FROM TO pairs, "--", the command.
ENTER = """
root=$1; mount --bind "$root" "$root"; mount --bind "$2" "$root/var/lib/htcondor-exporter"; shift 2
while [ "$1" != -- ]; do mkdir -p "$root$2"; mount --bind -o ro "$1" "$root$2"; shift 2; done; shift
mount -t proc proc "$root/proc"; mount --rbind /dev "$root/dev"; mount -o remount,bind,ro "$root"
exec "$@"
"""
TOKENS_ONLY = """
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_READ_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS, IDTOKENS
TRUST_DOMAIN = pool.test
"""


class Image:
    def __init__(self, folder):
        self._folder = folder
        self._program = from_debian("buildah", "buildah")
        base = self._buildah("from", "scratch")
        self._buildah("add", base, debian_base(), "/")
        self._buildah("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base)
        self._buildah("commit", "--rm", base, "base")
        options = ["--pull-never", "--format=docker", "--build-arg=BASE=base", "--tag=exporter"]
        if authority := os.environ.get("PIP_CERT"):
            options += [f"--volume={authority}:/ca.crt:ro", "--build-arg=PIP_CERT=/ca.crt"]
        self._buildah("bud", *options, CHECKOUT)
        self.config = json.loads(self._buildah("inspect", "--type=image", "exporter"))["Docker"]["config"]
        self.root = Path(self._buildah("mount", self._buildah("from", "--pull-never", "exporter")))

    def command(self, words, mounts=(), env=()):
        """With a read-only root, and pids of its own. The network is this machine's."""
        volume = self._folder / f"volume{len(list(self._folder.iterdir()))}"
        run(["cp", "-a", self.root / "var/lib/htcondor-exporter", volume])
        enter = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", ENTER, "-", self.root, volume]
        become = ["chroot", f"--userspec={self.config['User']}", self.root]
        return [*enter, *mounts, "--", *become, "env", "-i", *self.config["Env"], *env, *words]

    def exporter(self, *flags, mounts=()):
        def command(words):
            own = [word for word in words if not word.startswith("--state.dir")]
            return self.command([*self.config["Entrypoint"], *own], mounts)

        return Installation(command, None, *flags)

    def is_healthy(self, exporter):
        kind, *check = self.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        command = self.command(check, env=[f"HEALTH_URL={exporter.url}/-/healthy"])
        return run(command, check=False).returncode == 0

    def _buildah(self, *words):
        store = [f"--root={self._folder}/store", f"--runroot={self._folder}/run", "--storage-driver=vfs"]
        env = os.environ | {"BUILDAH_ISOLATION": "chroot"}
        return slowly("nice", "-n5", self._program, *store, *words, env=env).stdout.strip()


@pytest.fixture(scope="module")
def image():
    folder = public_folder("image")
    try:
        yield Image(folder)
    finally:
        slowly("rm", "-rf", "--one-file-system", folder)


def test_it_is_not_root_and_cannot_write(image):
    assert run(image.command(["id", "-u"])).stdout == "10618\n"
    assert "Read-only file system" in run(image.command(["touch", "/tmp/file"]), check=False).stderr


def test_pool_scope_with_only_a_token(image, make_pool, folder):
    pool = make_pool(NEWEST, TOKENS_ONLY)
    pool.submit({"executable": "/bin/true", "hold": True}, 2)
    token = pool.run("condor_token_create", "-identity", "exporter@pool.test", "-authz", "READ").stdout
    (folder / "token").write_text(token)
    os.chown(folder / "token", 0, 10618)
    (folder / "token").chmod(0o440)

    with image.exporter(f"--htcondor.pool={pool.address}") as exporter:
        exporter.wait_for_value("htcondor_up", 0)
    flags = (f"--htcondor.pool={pool.address}", "--htcondor.token-dir=/tokens")
    with image.exporter(*flags, mounts=[folder, "/tokens"]) as exporter:
        exporter.wait_for_value("htcondor_jobs", 2, status="held")
        exporter.wait_for(lambda page: page.sum("htcondor_slot_cpus") == 8)
        exporter.wait_for_value("htcondor_exporter_state_saved", 1)
        assert image.is_healthy(exporter)
    assert not image.is_healthy(exporter)


def test_host_scope_with_logs_and_proc(image, pool):
    flags = ("--htcondor.log-dir=/host/log", "--path.procfs=/host/proc")
    with image.exporter(*flags, mounts=[pool.log_dir, "/host/log", "/proc", "/host/proc"]) as exporter:
        exporter.wait_for_value("htcondor_master_up", 1)
        exporter.wait_for_value("htcondor_log_lines_total", lambda lines: lines > 0, log="NegotiatorLog")
        with pool.frozen("schedd") as pid:
            limit = int(Path(f"/proc/{pid}/limits").read_text().partition("Max open files")[2].split()[0])
            exporter.wait_for_value("htcondor_process_max_fds", limit, daemon="schedd")
