"""A long negotiation cycle, as its log and its process show it."""

import pytest

from htcondor_exporter.collectors.negotiator.running_cycle import LOG, RunningCycles
from htcondor_exporter.sources.files.needs import Batch, FileKind, FileSpec
from htcondor_exporter.sources.layout import Layout
from htcondor_exporter.sources.processes import DaemonProcess, Host

STARTED = b"12/27/26 07:28:30 ---------- Started Negotiation Cycle ----------\n"
FINISHED = STARTED.replace(b"Started", b"Finished")


def write(cycles, time, text):
    spec = FileSpec(FileKind.DAEMON_LOG, "log", "NegotiatorLog", "negotiator", "GPU")
    cycles.on_log(Batch(spec, "log", time, LOG.search([text]), lines=text.count(b"\n")))


def running_and_quiet(cycles, time, cpu=0, started=0):
    process = DaemonProcess("negotiator", "GPU", 1, started, cpu, 0, None, None, 0)
    samples = list(cycles.on_host(Host(time, Layout("cm"), [process], {}, [], [])))
    assert all(sample.labels == ("GPU@cm",) for sample in samples)
    return [sample.value for sample in samples]


def test_a_line_or_some_cpu_is_progress():
    cycles = RunningCycles({})
    assert running_and_quiet(cycles, 50) == []
    write(cycles, 100, FINISHED + STARTED)
    write(cycles, 110, b"")
    assert running_and_quiet(cycles, 160) == [60, 60]
    write(cycles, 170, b"12/27/26 07:29:40 Negotiating with alice\n")
    assert running_and_quiet(cycles, 200) == [100, 30]
    assert running_and_quiet(cycles, 300, cpu=1) == [200, 0]


@pytest.mark.parametrize(
    ("end", "started"), [(FINISHED, 0), (b"Aborting negotiation cycle\n", 0), (b"", 150)]
)
def test_a_cycle_ends_in_the_log_or_with_its_process(end, started):
    cycles = RunningCycles({})
    write(cycles, 100, STARTED + end)
    assert running_and_quiet(cycles, 200, started=started) == [0, 0]


@pytest.mark.parametrize(
    ("line", "edges"),
    [
        (b"---------- Started Negotiation Cycle ----------", [True]),
        (b"---------- Finished Negotiation Cycle ----------", [False]),
        (b"Aborting negotiation cycle", [False]),
        (b"Started Negotiation Cycle", []),
        (b"-- Started negotiation cycle", []),
        (b"Aborting Negotiation Cycle", []),
    ],
)
def test_only_the_whole_wording_starts_or_ends_a_cycle(line, edges):
    assert LOG.search([b"12/25/26 05:00:35 " + line + b"\n"]) == edges
