"""The status page of a running exporter, as a browser sees it."""

import time
import urllib.request

import pytest

from lab import NEWEST
from lab.browser import browse
from lab.status import Document, wait_for_page

MACHINE = "<marquee>node</marquee>"
IN_A_NAME = "<img src=x onerror=alert(1)>"
SECRET = "hunter2"


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(NEWEST, "DAEMON_LIST = MASTER COLLECTOR SCHEDD")


def wait_for_text(exporter, section, text):
    return wait_for_page(exporter, lambda page: text in page.text(section), what=f"{text!r} in #{section}")


def test_markup_in_a_machine_name_an_error_and_a_finding_stays_text(make_exporter, folder):
    (folder / "condor_config").write_text(
        f"LOG = {folder}\nNETWORK_HOSTNAME = {MACHINE}\nDAEMON_LIST = MASTER STARTD\n"
    )
    env = {"CONDOR_CONFIG": str(folder / "condor_config")}
    exporter = make_exporter(None, f"--htcondor.user-logs={folder}/{IN_A_NAME}/job.log", env=env)
    stamp = time.strftime("%m/%d/%y %H:%M:%S")
    (folder / "StartLog").write_text(
        f"{stamp} ERROR: invalid path specified for A_HOOK_FETCH_WORK (/{IN_A_NAME}): "
        "stat() failed with errno 2 (No such file or directory)\n"
    )
    wait_for_text(exporter, "findings", "StartLog")

    seen = browse(exporter.url)
    page = Document(seen.stdout)
    assert f"On {MACHINE} as" in page.text("verdict")
    assert f"cannot read {folder}/{IN_A_NAME}" in page.text("problems")
    assert IN_A_NAME in page.text("findings")
    assert f"{folder}/StartLog, line 1" in page.text("findings")
    assert not page.tags & {"marquee", "img", "script"}
    assert "Content Security Policy" not in seen.stderr


def test_it_answers_while_a_daemon_is_frozen_and_agrees_with_the_log(pool, make_exporter):
    exporter = make_exporter(pool, "--collect.timeout=2s")
    page = wait_for_text(exporter, "verdict", "sources work")
    assert str(pool.log_dir / "SchedLog") in page.text("files")
    wait_for_text(exporter, "figures", "Jobs running 0 in 1 queue")
    assert "collect.timeout 2s" in page.text("settings")

    silent = f"{pool.address} takes connections, but gave no answer in 2 s"
    with pool.frozen("schedd"):
        wait_for_text(exporter, "verdict", "Cannot query the schedd")
        wait_for_text(exporter, "collectors", "jobs failing")
        page = wait_for_text(exporter, "problems", silent)
    assert page.headline.startswith("Cannot query the schedd")
    assert "jobs failing" in page.text("collectors")
    assert "Jobs" not in page.text("figures")
    assert silent in exporter.log

    page = wait_for_text(exporter, "verdict", "sources work")
    assert f"ago : {silent}" in page.text("sources")


def test_it_does_not_wait_for_a_first_answer(pool, make_exporter):
    with pool.frozen("collector"):
        exporter = make_exporter(None, f"--htcondor.pool={pool.address}", "--collect.timeout=1h", start=False)
        exporter.start(wait=False)
        wait_for_text(exporter, "sources", f"collector {pool.address} waiting")
        assert "not answered yet" in Document(exporter.get("/")[1]).text("verdict")


def test_secrets_are_left_out_and_the_policy_is_strict(make_exporter, folder):
    config = f"collector:\n  canary:\n    enabled: true\n    submit: environment=PASSWORD={SECRET}\n"
    exporter = make_exporter(None, f"--htcondor.log-dir={folder}", config=config)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(exporter.url) as response:
        policy, html = response.headers["Content-Security-Policy"], response.read().decode()
    assert policy.startswith("default-src 'none'; style-src 'self';")
    assert "collector.canary.submit (set, not shown)" in Document(html).text("settings")
    assert SECRET not in html
    assert "prefers-color-scheme" in exporter.get("/-/status.css")[1]

    exporter.reload("limit: {user: 7}\n")
    wait_for_text(exporter, "settings", "limit.user 7")
    exporter.reload("limit: {user: many}\n")
    wait_for_text(exporter, "problems", "the last reload met a bad file")
