"""`report`, on the recordings of real pools and on model-written records."""

import csv
import gzip
import io
import json
import shutil
import time
from html.parser import HTMLParser
from pathlib import Path

import pytest

from htcondor_exporter.cli.main import main
from lab import model_week
from lab.run_outcomes import SECRET
from lab.run_records import START, download, epoch, quoted

RECORDINGS = Path(__file__).parents[2] / "data" / "recordings"
FORMATS = ("text", "html", "csv", "json")
HOUR = 3600


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("CONDOR_CONFIG", "/dev/null")

    def run(*arguments, command="report"):
        status = main([command, "--htcondor.timezone=UTC", *map(str, arguments)])
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return run


@pytest.fixture
def report(printed):
    return lambda *arguments: json.loads(printed("--format=json", *arguments))


@pytest.fixture
def history(tmp_path):
    def write(*records):
        (tmp_path / "epoch_history").write_text("".join(records))
        return tmp_path / "epoch_history"

    return write


def seconds(report, unit="core_hours"):
    return {row["outcome"]: round(row[unit] * HOUR) for row in report["outcomes"]}


@pytest.mark.parametrize("form", FORMATS)
def test_one_users_report_names_nobody_else_and_no_secret(printed, form):
    text = printed(RECORDINGS / "run-outcomes-25.14", "--user=bob@pool.test", f"--format={form}")
    assert "lab://down.example" in text
    assert "alice" not in text
    assert SECRET not in text


def test_a_packed_copy_counts_once(report, tmp_path):
    folder = shutil.copytree(RECORDINGS / "run-outcomes-25.14", tmp_path / "spool")
    before = report(folder)
    (rotated,) = folder.glob("epoch_history.*")
    (folder / f"{rotated.name}.gz").write_bytes(gzip.compress(rotated.read_bytes()))
    assert report(folder) == before


def test_history_stands_in_for_what_the_epoch_history_has_rotated_away(report, tmp_path):
    folder = shutil.copytree(RECORDINGS / "run-outcomes-25.14", tmp_path / "spool")
    before = report(folder)
    next(folder.glob("epoch_history.*")).unlink()
    after = report(folder)
    assert "The epoch history starts at" in str(after["coverage"])
    assert "the earlier runs are missing" in str(after["coverage"])
    assert "missing" not in str(before["coverage"])
    assert after["outcomes"][0]["runs"] == before["outcomes"][0]["runs"]
    assert seconds(after)["unknown"] > 0
    assert "evicted" not in seconds(after)


def test_it_says_what_the_files_cover_and_what_they_lack(report, history):
    now = int(time.time())
    path = history(epoch(1, HOUR, now - 73 * HOUR), epoch(2, HOUR, now - 2 * HOUR))
    week, day = report(path, "--since=7d"), report(path, "--since=1d")
    assert week["coverage"][0].startswith("The files cover 3 days")
    assert "lack the first 4 days" in week["coverage"][1]
    assert (week["total"]["core_hours"], day["total"]["core_hours"]) == (2, 1)


def test_a_user_is_not_blamed_for_evictions(report, history):
    path = history(
        epoch(1, HOUR, owner="careless", ExitCode=1),
        epoch(2, 5 * HOUR, owner="unlucky", VacateReasonCode=1014, RemoteHost='"slot1@node2"'),
    )
    found = report(path)
    assert [(row["user"], row["wasted_core_hours"]) for row in found["users"]] == [
        ("careless@pool.test", 1),
        ("unlucky@pool.test", 0),
    ]
    assert [(row["machine"], row["main_waste"]) for row in found["machines"]] == [
        ("node2", "evicted"),
        ("node1", "failed"),
    ]


def test_the_request_that_would_have_been_enough_fits_every_run(report, history):
    def runs(program, *peaks_mib, seconds=HOUR, **attributes):
        asked = {
            "Cmd": f'"{program}"',
            "RequestMemory": 16384,
            "RequestCpus": 8,
            "RemoteUserCpu": 2.5 * seconds,
        }
        return "".join(
            epoch(1, seconds, ResidentSetSize=mib * 1024, **asked | attributes) for mib in peaks_mib
        )

    found = report(
        history(
            runs("wasteful", 100, 1000, 200),
            runs("spiky", 100, 100, 12_000, RemoteUserCpu=7 * HOUR),
            runs("too short to sample", 100, seconds=10),
            runs("never finished", 100, ExitCode=1),
            runs("killed", 100, RequestCpus=1),
            runs("killed", 100, RequestCpus=1, VacateReasonCode=34, VacateReasonSubCode=102),
        )
    )
    assert [
        (row["program"], row["enough"]) for row in found["oversized_memory"] + found["oversized_cpus"]
    ] == [
        ("wasteful", "request_memory = 1280M"),
        ("wasteful", "request_cpus = 3"),
    ]


def test_waits_are_percentiles_and_unmeasured_gpus_are_not_called_idle(report, history):
    found = report(history(*(epoch(n, QDate=START - n) for n in range(1, 101)), epoch(GPUsProvisioned=36)))
    assert [list(row.values()) for row in found["waits"]] == [
        ["cpu", 100, 50, 90, 99, 100],
        ["gpu", 1, 60, 60, 60, 60],
    ]
    assert [(row["idle_gpu_hours"], row["unmeasured_gpu_hours"]) for row in found["gpus"]] == [(None, 1)]


def test_the_summary_names_what_stands_out_and_nothing_else(report, history):
    found = report(history(*model_week.records()))
    assert [sentence.split()[0] for sentence in found["summary"][1:-1]] == [
        "genomes@example.org",
        "node17.example.org",
        *["genomes@example.org"] * 2,
        "language@example.org",
        str(found["failing_transfers"][0]["failures"]),
    ]
    assert found["oversized_memory"][0]["enough"] == "request_memory = 26G"
    assert report(history(epoch(1), epoch(2, ExitCode=1), epoch(3, 200, VacateReasonCode=1014)))[
        "summary"
    ] == [
        "Core-hours wasted: 25% in ways that users can mend, 50% in ways that the site can mend.",
        "alice@pool.test wasted the most: 0.03 core-hours, or 25% of their own.",
        "Half of the CPU jobs started within 60 s.",
    ]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "text",
    [
        '"><script>alert(1)<br>',
        "=HYPERLINK(A1)",
        " +1+1",
        "-1+1",
        "x;=1+1",
        "[bold]x[link=y]",
        "\x1b[2J\x9b0m",
        "{{ 7*7 }}",
    ],
)
def test_users_text_stays_text(printed, history, text):
    named = {"User": quoted(text), "Cmd": quoted(text), "RemoteHost": quoted(text), "AcctGroup": quoted(text)}
    path = history(
        epoch(RequestCpus=8, AccountingGroup='"g.u"', **named),
        epoch(ExitCode=1, **named),
        download("https://a.example/x", error=text),
    )
    shown = text.strip().replace("\x1b", "\ufffd").replace("\x9b", "\ufffd")
    terminal, page = printed(path), Tags(printed(path, "--format=html"))
    assert terminal.count(shown) == page.text.count(shown) == 9
    assert terminal.replace("\n", "").isprintable()
    assert not page.tags & {"script", "br", "link", "img"}
    assert not page.attributes & {"src", "href"}
    assert "script" not in Tags(printed(path, "--format=html", f"--user={text}")).tags
    table = printed(path, "--format=csv")
    assert len({len(row) for row in csv.reader(io.StringIO(table))}) == 1
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(table), delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))] == []


@pytest.mark.parametrize("form", FORMATS)
def test_a_time_with_no_runs_is_a_report_too(printed, history, form):
    assert "The files cover" in printed(history(epoch(start=1_700_000_000)), "--since=1d", f"--format={form}")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent"], 1, "absent: cannot be read"),
        ([__file__], 1, "found no history"),
        ([], 1, "run this on an access point, or name the files"),
        (["--user=", __file__], 2, "--user needs a name"),
    ],
)
def test_what_cannot_be_reported_is_named(capsys, monkeypatch, arguments, status, message):
    monkeypatch.setenv("CONDOR_CONFIG", "/dev/null")
    assert main(["report", *arguments]) == status
    out, err = capsys.readouterr()
    assert (out, message in err) == ("", True)
