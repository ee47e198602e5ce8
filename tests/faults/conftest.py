import pytest

from lab.scribe import Scribe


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
