"""A file gives the same result however it was saved, and says so where it cannot."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
from datetime import datetime

import pytest

_SAMPLES = [
    "header-forms/default/SchedLog",
    "header-forms/default/ShadowLog",
    "header-forms/default/EventLog",
    "header-forms/cat/EventLog",
    "header-forms/fds/EventLog",
    "dagman-killed-25.14/killed.dag.dagman.log",
    "shadow-delay-25.14/history",
    "shadow-delay-25.14/epoch_history",
    "shadow-delay-25.14/queue.txt",
    "shadow-delay-25.14/ads.txt",
]
_WAYS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "byte-order mark": lambda data: codecs.BOM_UTF8 + data,
    "powershell": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "no final newline": lambda data: data.rstrip(b"\n"),
    "prompt": lambda data: b"[root@ap1 condor]# cat the-file\n" + data,
    "windows prompt": lambda data: b"PS C:\\Users\\a b> type the-file\n" + data,
    "banner": lambda data: b"\n\n-- Schedd: vm : <192.0.2.1:9618?... @ 12/25/26 11:11:13\n" + data,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}


@pytest.mark.parametrize("way", _WAYS)
@pytest.mark.parametrize("sample", _SAMPLES)
def test_saved_another_way_under_another_name(replay, recordings, write, sample, way):
    clean = replay(recordings / sample)
    saved = replay(write("from-a-colleague.txt", _WAYS[way]((recordings / sample).read_bytes())))
    assert any(sample.value for sample in clean.page.samples)
    assert saved.out == clean.out
    assert len(saved.warnings) == len(clean.warnings)


@pytest.mark.parametrize("sample", _SAMPLES)
def test_standard_input(replay, recordings, monkeypatch, sample):
    packed = gzip.compress((recordings / sample).read_bytes())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert replay("-").page.text == replay(recordings / sample).out


def test_a_name_that_lies_about_the_packing(replay, recordings, write):
    sample = recordings / _SAMPLES[0]
    assert replay(write("SchedLog.gz", sample.read_bytes())).page.text == replay(sample).out


@pytest.mark.parametrize("sample", ["shadow-delay-25.14/history", "shadow-delay-25.14/queue.txt"])
def test_latin_1_bytes(replay, recordings, write, sample):
    data = (recordings / sample).read_bytes().replace(b'\nIwd = "', b'\nIwd = "/caf\xe9')
    assert b"\xe9" in data
    assert replay(write("file", data)).page.text == replay(recordings / sample).out


@pytest.mark.parametrize(
    "log", ["MasterLog", "CollectorLog", "NegotiatorLog", "SchedLog", "ShadowLog", "StartLog"]
)
def test_an_excerpt_with_no_banner_and_no_name(replay, recordings, write, log):
    lines = (recordings / "shadow-delay-25.14" / log).read_text().splitlines(keepends=True)
    excerpt = "".join(line for line in lines if line[0].isdigit() and "**" not in line)
    assert replay(write("paste.txt", excerpt)).page.text == replay(write(log, excerpt)).out


@pytest.mark.parametrize("time_format", ["%d.%m.%Y %H:%M:%S", "%b %d %H:%M:%S", "[%Y-%m-%d %H:%M:%S]"])
def test_a_sites_own_time_format(replay, cases, write, time_format):
    def restamped(stamp):
        return datetime.strptime(stamp[0], "%m/%d/%y %H:%M:%S").strftime(time_format)

    clean = cases / "schedd-crash-loop/MasterLog"
    text = re.sub(r"(?m)^\S{8} \S{8}", restamped, clean.read_text())
    assert replay(write("master.txt", text)).page.text == replay(clean).out


@pytest.mark.parametrize(
    ("sample", "metric"),
    [
        ("header-forms/default/EventLog", "htcondor_job_events_total"),
        ("header-forms/cat/EventLog", "htcondor_job_events_total"),
        ("header-forms/fds/EventLog", "htcondor_job_events_total"),
        ("shadow-delay-25.14/history", "htcondor_job_terminations_total"),
        ("shadow-delay-25.14/queue.txt", "htcondor_jobs"),
    ],
)
def test_a_cut_last_record_alone_is_skipped(replay, recordings, write, sample, metric):
    data = (recordings / sample).read_bytes()
    result = replay(write("cut", data[: -30 if "EventLog" in sample else -900]))
    assert result.page.sum(metric) == replay(recordings / sample).page.sum(metric) - 1
    assert "cut: skipped 1 " in result.err


@pytest.mark.parametrize(
    ("sample", "cut", "metric"),
    [
        ("dagman-killed-25.14/killed.dag.dagman.log", 20, "htcondor_job_events_total"),
        ("shadow-delay-25.14/queue.txt", 400, "htcondor_jobs"),
        ("header-forms/default/SchedLog", 20, "htcondor_log_lines_total"),
    ],
)
def test_a_cut_first_record_alone_is_skipped(replay, recordings, write, sample, cut, metric):
    result = replay(write("cut", (recordings / sample).read_bytes()[cut:]))
    assert result.page.sum(metric) == replay(recordings / sample).page.sum(metric) - 1
    assert "cut: skipped 1 " in result.err


def test_a_line_beyond_the_limit_is_counted_and_costs_only_itself(replay, cases, write):
    first, rest = (cases / "schedd-crash-loop/MasterLog").read_text().split("\n", 1)
    result = replay(write("MasterLog", f"{first}\n{'x' * 3_000_000}\n{rest}"))
    assert result.page.sum("htcondor_daemon_exits_total") == 4
    assert "skipped 1 line" in result.err


def test_a_packed_file_that_ends_early(replay, recordings, write):
    packed = gzip.compress((recordings / "healthy-25.14/EventLog").read_bytes())
    result = replay(write("EventLog.gz", packed[: len(packed) * 3 // 4]))
    assert 0 < result.page.sum("htcondor_job_terminations_total") < 241
    assert "EventLog.gz: was read only in part" in result.err


def test_dates_without_a_year_cross_new_year(replay, cases, write):
    log = write("MasterLog", (cases / "old-startd-hung-hook/MasterLog").read_bytes())
    os.utime(log, (datetime(2011, 3, 1).timestamp(),) * 2)
    assert re.search("2010-12-31 18:00:00 to 2011-01-01 ", replay(log, output="summary").out)


def test_a_copy_takes_its_year_from_the_files_beside_it(replay, write, tmp_path):
    write("MasterLog", "01/01/19 00:10:00 The SCHEDD (pid 7) exited with status 4\n")
    write("job.log", "000 (001.000.000) 12/31 23:50:00 Job submitted from host: <192.0.2.1:9618>\n...\n")
    assert "2018-12-31 23:50:00 to 2019-01-01 00:10:00" in replay(tmp_path, output="summary").out


def test_the_repeated_hour_across_a_rotation(replay, write, tmp_path):
    write("MasterLog.old", "10/25/26 02:50:00 The SCHEDD (pid 7) exited with status 4\n")
    write("MasterLog", "10/25/26 02:10:00 The SCHEDD (pid 8) exited with status 4\n")
    summary = replay(tmp_path, "--htcondor.timezone=Europe/Berlin", output="summary").out
    assert ", 20 minutes\n" in summary


def test_a_zone_that_does_not_fit_is_pointed_out(replay, recordings):
    folder = recordings / "header-forms/no-pid"
    assert "6 h early: name its zone with --htcondor.timezone" in replay(folder).err
    assert not replay(folder, "--htcondor.timezone=America/Chicago").warnings


def test_what_cannot_be_read_is_named(replay, cases, write, tmp_path):
    write("notes.txt", "Call the admin.\n")
    write("syslog", "Dec 25 11:00:00 ap1 kernel: eth0 is up\n")
    write("core", bytes(range(256)) * 10)
    write("SchedLog", "")
    os.mkfifo(tmp_path / "procd_pipe")
    write("logs.zip", b"PK\x03\x04 and no more")

    result = replay(tmp_path, tmp_path / "absent")
    assert (result.status, result.out) == (1, "")
    for problem in (
        "notes.txt: is no log",
        "syslog: is no log",
        "core: is no log",
        "SchedLog: left out: is empty",
        "logs.zip: could not be unpacked",
        "absent: cannot be read: No such file",
        "error: nothing could be read",
    ):
        assert problem in result.err
    assert replay(tmp_path, cases / "schedd-crash-loop").page.sum("htcondor_daemon_exits_total") == 4
