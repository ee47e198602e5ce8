import json
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from htcondor_exporter.cli.main import main
from lab import Page

_DATA = Path(__file__).parents[2] / "data"


@dataclass
class Replayed:
    status: int
    out: str
    err: str

    @property
    def page(self):
        assert self.status == 0, self.err
        return Page(self.out)

    @property
    def warnings(self):
        return [line for line in self.err.splitlines() if line.startswith("warning:")]


class Report(SimpleNamespace):
    """What `--format json` printed."""

    def of(self, kind):
        return [case for group in self.findings for case in group["sightings"] if case["kind"] == kind]


@pytest.fixture
def recordings():
    return _DATA / "recordings"


@pytest.fixture
def cases():
    return _DATA / "cases"


@pytest.fixture(autouse=True)
def local_zone():
    """This machine's zone is UTC, until the test calls this with another."""
    with pytest.MonkeyPatch.context() as patch:

        def change(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        change("UTC0")
        yield change
    time.tzset()


@pytest.fixture
def replay(capsys):
    def run(*arguments, output="metrics"):
        status = main(["replay", f"--format={output}", *map(str, arguments)])
        return Replayed(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def to_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return to_file


@pytest.fixture
def verdict(replay):
    def run(*arguments):
        replayed = replay(*arguments, output="json")
        assert replayed.status == 0, replayed.err
        return Report(**json.loads(replayed.out))

    return run
