import shutil
import sys

import pytest

from lab import NEWEST, public_folder
from lab.installing import from_debian, slowly
from lab.machine import CHECKOUT


@pytest.fixture(scope="session")
def dist():
    """What `make packages` builds."""
    from_debian("rpmbuild", "rpm")
    folder = public_folder("dist")
    slowly("nice", "-n5", sys.executable, CHECKOUT / "packages/build.py", folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def pool(make_module_pool):
    """With three held jobs."""
    pool = make_module_pool(NEWEST)
    pool.submit({"executable": "/bin/true", "hold": True}, 3)
    return pool


@pytest.fixture
def sees_the_pool():
    """Checks pool scope and host scope against what the `pool` fixture is known to hold."""

    def check(exporter):
        exporter.wait_for_value("htcondor_jobs", 3, status="held")
        exporter.wait_for(lambda page: page.sum("htcondor_slot_cpus") == 8)
        exporter.wait_for_value("htcondor_master_up", 1)
        exporter.wait_for_value("htcondor_source_up", 1, target="SchedLog")
        exporter.wait_for_value("htcondor_exporter_state_saved", 1)

    return check
