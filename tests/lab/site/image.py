"""The disk that every host starts from: a Debian tree under three cached layers.

The layers add systemd, the installed .deb, and this checkout's source in place of the .deb's. So a change to
the source costs seconds, and only a change to the packaging builds the .deb again.
"""

import fcntl
import functools
import hashlib
import shutil
import sys
import time
from pathlib import Path

from lab.machine import CHECKOUT, run
from lab.tree import _CACHE, Tree, _step

_LAYERS = _CACHE / "hosts"
_SOURCE = CHECKOUT / "exporter/htcondor_exporter"
_PACKAGING = ("pyproject.toml", "packages", "deploy/systemd")
_KEPT_UNUSED = 24 * 3600

_IN_LAYER = """
lower=$1 layer=$2 input=$3 script=$4
mount -t overlay overlay -o "lowerdir=$lower,upperdir=$layer/files,workdir=$layer/work" "$layer/root"
cp /etc/hosts /etc/resolv.conf "$layer/root/etc/"
mount --rbind /dev "$layer/root/dev"
mount --bind -o ro "$input" "$layer/root/mnt"
chroot "$layer/root" sh -ec "$script"
"""
# The masked units would reach the kernel or the console that all hosts share, or hide a host's /tmp.
_ADD_SYSTEMD = """
apt-get update -q
apt-get install -qy --no-install-recommends systemd mount
systemctl disable prometheus prometheus-alertmanager
systemctl mask systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service \
    systemd-pstore.service console-getty.service getty@tty1.service fstrim.timer apt-daily.timer \
    apt-daily-upgrade.timer tmp.mount run-lock.mount dev-hugepages.mount dev-mqueue.mount \
    sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount
rm -f /etc/condor/config.d/00-*
"""
_INSTALL_PACKAGE = "dpkg -i /mnt/*.deb && systemctl enable htcondor-exporter"
_REPLACE_SOURCE = """
cd /usr/lib/htcondor-exporter
find packages/htcondor_exporter -name '*.py' -delete
tar -C /mnt --exclude=__pycache__ -c . | tar -C packages/htcondor_exporter -x
bin/python -I -m compileall -qq packages/htcondor_exporter
"""


@functools.cache
def layers(version):
    """The folders that make up a host's disk, as overlayfs takes them: the topmost first."""
    tree = Tree(version).path
    packaging = _digest(*(CHECKOUT / name for name in _PACKAGING))
    _LAYERS.mkdir(exist_ok=True)
    with (_LAYERS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        name = f"{tree.name}-{_digest(Path(__file__))}-{(tree / '.built').stat().st_mtime:.0f}"
        stack = _add_layer([tree], name, _ADD_SYSTEMD, lambda: _LAYERS)
        stack = _add_layer(stack, f"{name}-{packaging}", _INSTALL_PACKAGE, lambda: _package(packaging))
        stack = _add_layer(stack, f"{name}-{packaging}-{_digest(_SOURCE)}", _REPLACE_SOURCE, lambda: _SOURCE)
        for folder in _LAYERS.glob("*-*"):
            if time.time() - folder.stat().st_mtime > _KEPT_UNUSED:
                _step("rm", "-rf", "--one-file-system", folder)
    return stack


def _add_layer(below, name, script, make_input):
    """`script` runs in the layer, with the folder that `make_input` gives at /mnt."""
    layer = _LAYERS / name
    if not (layer / "built").exists():
        shutil.rmtree(layer, ignore_errors=True)
        for part in ("files", "work", "root"):
            (layer / part).mkdir(parents=True)
        lower = ":".join(map(str, below))
        _step("unshare", "--mount", "sh", "-ec", _IN_LAYER, "-", lower, layer, make_input(), script)
        (layer / "built").touch()
    layer.touch()
    return [layer / "files", *below]


def _package(packaging):
    folder = _LAYERS / f"package-{packaging}"
    if not any(folder.glob("*.deb")):
        run([sys.executable, CHECKOUT / "packages/build.py", folder, "deb"], timeout=1200)
    return folder


def _digest(*places):
    digest = hashlib.sha256()
    for place in places:
        for path in sorted([place, *place.rglob("*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:10]
