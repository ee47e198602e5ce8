"""Builds the sdist, the wheel, the .deb and the .rpm: `python packages/build.py FOLDER [deb]`.

With `deb`, it leaves out the .rpm and needs no rpmbuild.
Both OS packages hold one tree. Its environment borrows the system's interpreter and none of its packages.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

_HERE = Path(__file__).resolve().parent
_CHECKOUT = _HERE.parent
_PROJECT = tomllib.loads((_CHECKOUT / "pyproject.toml").read_text())["project"]
_HOME = "usr/lib/htcondor-exporter"
# Enterprise Linux 8 has glibc 2.28. Left alone, an installer picks wheels for this machine's.
_PLATFORM = f"{platform.machine()}-manylinux_2_28"
_PYTHONS = ("3.11", "3.12", "3.13", "3.14")
# Enterprise Linux 8, 9 and 10 all have 3.12, and dnf installs the first that is named.
_RPM_PYTHONS = ("python3.12", "python3.13", "python3.14", "python3.11")
_DEB_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def build(output: Path, work: Path, *, rpm: bool = True) -> None:
    _uv("build", "--out-dir", work, _CHECKOUT)
    (wheel,), (sdist,) = work.glob("*.whl"), work.glob("*.tar.gz")
    fields = {
        "version": wheel.name.split("-")[1],
        "release": os.environ.get("RELEASE", "1"),
        "summary": _PROJECT["description"],
    }
    installed = _install_for_each_python(wheel, work)
    _lay_out(work / "deb", installed)
    for built in (sdist, wheel, _deb(work / "deb", fields)):
        print(shutil.copy(built, output))
    if rpm:
        _lay_out(work / "rpm", installed)
        print(shutil.copy(_rpm(work / "rpm", fields), output))


def _install_for_each_python(wheel: Path, work: Path) -> dict[str, Path]:
    """The first decides the versions, so that the others' compiled modules fit its sources."""
    installed, pins = {}, work / "pins.txt"
    pins.touch()
    for python in _PYTHONS:
        installed[python] = target = work / python
        wanted = [f"--python-version={python}", f"--python-platform={_PLATFORM}", "--only-binary=:all:"]
        _uv("pip", "install", "--link-mode=copy", "--target", target, "--constraints", pins, *wanted, wheel)
        names = (path.stem.replace("-", "==") for path in target.glob("*.dist-info"))
        pins.write_text("\n".join(names))
    return installed


def _lay_out(root: Path, installed: Mapping[str, Path]) -> None:
    home = root / _HOME
    first, *others = installed.values()
    shutil.copytree(
        first, home / "packages", ignore=shutil.ignore_patterns("bin", ".lock", "direct_url.json")
    )
    for other in others:
        # A compiled module has its Python in its name, so one folder serves them all.
        for module in other.rglob("*.cpython-*.so"):
            shutil.copy(module, home / "packages" / module.relative_to(other))
    for python in installed:
        _link(home / f"lib/python{python}/site-packages", "../../packages")
    _link(home / "bin/python", "/usr/bin/python3")
    _write(home / "pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n")

    for command, entry in _PROJECT["scripts"].items():
        module, function = entry.split(":")
        script = (
            f"#!/{_HOME}/bin/python -I\nfrom {module} import {function}\n\nraise SystemExit({function}())\n"
        )
        _write(root / "usr/bin" / command, script, 0o755)
    for unit in (_CHECKOUT / "deploy/systemd").glob("*.service"):
        _write(root / "usr/lib/systemd/system" / unit.name, unit.read_text())
    _write(root / "etc/htcondor-exporter/config.yml", (_CHECKOUT / "deploy/systemd/config.yml").read_text())


def _deb(root: Path, fields: Mapping[str, str]) -> Path:
    architecture = _DEB_ARCHITECTURES[platform.machine()]
    size = sum(path.lstat().st_size for path in root.rglob("*")) // 1024
    control = _filled("control", **fields, architecture=architecture, size=str(size))
    _write(root / "DEBIAN/control", control)
    _write(root / "DEBIAN/conffiles", "/etc/htcondor-exporter/config.yml\n")
    for script in ("postinst", "prerm", "postrm"):
        _write(root / "DEBIAN" / script, _filled(script), 0o755)
    file = root.parent / f"htcondor-exporter_{fields['version']}-{fields['release']}_{architecture}.deb"
    _run("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, file)
    return file


def _rpm(root: Path, fields: Mapping[str, str]) -> Path:
    top = root.with_name("rpmbuild")
    pythons = {
        "pythons": " ".join(_RPM_PYTHONS),
        "any_python": f"({' or '.join(_RPM_PYTHONS)})",
        "python_packages": ", ".join(_RPM_PYTHONS),
    }
    _write(top / "package.spec", _filled("htcondor-exporter.spec", **fields, **pythons, tree=str(root)))
    _run("rpmbuild", "--quiet", "-bb", f"--define=_topdir {top}", f"--dbpath={top}/db", top / "package.spec")
    (file,) = top.glob("RPMS/*/*.rpm")
    return file


class _Template(Template):
    delimiter = "@"


def _filled(name: str, **fields: str) -> str:
    functions = (_HERE / "functions.sh").read_text()
    return _Template((_HERE / name).read_text()).substitute(fields, functions=functions)


def _link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def _uv(*words: str | Path) -> None:
    _run(sys.executable, "-m", "uv", "--quiet", *words, "--python", sys.executable)


def _run(*words: str | Path) -> None:
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def main(arguments: Sequence[str]) -> str | None:
    if not arguments or list(arguments[1:]) not in ([], ["deb"]):
        return __doc__
    rpm = len(arguments) == 1
    tools = ("dpkg-deb", "rpmbuild") if rpm else ("dpkg-deb",)
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        return (
            f"{' and '.join(missing)} not found (Debian: dpkg and rpm; Enterprise Linux: dpkg and rpm-build)"
        )
    os.umask(0o022)
    output = Path(arguments[0])
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        build(output, Path(work), rpm=rpm)
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
