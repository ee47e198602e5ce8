"""A large state is saved as its changes, and comes back the same wherever a crash cuts them."""

import os
import shutil
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from htcondor_exporter.runtime.delta import applied, delta_between
from htcondor_exporter.runtime.state import CollectorState, State, StateFile

STATES = Path(__file__).parents[2] / "data" / "state"


def state(lines):
    """Of about 40 kB, with a count at each end."""
    series = [[[f"node{n}"], lines if n in (0, 1499) else n, 1798000000] for n in range(1500)]
    counters = msgspec.Raw(msgspec.json.encode({"htcondor_runs_total": series}))
    return State(1, {"runs": CollectorState(counters)})


@pytest.fixture
def file(tmp_path):
    file = StateFile(tmp_path / "state")
    yield file
    file.close()


@pytest.fixture
def journal(file):
    return file.path.with_name("state.journal")


@given(st.binary(max_size=300), st.lists(st.tuples(st.integers(0, 9000), st.integers(0, 200), st.binary())))
@settings(derandomize=True, deadline=None, database=None)
def test_a_delta_gives_the_new_text(seed, edits):
    old = new = seed * 30
    for at, removed, inserted in edits:
        new = new[:at] + inserted + new[at + removed :]
    assert applied(old, delta_between(old, new, 10_000)) == new


def test_a_small_change_writes_little(file, journal):
    file.save(state(0))
    whole = file.path.read_bytes()
    for lines in range(1, 101):
        file.save(state(lines))
    assert file.path.read_bytes() == whole
    assert journal.stat().st_size < 100 * 100
    assert file.load() == state(100)


def test_a_journal_that_is_cut_anywhere_gives_the_last_whole_change(file, journal):
    file.save(state(0))
    ends = []
    for lines in (1, 2, 3):
        file.save(state(lines))
        ends.append(journal.stat().st_size)
    states, content = [state(lines) for lines in range(4)], journal.read_bytes()
    for size in range(len(content) + 1):
        # After a power cut, a file can be long enough and end in zeros.
        for rest in (b"", bytes(100)):
            journal.write_bytes(content[:size] + rest)
            whole = sum(journal.read_bytes().startswith(content[:end]) for end in ends)
            assert file.load() == states[whole]


def test_the_journal_of_an_earlier_state_is_ignored(file, journal):
    """As after a crash between writing the state whole and deleting the journal."""
    file.save(state(0))
    file.save(state(1))
    earlier = journal.read_bytes()
    file.save_whole(state(2))
    assert not journal.exists()
    journal.write_bytes(earlier)
    assert file.load() == state(2)


@pytest.mark.parametrize("name", ["state.json", "state.journal"])
def test_a_deleted_file_is_made_again(file, name):
    file.save(state(0))
    file.save(state(1))
    os.unlink(file.path.with_name(name))
    file.save(state(2))
    assert file.load() == state(2)


def test_the_journal_does_not_grow_for_ever(file, journal):
    for turn in range(30):
        noise = msgspec.Raw(msgspec.json.encode(os.urandom(20_000)))
        file.save(latest := State(1, state(turn).collectors | {"noise": CollectorState(memory=noise)}))
        assert not journal.exists() or journal.stat().st_size <= 4 * file.path.stat().st_size
    assert file.load() == latest


def test_a_released_state_goes_on_with_a_journal_and_is_left_whole_again(file):
    file.path.parent.mkdir()
    shutil.copy(STATES / "format-1.json", file.path)
    released = file.load()
    for lines in range(3):
        file.save(latest := State(1, released.collectors | state(lines).collectors, released.sources))
    assert file.load() == latest
    file.save_whole(latest)
    assert msgspec.json.decode(file.path.read_bytes(), type=State) == latest
