"""Fixtures over the lab, and what becomes of a test that this machine cannot run."""

import contextlib
import os
import shutil
from collections import Counter

import pytest

from lab import VERSIONS, Exporter, Pool, Prometheus, UnavailableError, public_folder

# So that a failure there shows its values.
pytest.register_assert_rewrite("lab.run_checks")

_NO_LAB = "the lab is unavailable: "

# The lab's files are read by other users than the one who runs the tests.
os.umask(0o022)


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    """Each HTCondor version in turn."""
    return request.param


@pytest.fixture
def folder():
    """Like tmp_path, but the exporter's user and the Debian trees can read it."""
    path = public_folder()
    yield path
    shutil.rmtree(path)


def _factory(kind, scope):
    @pytest.fixture(scope=scope)
    def fixture():
        """Takes the class's arguments, starts one (unless start=False), and cleans up."""
        with contextlib.ExitStack() as stack:

            def make(*arguments, start=True, **options):
                made = kind(*arguments, **options)
                stack.callback(made.close)
                return made.start() if start else made

            yield make

    return fixture


make_pool = _factory(Pool, "function")
make_exporter = _factory(Exporter, "function")
make_prometheus = _factory(Prometheus, "function")
make_module_pool = _factory(Pool, "module")
make_module_exporter = _factory(Exporter, "module")
make_module_prometheus = _factory(Prometheus, "module")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under --dist=loadgroup, keep a module's tests of one version on one worker, with their pool."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            version = item.callspec.params.get("version") if hasattr(item, "callspec") else None
            group = f"{item.path.parent.name}.{item.path.stem}"
            item.add_marker(pytest.mark.xdist_group(f"{group}-{version}" if version else group))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that lacks a part of the lab is skipped, except under CI, where it fails."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(UnavailableError):
        reason = f"{_NO_LAB}{call.excinfo.value}"
        if os.environ.get("CI"):
            report.longrepr = f"{reason} (CI is set, so this is a failure)"
        else:
            report.outcome = "skipped"
            report.longrepr = (str(item.path), item.location[1] + 1, reason)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    """Say what did not run, below everything else."""
    yield
    skipped = [each for each in terminalreporter.stats.get("skipped", []) if _NO_LAB in each.longrepr[2]]
    if not skipped:
        return
    terminalreporter.section(f"{len(skipped)} TESTS DID NOT RUN", sep="!", red=True, bold=True)
    for reason in sorted({each.longrepr[2] for each in skipped}):
        terminalreporter.line(reason, red=True, bold=True)
        for path, count in Counter(each.fspath for each in skipped if each.longrepr[2] == reason).items():
            terminalreporter.line(f"    {path}: {count}")
