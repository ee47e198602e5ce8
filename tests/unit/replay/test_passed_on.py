"""Logs as people pass them on give the findings of the logs themselves."""

import io
import tarfile
import textwrap
import zipfile

import pytest

DENIAL = (
    "PERMISSION DENIED to condor@example.org from host 192.0.2.61 for command 0 (UPDATE_STARTD_AD), "
    "access level ADVERTISE_STARTD: reason: cached result for ADVERTISE_STARTD"
)
COLLECTOR_LOG = [f"03/02/26 04:0{minute}:00 {DENIAL}" for minute in range(3)]
MASTER_LOG = ["03/02/26 04:01:30 The SCHEDD (pid 1440) died due to signal 11 (Segmentation fault)"]
HOLD = "012 (041.00{}.000) 2026-03-02 04:00:00 Job was held."


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def denials(found):
    return [(case["fields"]["host"], case["count"]) for case in found.of("permission_denied")]


@pytest.mark.parametrize(
    "prefix",
    [
        *("Mar 02 04:00:00 cm condor_collector[812]: ", "2026-03-02T04:00:00+0000 cm condor[812]: "),
        *("cm-1  | ", "[pod/cm-0/collector] ", "2026-03-02T04:00:00.123456789Z stdout F "),
        *("/var/log/condor/CollectorLog:", "/var/log/condor/CollectorLog:17:", "17:", "    17\t"),
        *("> ", "> > ", "    ", "# ", "// ", "> cm-1  | "),
        *("\x1b[36mcm-1  |\x1b[0m ", "\x1b[35m\x1b[KCollectorLog\x1b[m\x1b[K\x1b[36m\x1b[K:\x1b[m\x1b[K"),
    ],
)
def test_a_prefix_on_each_line(verdict, write, prefix):
    found = verdict(write("paste.txt", text(prefix + line for line in COLLECTOR_LOG)))
    assert denials(found) == [("192.0.2.61", 3)]
    assert [file["content"] for file in found.files] == ["CollectorLog"]


@pytest.mark.parametrize("width", [64, 72, 80])
@pytest.mark.parametrize("quote", ["", "> "])
def test_lines_that_a_mail_program_wrapped(verdict, write, width, quote):
    lines = (quote + part for line in COLLECTOR_LOG for part in textwrap.wrap(line, width))
    assert denials(verdict(write("mail.txt", text(lines)))) == [("192.0.2.61", 3)]


@pytest.mark.parametrize("length", [90, 300])
def test_a_long_line_of_the_sender_s_own_does_not_hide_the_wrapping(verdict, write, length):
    lines = [part for line in COLLECTOR_LOG for part in textwrap.wrap(line, 72)]
    mail = text([*lines, "", ("Any idea why? " * 30)[:length]])
    assert denials(verdict(write("mail.txt", mail))) == [("192.0.2.61", 3)]


def test_the_no_break_spaces_of_a_web_page(verdict, write):
    copied = text(COLLECTOR_LOG).replace(" ", "\xa0")
    assert denials(verdict(write("archive.txt", copied))) == [("192.0.2.61", 3)]


def test_lines_that_a_terminal_cut(verdict, write):
    lines = (line[start : start + 80] for line in COLLECTOR_LOG for start in range(0, len(line), 80))
    assert denials(verdict(write("screen.txt", text(lines)))) == [("192.0.2.61", 3)]


def test_the_frames_of_a_stack_are_no_wrapped_line(verdict, cases):
    (dump,) = verdict(cases / "schedd-crash-loop/SchedLog").of("stack_dump")
    assert dump["fields"]["reason"].endswith("frames)")


def test_the_output_of_tail_on_several_logs(verdict, write):
    lines = ["$ tail *Log", "==> CollectorLog <==", *COLLECTOR_LOG, "", "==> MasterLog <==", *MASTER_LOG]
    found = verdict(write("paste.txt", text(lines)))
    assert denials(found) == [("192.0.2.61", 3)]
    assert [case["fields"]["daemon"] for case in found.of("daemon_died")] == ["schedd"]
    assert found.warnings == []


@pytest.mark.parametrize("form", ["tar", "gz", "xz", "zip"])
def test_an_archive(verdict, write, tmp_path, form):
    members = {"log/CollectorLog": text(COLLECTOR_LOG), "../../MasterLog": text(MASTER_LOG)}
    packed = io.BytesIO()
    if form == "zip":
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(fileobj=packed, mode="w" if form == "tar" else f"w:{form}") as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content.encode()))
    path = write("a/b/night", packed.getvalue())
    found = verdict(path)
    assert (denials(found), len(found.of("daemon_died"))) == ([("192.0.2.61", 3)], 1)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_events_that_grep_left_without_their_dots(verdict, replay, write):
    reason = ["\tTransfer input files failure", "\tCode 13 Subcode 2"]
    lines = [HOLD.format(0), *reason, "--", HOLD.format(1), *reason, "--", HOLD.format(2), *reason]
    path = write("held.txt", text(lines))
    assert replay(path).page.sum("htcondor_job_holds_total", reason="transfer_input_error") == 3
    assert (verdict(path).verdict, verdict(path).warnings) == ("trouble", [])


def test_bare_events_keep_their_line_numbers(verdict, write):
    starts = [f"001 (041.00{job}.000) 2026-03-02 03:00:00 Job executing on host: <a:1>" for job in range(2)]
    (held,) = verdict(write("grep.txt", text([*starts, HOLD.format(0), HOLD.format(1)]))).of("jobs_held")
    assert (held["line"], held["count"]) == (3, 2)


def test_a_guessed_year_is_said(replay, write):
    with_year = write("a/CollectorLog", text(COLLECTOR_LOG))
    without = write("b/CollectorLog", text(COLLECTOR_LOG).replace("/26 ", " "))
    assert "is a guess" not in replay(with_year, output="summary").out
    assert "have no year, so 20" in replay(without, output="summary").out


def test_many_folders_do_not_bury_the_verdict(replay, write, tmp_path):
    for job in range(30):
        write(f"run{job}/job.log", f"000 ({job:03}.000.000) 2026-03-02 04:00:00 Job submitted\n...\n")
    assert "run0/job.log and 29 more" in replay(tmp_path, output="summary").out


@pytest.mark.parametrize("prompt", ["[mira@ap1 ~]$ ", "$\n", "root@ap1:~# \n"])
def test_a_prompt_in_place_of_the_last_dots(verdict, write, prompt):
    event = text([HOLD.format(0), "\tTransfer input files failure", "\tCode 13 Subcode 2"])
    submit = "000 (041.000.000) 2026-03-02 03:00:00 Job submitted\n...\n"
    (held,) = verdict(write("screen.txt", submit + event + prompt)).of("jobs_held")
    assert held["fields"]["reason"] == "Transfer input files failure"
