"""The state file of every released format opens whole. Add a file for a new format; never edit an old one."""

import json
import shutil
from pathlib import Path

import pytest

from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.state import FORMAT_VERSION, StateFile
from htcondor_exporter.settings.loading import load_settings
from htcondor_exporter.sources.files.needs import FileKind, FileSpec
from htcondor_exporter.sources.files.source import file_sources

STATES = Path(__file__).parents[2] / "data" / "state"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def saved(request):
    return STATES / f"format-{request.param}.json"


@pytest.fixture
def hub(saved, tmp_path):
    file, settings = StateFile(tmp_path), load_settings(None, {})
    shutil.copy(saved, file.path)
    yield Hub(settings.selection, settings.caps, started=1, state=file.load())
    file.close()


def test_counters_and_memories_are_kept(saved, hub):
    before = json.loads(saved.read_text())["collectors"]
    served = {family.metric.name: family.series for family in hub.families()}
    for name in ("htcondor_log_lines_total", "htcondor_hook_failures_total"):
        (counters,) = (part["counters"][name] for part in before.values() if name in part["counters"])
        assert served[name] == {tuple(labels): value for labels, value, _ in counters}
        assert any(served[name].values())
    for name in before:
        part = hub.state().collectors[name]
        kept = json.loads(bytes(part.counters))
        for metric, counters in before[name]["counters"].items():
            assert [each for each in counters if each not in kept[metric]] == [], metric
        assert json.loads(bytes(part.memory)).items() >= before[name]["memory"].items(), name


def test_a_log_is_resumed_from_its_bookmark(saved, hub, tmp_path):
    """The file is another one by now, so the bookmark must lead to a gap and to reading it all."""
    path = tmp_path / "MasterLog"
    path.write_text("12/25/26 11:00:00 a line\n" * 3)
    old_path = json.loads(saved.read_text())["sources"]["log MasterLog"]["checkpoint"]["path"]

    def moved(key):
        found = hub.saved(key, 0)
        return found._replace(checkpoint=found.checkpoint.replace(old_path.encode(), bytes(path)), age=0)

    spec = FileSpec(FileKind.DAEMON_LOG, str(path), "MasterLog", "master")
    (source,) = file_sources([spec], hub.needs, saved=moved, interval=1, timezone=None)
    batches = [next(iter(each.records.values())) for each in source.poll() if each.records]
    source.close()
    assert (sum(batch.lines for batch in batches), sum(batch.gaps for batch in batches)) == (3, 1)
