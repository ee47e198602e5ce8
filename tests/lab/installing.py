"""What the tests of the install routes need: their tools, and Debian trees to spoil."""

import functools
import shutil
import sys
from pathlib import Path

from lab.exporter import Exporter
from lab.machine import CHECKOUT, UnavailableError, run
from lab.tree import _CACHE, Tree, _install_builder, _step

UV = [sys.executable, "-m", "uv", "--quiet"]
_BASE_PACKAGES = "python3,python3-venv,ca-certificates,procps,rpm,tzdata"


def slowly(*command, **options):
    __tracebackhide__ = True
    return run(command, timeout=1800, **options)


def from_debian(program, package):
    if not shutil.which(program):
        _step("apt-get", "update", "-q")
        _step("apt-get", "-oDPkg::Lock::Timeout=300", "install", "-qy", "--no-install-recommends", package)
    return program


def from_conda(package, program):
    """The path of a program that Debian lacks."""
    prefix = _CACHE / package.replace("=", "")
    if not (prefix / "bin" / program).exists():
        if not shutil.which("micromamba"):
            raise UnavailableError(f"installing {package} needs micromamba")
        slowly("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package)
    return prefix / "bin" / program


@functools.cache
def debian_base():
    """A tar file of a bare Debian 12, whose Python is 3.11."""
    file, draft = _CACHE / "bookworm.tar", _CACHE / "bookworm.draft.tar"
    settings = Tree().path.with_suffix(".apt")
    if not file.exists():
        mirror = _install_builder(_CACHE / "apt.lock")
        sources = [f"deb {mirror} bookworm main"] if mirror else []
        options = ["--variant=apt", f"--aptopt={settings}", f"--include={_BASE_PACKAGES}"]
        _step("unshare", "--mount", "mmdebstrap", *options, "bookworm", draft, *sources)
        draft.rename(file)
    return file


class Throwaway(Tree):
    """A tree in `path` to install into: a bare Debian 12, or a copy of the tree of an HTCondor version."""

    def __init__(self, path, version=None):
        self.path = path
        if version:
            slowly("cp", "-a", Tree(version).path, path)
        else:
            path.mkdir()
            slowly("tar", "-C", path, "-xf", debian_base())

    def offline(self, *words, **options):
        __tracebackhide__ = True
        return slowly("unshare", "--net", *self.command(words), **options)


class Installation(Exporter):
    """An exporter that `command(words)` starts, in place of this checkout's."""

    def __init__(self, command, *arguments, **options):
        super().__init__(*arguments, **options)
        self._command = command

    def command(self, *words):
        return [str(word) for word in self._command(words)]


def deployment_files():
    """What `assets` must write, by its path in the repository."""
    places = ("deploy", "docs/runbooks.md", "grafana/dashboards", "grafana/provisioning")
    names = run(["find", *places, "-type", "f"], cwd=CHECKOUT).stdout.splitlines()
    return {Path(name): (CHECKOUT / name).read_bytes() for name in names}
