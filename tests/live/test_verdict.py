"""The verdict on real pools, on the page and in `check`. tests/drills has every fault of `make break`."""

import json
import os
import shlex
import time
from collections import Counter

import pytest

from htcondor_exporter.cli.main import main
from lab import NEWEST, faults
from lab.browser import browse, overflowing
from lab.demo import NAMED_SCHEDD
from lab.incidents import submit_dag
from lab.run_records import download, epoch
from lab.status import Document, break_and_repair, checked, wait_for_page, wait_until_healthy

SECRETS = {
    "c1a1m5ec2e7": '<192.0.2.7:9618>#1790000000#12#[Encryption="YES";]c1a1m5ec2e7',
    "t0k3n51gn": "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.t0k3n51gn",
    "pa55w0rd": "https://mira:pa55w0rd@data.example.org/in.db",
    "qu3ry": "https://data.example.org/in.db?X-Amz-Signature=qu3ry",
}
MARKUP = "<img src=x onerror=alert(1)> [bold]"
ESCAPES = "\x1b[2J\x1b]0;title\x07"
HOSTILE = f"planted {MARKUP} {ESCAPES} {' '.join(SECRETS.values())} end"
SLEEPER = {"executable": "/bin/sleep", "arguments": 600}


@pytest.fixture(scope="module")
def pool(make_module_pool):
    config = (faults.FEW_DESCRIPTORS, NAMED_SCHEDD, "EVENT_LOG = $(LOG)/EventLog")
    return make_module_pool(NEWEST, "\n".join(config))


@pytest.fixture(scope="module")
def exporter(make_module_exporter, pool):
    return make_module_exporter(pool)


@pytest.mark.parametrize("fault", ["many_descriptors", "no_jobs_allowed", "negotiator_off"])
def test_the_headline_names_a_fault_until_it_is_repaired(pool, exporter, fault):
    during, _ = break_and_repair(pool, exporter, fault, timeout=120)
    assert "Runbook" in during.text("findings")


def test_check_exits_3_on_trouble_only_when_asked_and_its_command_works(pool, exporter):
    with faults.no_jobs_allowed(pool):
        code, status = checked(exporter)
        assert (code, status["verdict"], status["ok"]) == (3, "trouble", True)
        finding = status["findings"][0]
        assert (finding["kind"], finding["active"], finding["fields"]["limit"]) == (
            "no_jobs_allowed",
            True,
            "0",
        )
        assert str(pool.config_file) in pool.run(*shlex.split(finding["commands"][0])).stdout

        done = exporter.run("check", "--check.timeout=100s")
        assert done.returncode == 0
        assert done.stdout.splitlines()[-1].startswith("Verdict: trouble. MAX_JOBS_RUNNING is 0")


@pytest.fixture(scope="module")
def planted(pool, exporter):
    """The id of a job that is held for a hostile reason. SchedLog has errors with the same text."""
    reason = HOSTILE.replace('"', '\\"')
    (job,) = pool.submit(SLEEPER | {"periodic_hold": "true", "periodic_hold_reason": f'"{reason}"'})
    pool.submit(SLEEPER | {"requirements": f'Machine == "{reason}"'}, user="bob")
    pool.wait_for(lambda: pool.jobs("JobStatus == 5"))
    stamp = time.strftime("%m/%d/%y %H:%M:%S")
    with (pool.log_dir / "SchedLog").open("a") as log:
        log.write(f'{stamp} ERROR "{HOSTILE}" at line 12 in file ./src/condor_schedd.V6/schedd.cpp\n')
        log.write(f"{stamp} ERROR: an unheard-of failure: {HOSTILE}\n" * 3)
    quoted = (f"job {job} reason planted", 'ERROR "planted', "unheard-of failure: planted", "bob@pool.test")
    wait_for_page(exporter, lambda page: all(each in page.text("findings") for each in quoted))
    return job


def test_no_secret_or_escape_gets_into_any_output(pool, exporter, planted, folder, capsys, monkeypatch):
    def printed(*words):
        monkeypatch.setenv("CONDOR_CONFIG", os.devnull)
        assert main(list(map(str, words))) == 0
        return "".join(capsys.readouterr())

    (folder / "queue.txt").write_text(pool.run("condor_q", "-allusers", "-long").stdout)
    saved = (pool.log_dir / "SchedLog", pool.log_dir / "EventLog", folder / "queue.txt")
    # The report cuts an error shorter than the whole text, so each secret gets a transfer of its own.
    errors = (f"planted {MARKUP} {ESCAPES} {secret}" for secret in SECRETS.values())
    transfers = (download(f"https://host{n}.example/x", error=error) for n, error in enumerate(errors))
    (history := folder / "epoch_history").write_text(epoch() + "".join(transfers))

    as_text = {
        "check": exporter.run("check", "--check.timeout=100s").stdout,
        "why": exporter.run("why").stdout,
        "replay": printed("replay", *saved),
        "report": printed("report", history),
    }
    as_html = {"page": exporter.get("/")[1], "report html": printed("report", history, "--format=html")}
    as_data = {
        "json": exporter.get("/status.json")[1],
        "log": exporter.log,
        "check json": json.dumps(checked(exporter)),
        "why json": exporter.run("why", "--format=json").stdout,
        "replay json": printed("replay", *saved, "--format=json"),
        "report json": printed("report", history, "--format=json"),
        "report csv": printed("report", history, "--format=csv"),
    }
    outputs = as_text | as_html | as_data
    assert [name for name, text in outputs.items() if "planted" not in text] == []
    assert [name for name, text in as_text.items() if MARKUP not in " ".join(text.split())] == []
    assert [name for name, text in as_html.items() if "<img" in text or "&lt;img" not in text] == []
    outputs["metrics"] = exporter.get("/metrics")[1]
    unwanted = (*SECRETS, "\x1b", "\x07", "\\u001b")
    assert [(name, each) for name, text in outputs.items() for each in unwanted if each in text] == []


def test_in_a_browser_markup_stays_text_and_nothing_is_cut_off(exporter, planted):
    page = Document(browse(exporter.url).stdout)
    assert f"job {planted} reason planted {MARKUP}" in page.text("findings")
    assert not page.tags & {"img", "script"}
    for path, width in (("/", 390), ("/", 1280), ("/runbooks", 390)):
        assert overflowing(exporter, path, width) == []


def test_a_held_job_is_named_once_with_its_owner_and_is_over_when_it_goes(pool, exporter, planted):
    findings = Document(exporter.get("/")[1]).text("findings")
    assert "user alice@pool.test" in findings
    assert findings.count(f"job {planted} ") == 1

    pool.run("condor_rm", planted, user="alice")
    page = wait_for_page(exporter, lambda page: f"job {planted} reason planted" in page.text("over"))
    assert planted not in page.text("findings").split()
    assert "condor_release" not in page.text("over")


def test_the_pages_links_lead_somewhere(exporter):
    links = Document(exporter.get("/")[1]).links
    assert {"runbooks", "sd", "status.json"} <= links
    for link in links:
        path, _, anchor = link.partition("#")
        status, text = exporter.get(f"/{path.removeprefix('./')}")
        assert status == 200, link
        assert not anchor or f'id="{anchor}"' in text, link


def test_a_busy_healthy_pool_is_healthy(version, make_pool, make_exporter):
    """With what users do all day: jobs that fail, are held, evicted or removed, a DAG, and a full pool."""
    config = ("NUM_CPUS = 4", "EVENT_LOG = $(LOG)/EventLog", "SCHEDD_ENABLE_PER_USER_MATCH_LIMITS = false")
    pool = make_pool(version, "\n".join(config))
    exporter = make_exporter(pool)
    wait_until_healthy(exporter)

    def stays_healthy():
        page = Document(exporter.get("/")[1])
        assert page.headline.startswith("Healthy"), repr(page)
        return True

    evicted, removed, paused = pool.submit(SLEEPER, 3)
    pool.wait_for(lambda: len(pool.jobs("ShadowBday > 0")) == 3, timeout=120)
    pool.submit({"executable": "/bin/hostname", "output": "out.$(Process)"}, 12, user="bob")
    pool.submit({"executable": "/bin/false"}, user="bob")
    pool.submit({"executable": "/bin/no-such-program"}, user="bob")
    (gone := pool.work_dir / "gone.db").touch()
    needs_it = {"executable": "/bin/true", "should_transfer_files": "YES", "transfer_input_files": gone}
    without_input = pool.submit(needs_it | {"hold": "true"}, 3, user="bob")
    gone.unlink()
    pool.run("condor_release", *without_input, user="bob")
    submit_dag(pool, "work", "JOB A true.sub\nJOB B true.sub\nPARENT A CHILD B")
    for tool, job in (("condor_vacate_job", evicted), ("condor_rm", removed), ("condor_hold", paused)):
        pool.run(tool, job, user="alice")
    pool.reconfig()
    unfinished = 'JobStatus != 5 && Cmd != "/bin/sleep"'
    pool.wait_for(lambda: stays_healthy() and not pool.jobs(unfinished), timeout=180, interval=1)

    *_, last = pool.submit(SLEEPER, 8)

    def is_full():
        # A 25.14 schedd may offer none of these to the negotiator. A new priority has it sort its jobs again.
        pool.run("condor_prio", "-1", last, user="alice")
        return len(pool.jobs("JobStatus == 2")) == 4

    pool.wait_for(lambda: stays_healthy() and is_full(), timeout=120, interval=2)
    code, status = checked(exporter)
    assert (code, status["verdict"]) == (0, "healthy"), status["headline"]
    assert "jobs_held" in [finding["kind"] for finding in status["findings"]]
    figures = "Jobs running 4 in 1 queue Jobs idle 5 in 1 queue Jobs held 5 in 1 queue Cores claimed 4 of 4"
    assert Counter(job["JobStatus"] for job in pool.jobs()) == {2: 4, 1: 5, 5: 5}
    wait_for_page(exporter, lambda page: stays_healthy() and figures in page.text("figures"))
