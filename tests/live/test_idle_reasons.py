"""A job that is built for each reason gets that reason, from the collector and from `why`."""

import time
from collections import Counter
from types import SimpleNamespace

import pytest

from lab import NEWEST, Page
from lab.idle_jobs import GPU_INVENTORY, SLEEPER, WITH_GPUS_AND_TAPES, cases, follow_advice, started, why
from lab.machine import free_port
from lab.status import Document

CONFIG = f"""
{WITH_GPUS_AND_TAPES}
START = (TARGET.MaxHours ?: 1) < 48 && (TARGET.Patient =!= true || KeyboardIdle < -5)
LICENSE_LIMIT = 1
GROUP_NAMES = group_small
GROUP_QUOTA_group_small = 1
NEGOTIATOR_INTERVAL = 3
NEGOTIATOR_UPDATE_INTERVAL = 3
SCHEDD_INTERVAL = 3
"""
A100 = "request_gpus = 1\nrequire_gpus = Capability >= 8"
IN_SMALL_GROUP = "accounting_group = group_small\naccounting_group_user = alice"
RUNNING = (A100, "concurrency_limits = license", IN_SMALL_GROUP)
WAITING = {
    "request_cpus = 64": "no_machine_cpus",
    "request_memory = 9000": "no_machine_memory",
    "request_disk = 900T": "no_machine_disk",
    "request_gpus = 3": "no_machine_gpus",
    "request_gpus = 2\nrequire_gpus = Capability >= 8": "no_machine_gpus",
    'requirements = OpSys == "WINDOWS"': "no_machine_matches",
    "request_tapes = 3": "no_machine_matches",
    "MY.MaxHours = 72": "machines_refuse",
    "request_cpus = 8": "machines_busy",
    A100: "machines_busy",
    "MY.Patient = true": "machines_busy",
    "concurrency_limits = license": "concurrency_limit",
    IN_SMALL_GROUP: "share_limit",
    "universe = local\nrequirements = false": "no_match_needed",
    f"deferral_time = {int(time.time()) + 86_400}": "no_match_needed",
    f'request_cpus = 64\nMY.FlockTo = "127.0.0.1:{free_port()}"': "elsewhere",
    'requirements = eval("TARGET.Color") == "red"': "unknown",
}


@pytest.fixture(scope="module")
def lab(version, make_module_pool, make_module_exporter):
    pool = make_module_pool(version, CONFIG, scripts={"gpus": GPU_INVENTORY})
    running = [pool.submit(SLEEPER + lines)[0] for lines in RUNNING]
    pool.wait_for(lambda: started(pool) == set(running), what="three jobs to start", timeout=120)
    ids = {lines: pool.submit(SLEEPER + lines)[0] for lines in WAITING}
    exporter = make_module_exporter(pool, interval="3s")
    return SimpleNamespace(pool=pool, exporter=exporter, ids=ids, running=running)


def reasons(page):
    return +Counter(page.by("htcondor_idle_jobs", "reason"))


def wait_for_reasons(lab, expected):
    return lab.exporter.wait_for(reasons, lambda found: found == Counter(expected), timeout=120)


def wait_for_reason(lab, job, reason):
    def case():
        return cases(lab.exporter, [job])[job]

    return lab.pool.wait_for(case, lambda found: found["reason"] == reason, timeout=120, interval=2)


def test_each_job_has_its_reason_and_they_add_up(lab):
    page = wait_for_reasons(lab, WAITING.values())
    assert page.sum("htcondor_idle_jobs") == len(lab.pool.jobs("JobStatus == 1")) == len(WAITING)
    assert page.by("htcondor_user_idle_jobs", "reason", user="alice@pool.test") == reasons(page)
    lab.exporter.wait_for_value("htcondor_jobs", len(WAITING), status="idle")
    shown = Document(lab.exporter.get("/")[1]).text("idle")
    assert "no_machine_gpus 2 no machine has such GPUs" in shown
    said = cases(lab.exporter, lab.ids.values())
    assert {lines: said[job]["reason"] for lines, job in lab.ids.items()} == WAITING


def test_why_gives_the_numbers_and_the_clause(lab):
    asked = ("request_cpus = 64", 'requirements = OpSys == "WINDOWS"', "MY.MaxHours = 72")
    large, windows, long = (lab.ids[lines] for lines in asked)
    text = lab.exporter.run("why", large, windows, long, lab.running[0], "999.0", check=True).stdout
    assert text.startswith(
        f"Job {large} of alice@pool.test is idle: no machine has that many CPUs.\n"
        "  It asks for 64 CPUs, and the largest machine has 8 CPUs.\n"
        "  With 8 CPUs, it would fit 1 machine.\n"
        f"    condor_qedit {large} RequestCpus 8\n"
    )
    assert 'The requirement (OpSys == "WINDOWS") rules out every machine' in text
    assert 'The machines have OpSys = "LINUX".' in text
    assert "< 48) fails on 1 machine.\n  The job has MaxHours = 72." in text
    assert f"Job {lab.running[0]} is running on slot1_" in text
    assert "Job 999.0 is neither in the queue nor in its history." in text


def test_the_whole_queue_a_user_and_the_finding(lab):
    (whole,), (of_alice,), (of_bob,) = (
        why(lab.exporter, *user) for user in ((), ("--user=alice",), ("--user=bob",))
    )
    assert whole["idle_jobs"] == of_alice["idle_jobs"] == Counter(WAITING.values())
    assert whole["jobs"] == {"idle": len(WAITING), "running": len(RUNNING)}
    assert of_bob["summary"] == "User bob has no jobs."
    lab.exporter.wait_for_log("jobs_fit_no_machine")
    (line,) = (line for line in lab.exporter.log.splitlines() if "jobs_fit_no_machine" in line)
    assert "user=alice@pool.test" in line
    assert "It asks for" in line or "rules out" in line


def test_saved_ads_give_the_same_reasons(lab, folder):
    (folder / "jobs").write_text(lab.pool.run("condor_q", "-allusers", "-long").stdout)
    (folder / "pool").write_text(lab.pool.run("condor_status", "-any", "-long").stdout)
    (answer,) = why(lab.exporter, folder / "jobs", folder / "pool")
    assert answer["idle_jobs"] == Counter(WAITING.values())
    replayed = lab.exporter.run("replay", folder, "--format=metrics", check=True)
    assert reasons(Page(replayed.stdout)) == Counter(WAITING.values())


def test_a_held_job_runs_after_the_fix_and_is_then_said_to_have_ended(lab):
    (job,) = lab.pool.submit("executable = /bin/false\nhold = true")
    case = cases(lab.exporter, [job])[job]
    assert (case["status"], case["reason"]) == ("held", "submitted_on_hold")
    follow_advice(lab.pool, case)
    lab.pool.wait_for(lambda: lab.pool.ads("condor_history", job), what="the job to end", timeout=120)
    assert (
        why(lab.exporter, job)[0]["summary"] == f"Job {job} has left the queue. It ended with exit status 1."
    )


def test_a_job_can_start_until_the_schedd_or_the_negotiator_stops(lab):
    pool = lab.pool
    with pool.frozen("negotiator"):
        (job,) = pool.submit(SLEEPER)
        wait_for_reason(lab, job, "can_start")
        pool.reconfig(f"MAX_JOBS_RUNNING = {len(RUNNING)}")
        assert "MAX_JOBS_RUNNING is 3" in wait_for_reason(lab, job, "schedd_limit")["sentences"][0]
    pool.run("condor_off", "-negotiator")
    pool.wait_for(lambda: not pool.pids("negotiator"), what="the negotiator to end")
    # Its own withdrawal is lost if it ends in the midst of an update, and its ad then passes for ten minutes.
    every_ad = 'MyType = "Query"\nTargetType = "Negotiator"\nRequirements = true\n'
    pool.run("condor_advertise", "INVALIDATE_NEGOTIATOR_ADS", stdin=every_ad)
    pool.reconfig("MAX_JOBS_RUNNING = 100")
    pool.run("condor_rm", job)
    lab.exporter.wait_for_value("htcondor_idle_jobs", 6, reason="not_negotiated", timeout=120)


def test_odd_requirements_cost_their_own_job_an_unknown(lab):
    """The negotiator is off, since it could not cope with these."""
    before = reasons(lab.exporter.wait_for_value("htcondor_idle_jobs", 6, reason="not_negotiated"))
    odd = {
        "too long": "requirements = "
        + " || ".join(f'stringListMember(Machine, "{"n" * 2000}{n}")' for n in range(50)),
        "refer to themselves": "MY.One = MY.Two\nMY.Two = MY.One\nrequirements = MY.One",
        "too slow": f'MY.Text = "{"a" * 60}!"\n'
        "requirements = "
        + " || ".join(f'regexp("^(a|a{{1,{n}}})+$", MY.Text)' for n in range(2, 30)).join("()")
        + " is true",
        "not valid UTF-8": 'requirements = Machine == "PLACEHOLDER"',
    }
    jobs = {fault: lab.pool.submit(SLEEPER + lines, user="bob")[0] for fault, lines in odd.items()}
    edit = f'condor_qedit {jobs["not valid UTF-8"]} Requirements "$(printf \'Machine == "caf\\351"\')"'
    lab.pool.run("sh", "-c", edit, user="bob")
    wait_for_reasons(lab, before + Counter(unknown=len(odd)))
    said = cases(lab.exporter, jobs.values())
    assert {fault for fault, job in jobs.items() if fault in said[job]["sentences"][0]} == odd.keys()
    lab.pool.run("condor_rm", "bob")


def test_a_draining_machine_makes_no_job_unrunnable(lab):
    lab.pool.run("condor_drain", "-fast", lab.pool.ads("condor_status")[0]["MyAddress"])
    lab.pool.wait_for(lambda: lab.pool.ads("condor_status", "-constraint", 'State == "Drained"'), timeout=120)
    said = cases(lab.exporter, [lab.ids[lines] for lines in ("request_cpus = 8", A100, "request_cpus = 64")])
    assert [case["reason"] for case in said.values()] == [
        "not_negotiated",
        "not_negotiated",
        "no_machine_cpus",
    ]
    assert "1 is draining" in " ".join(said[lab.ids[A100]]["sentences"])


def test_no_job_is_unrunnable_where_other_machines_may_come(lab):
    job = lab.ids["request_cpus = 64"]
    assert cases(lab.exporter, [job], "--collector.idle.pool-grows=yes")[job]["reason"] == "unknown"
    lab.pool.reconfig('GLIDEIN_MASTER_NAME = "pilot"\nSTARTD_ATTRS = GLIDEIN_MASTER_NAME')
    assert "on demand" in wait_for_reason(lab, job, "unknown")["sentences"][0]
    lab.pool.reconfig(f"FLOCK_TO = 127.0.0.1:{free_port()}")
    assert "flocks" in wait_for_reason(lab, job, "elsewhere")["sentences"][0]


def test_a_glidein_that_has_gone_is_remembered_through_a_restart(make_pool, make_exporter):
    pool = make_pool(NEWEST, 'GLIDEIN_MASTER_NAME = "pilot"\nSTARTD_ATTRS = GLIDEIN_MASTER_NAME')
    pool.submit(SLEEPER + "request_cpus = 64")
    exporter = make_exporter(pool, "--collector.disable-defaults", "--collector.idle", interval="3s")
    assert reasons(exporter.wait_for(reasons)) == {"unknown": 1}
    exporter.stop()
    pool.reconfig("STARTD_ATTRS =\nGLIDEIN_MASTER_NAME =")
    pool.wait_for(
        lambda: why(exporter)[0]["idle_jobs"], {"no_machine_cpus": 1}.__eq__, timeout=120, interval=2
    )
    exporter.start()
    assert reasons(exporter.wait_for(reasons)) == {"unknown": 1}
