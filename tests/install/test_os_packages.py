"""The .deb and the .rpm, each in a Debian tree that is thrown away."""

import os
import re
import subprocess
import sys

import pytest

from lab import NEWEST, public_folder
from lab.installing import Installation, Throwaway, from_debian, slowly
from lab.machine import CHECKOUT

USER = "htcondor-exporter"
CONFIG = "/etc/htcondor-exporter/config.yml"
STATE = "/var/lib/htcondor-exporter"
# Debian's rpm knows nothing of what dpkg has installed.
COMMANDS = {
    "deb": (["dpkg", "--install"], ["dpkg", "--remove"]),
    "rpm": (["rpm", "--upgrade", "--nodeps"], ["rpm", "--erase", "--nodeps"]),
}


@pytest.fixture(scope="module")
def next_dist(dist):
    slowly(
        "nice",
        "-n5",
        sys.executable,
        CHECKOUT / "packages/build.py",
        dist / "next",
        env=os.environ | {"RELEASE": "2"},
    )
    return dist / "next"


@pytest.fixture
def make_tree():
    folder = public_folder("tree")
    yield lambda version=None: Throwaway(folder / "root", version)
    slowly("rm", "-rf", "--one-file-system", folder)


def as_the_unit_runs_it(tree, pool):
    def command(words):
        own = [word for word in words if not word.startswith("--state.dir")]
        env = pool.env | {"STATE_DIRECTORY": STATE}
        return tree.command(["htcondor-exporter", f"--config.file={CONFIG}", *own], user=USER, env=env)

    tree.offline("install", "-d", "-m700", "-o", USER, STATE)
    return Installation(command)


@pytest.mark.parametrize("kind", COMMANDS)
def test_install_upgrade_and_remove(kind, dist, next_dist, make_tree, pool, sees_the_pool):
    install, remove = COMMANDS[kind]
    tree = make_tree()
    tree.offline(*install, *dist.glob(f"*.{kind}"))
    assert not list(tree.path.glob("etc/systemd/system/*/htcondor-exporter*")), "a unit is enabled"
    assert "takes no arguments" in tree.offline("htcondor-exporter-fds", "-h", check=False).stderr

    with as_the_unit_runs_it(tree, pool) as exporter:
        sees_the_pool(exporter)
        assert exporter.scrape().series("htcondor_user_jobs", user="__other__") == []
        lines = exporter.wait_for_value("htcondor_log_lines_total", lambda n: n > 0, log="NegotiatorLog")
        assert exporter.stop() == 0

        (tree.path / CONFIG[1:]).write_text("limit: {user: 0}\n")
        tree.offline(*install, *next_dist.glob(f"*.{kind}"))
        assert exporter.start().scrape().value(
            "htcondor_log_lines_total", log="NegotiatorLog"
        ) >= lines.value("htcondor_log_lines_total", log="NegotiatorLog")
        exporter.wait_for_value("htcondor_user_jobs", 3, user="__other__", status="held")
        assert exporter.stop() == 0

    tree.offline(*remove, "htcondor-exporter")
    assert not (tree.path / "usr/lib/htcondor-exporter").exists()
    assert any((tree.path / STATE[1:]).iterdir())


def test_the_deb_and_the_systems_bindings_do_not_meet(dist, make_tree, pool, sees_the_pool):
    tree = make_tree(NEWEST)
    where = ("-W", "ignore", "-c", "import htcondor2; print(htcondor2.__file__)")
    before = tree.offline("python3", *where).stdout
    tree.offline("dpkg", "--install", *dist.glob("*.deb"))
    assert tree.offline("python3", *where).stdout == before
    assert tree.offline("/usr/lib/htcondor-exporter/bin/python", *where).stdout.startswith(
        "/usr/lib/htcondor-"
    )
    with as_the_unit_runs_it(tree, pool) as exporter:
        sees_the_pool(exporter)


def test_the_rpm_runs_where_there_is_no_python_3_11(dist, make_tree, pool, sees_the_pool):
    """As on Enterprise Linux 10."""
    tree = make_tree(NEWEST)
    assert not (tree.path / "usr/bin/python3.11").exists()
    slowly("rpm", f"--root={tree.path}", "--install", "--nodeps", *dist.glob("*.rpm"))
    with as_the_unit_runs_it(tree, pool) as exporter:
        sees_the_pool(exporter)


def test_the_rpm_suits_enterprise_linux_8(dist, tmp_path):
    (rpm,) = dist.glob("*.rpm")
    archive = subprocess.check_output(["rpm2cpio", rpm])
    versions = {int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", archive)}
    assert 17 <= max(versions) <= 28
    query = ("rpm", f"--dbpath={tmp_path}", "--query", "--package", rpm)
    assert "(python3.12 or python3.13 or python3.14 or python3.11)" in slowly(*query, "--requires").stdout
    assert ".so" not in slowly(*query, "--provides").stdout


@pytest.mark.parametrize(("unit", "worst"), [("htcondor-exporter", 20), ("htcondor-exporter-fds", 12)])
def test_the_units_are_valid_and_hardened(unit, worst, dist, make_tree):
    analyze = from_debian("systemd-analyze", "systemd")
    tree = make_tree()
    tree.offline("dpkg", "--install", *dist.glob("*.deb"))
    file = tree.path / f"usr/lib/systemd/system/{unit}.service"
    verified = slowly(analyze, "verify", "--recursive-errors=no", f"--root={tree.path}", file)
    assert verified.stderr == ""
    slowly(analyze, "security", "--offline=true", f"--threshold={worst}", file)
