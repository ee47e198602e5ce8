"""Any change of a metric's name, labels, help or value on a recorded pool must show as a diff."""

from pathlib import Path

import pytest

GOLDEN = Path(__file__).parents[2] / "data" / "golden"


@pytest.mark.parametrize("name", ["healthy-25.14", "run-outcomes-25.14", "hook-failures-23.9"])
def test_a_recording_gives_its_golden_scrape(name, recordings, replay):
    expected = (GOLDEN / f"{name}.prom").read_text().splitlines()
    assert replay(recordings / name).out.splitlines() == expected, "if it is meant, run `make golden`"
