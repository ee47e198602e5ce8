import pytest

from lab.scribe import Scribe

_LONGEST = ("test_freshness", "test_stalls", "test_reloads")


def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in _LONGEST)


@pytest.fixture
def logs(folder):
    (folder / "log").mkdir()
    return folder / "log"


@pytest.fixture
def scribe(logs):
    return Scribe(logs / "SchedLog")


@pytest.fixture
def on_logs(logs, scribe, make_exporter):
    """Makes an exporter that follows the scribe's folder, with no pool."""
    made = []

    def make(*flags, **options):
        made.append(make_exporter(None, f"--htcondor.log-dir={logs}", *flags, **options))
        return made[-1]

    yield make
    for exporter in made:
        assert "Traceback" not in exporter.log, exporter.log
