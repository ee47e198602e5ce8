"""`check` names each broken set-up, and its advice, followed to the letter, mends it."""

import contextlib
import json
import os
import shlex
import socket
import threading
from pathlib import Path

import pytest

from lab import NEWEST, UnavailableError, free_port
from lab.machine import IS_ROOT, run
from lab.ordinary import USER, give

SMALL = "DAEMON_LIST = MASTER COLLECTOR SCHEDD\n"
# Each of the other levels implies READ.
ONLY_DAEMONS = "".join(
    f"ALLOW_{level} = condor@* root@*\n"
    for level in ("READ", "WRITE", "DAEMON", "NEGOTIATOR", "ADMINISTRATOR")
)
AUTHENTICATED = "SEC_READ_AUTHENTICATION = REQUIRED\n"
# The machine that runs the tests may be slow.
UNHURRIED = "--check.timeout=100s"

needs_root = pytest.mark.usefixtures("root")


@pytest.fixture
def root():
    if not IS_ROOT:
        raise UnavailableError("only root can make a file that the exporter's user may not use")


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(NEWEST)


@pytest.fixture
def exporter(pool, make_exporter):
    return make_exporter(pool, start=False)


@pytest.fixture
def alone(make_exporter):
    return make_exporter(None, start=False)


def check(exporter, *flags):
    done = exporter.run("check", "--format=json", UNHURRIED, *flags)
    assert done.stderr == ""
    status = json.loads(done.stdout)
    assert done.returncode == (0 if status["ok"] else 1)
    return status


def symptoms(status):
    return {
        subject: symptom["text"]
        for problem in status["problems"]
        for symptom in problem["symptoms"]
        for subject in symptom["subjects"]
    }


def lines(steps):
    return [line for step in steps for line in step["lines"]]


def advice(status):
    (problem,) = status["problems"]
    return lines(problem["fix"])


def wait_until_mended(pool, exporter, *flags):
    pool.wait_for(lambda: check(exporter, *flags), lambda status: status["ok"] and not status["problems"])


def test_a_good_pool_exits_0_and_nothing_is_written(pool, exporter):
    done = exporter.run("check", UNHURRIED, "--collector.canary", f"--state.dir={exporter.state_dir}")
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1].startswith("All ")
    assert str(pool.log_dir / "SchedLog") in done.stdout
    assert "EVENT_LOG = $(LOG)/EventLog" in done.stdout
    assert "Warning" not in done.stdout
    assert not list(exporter.state_dir.iterdir())
    assert not pool.jobs()
    assert not pool.ads("condor_history")


def test_the_canary_is_suggested_where_output_cannot_be_judged(pool, exporter):
    def suggested(*flags):
        return [line for each in check(exporter, *flags)["suggestions"] for line in lines(each["how"])]

    before = suggested()
    assert "--collector.canary" not in before
    pool.reconfig("\n".join(before))
    pool.submit("executable = /bin/hostname\noutput = out.$(Process)\nshould_transfer_files = no", 5)
    pool.wait_for(lambda: len(pool.ads("condor_history")) == 5)
    assert suggested() == ["--collector.canary"]
    assert (pool.log_dir / "EventLog").exists()
    assert suggested("--collector.canary") == []


def test_a_silent_collector_is_named_by_its_address(pool, alone):
    with pool.frozen("collector"):
        status = check(alone, f"--htcondor.pool={pool.address}", "--collect.timeout=1s")
    assert not status["ok"]
    silent = f"{pool.address} takes connections, but gave no answer in 1 s"
    assert symptoms(status) == {f"collector {pool.address}": silent, "pool": silent}


def test_the_bindings_own_timeout_is_silence_too(pool, make_exporter):
    one_second = {"_CONDOR_QUERY_TIMEOUT": "1", "_CONDOR_TOOL_TIMEOUT_MULTIPLIER": "1"}
    impatient = make_exporter(None, start=False, env=one_second)
    with pool.frozen("collector"):
        status = check(impatient, f"--htcondor.pool={pool.address}", "--collector.disable-defaults")
    assert symptoms(status)["pool"] == f"{pool.address} takes connections, but its answer timed out"


def test_it_ends_however_much_is_frozen(pool, exporter):
    with contextlib.ExitStack() as stack:
        for daemon in ("master", "shared_port", "collector", "schedd", "startd"):
            stack.enter_context(pool.frozen(daemon))
        done = exporter.run("check", "--collect.timeout=1h")
    assert done.returncode == 1
    assert "\nFails: " in done.stdout


def test_descriptors_that_cannot_be_counted(pool, exporter, folder):
    """This is /proc as it looks before Linux 6.2: no process shows its descriptors."""
    for name in ("stat", "locks"):
        (folder / name).symlink_to(f"/proc/{name}")
    for pid in (1, *(each.pid for each in pool.processes())):
        (folder / str(pid)).mkdir()
        for name in ("stat", "cmdline", "limits"):
            (folder / str(pid) / name).symlink_to(f"/proc/{pid}/{name}")
    status = check(exporter, f"--path.procfs={folder}")
    assert status["ok"]
    assert "schedd" in symptoms(status)["descriptors"]
    (command,) = advice(status)
    assert command.startswith("systemctl enable --now ")
    assert (Path(__file__).parents[2] / "deploy" / "systemd" / command.split()[-1]).exists()


@pytest.mark.parametrize(
    ("security", "entry", "who"),
    [
        ("", "127.0.0.1", "unauthenticated clients at 127.0.0.1"),
        (AUTHENTICATED, f"{USER.pw_name}@pool.test", f"{USER.pw_name}@pool.test"),
    ],
    ids=["by host", "by user"],
)
def test_a_denied_query(make_pool, make_exporter, security, entry, who):
    pool = make_pool(NEWEST, SMALL + ONLY_DAEMONS + security, start=False).start(wait=False)
    pool.wait_for((pool.spool_dir / ".schedd_address").exists)
    exporter = make_exporter(pool, start=False)
    status = check(exporter)
    assert not status["ok"]
    assert set(symptoms(status).values()) == {f"{pool.address} denies READ to {who}"}
    assert advice(status) == [f"ALLOW_READ = $(ALLOW_READ) {entry}"]
    pool.reconfig(*advice(status))
    wait_until_mended(pool, exporter)


def test_fs_authentication_with_an_older_pool(make_pool, make_exporter, folder):
    methods = "SEC_DEFAULT_AUTHENTICATION_METHODS = FS IDTOKENS\nALLOW_WRITE = condor@* root@*\n"
    pool = make_pool("23.9", SMALL + ONLY_DAEMONS + AUTHENTICATED + methods)
    exporter = make_exporter(pool, start=False)
    status = check(exporter)
    assert not status["ok"]
    assert "too old for the FS authentication" in symptoms(status)[f"collector {pool.address}"]

    command, entry = advice(status)
    (folder / "token").write_text(pool.run(*shlex.split(command)).stdout)
    (folder / "token").chmod(0o600)
    give(folder / "token")
    pool.reconfig(entry)
    wait_until_mended(pool, exporter, f"--htcondor.token-dir={folder}")

    more = check(exporter, f"--htcondor.token-dir={folder}")["suggestions"]
    assert ["JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history"] in [lines(each["how"]) for each in more]


def test_a_time_zone_that_does_not_fit(make_pool, make_exporter):
    pool = make_pool(NEWEST, "DAEMON_LIST = MASTER", start=False)
    pool.env["TZ"] = "CST6"
    pool.start()
    exporter = make_exporter(pool, start=False, env={"TZ": "UTC"})
    status = check(exporter)
    assert symptoms(status)["MasterLog"] == "the stamps are in UTC-06:00, and are read as 6 h in the past"
    assert advice(status)[0] == "--htcondor.timezone=Etc/GMT+6"
    assert check(exporter, advice(status)[0])["problems"] == []


def test_a_refusing_collector_and_one_that_hangs_up(alone):
    def hang_up():
        with contextlib.suppress(OSError):
            while True:
                server.accept()[0].close()

    closed, rude = f"127.0.0.1:{free_port()}", f"127.0.0.1:{(port := free_port())}"
    with socket.create_server(("127.0.0.1", port)) as server:
        threading.Thread(target=hang_up, daemon=True).start()
        status = check(alone, f"--htcondor.pool={closed}", f"--htcondor.pool={rude}")
        server.shutdown(socket.SHUT_RDWR)
    assert not status["ok"]
    assert symptoms(status)[f"collector {closed}"] == f"{closed} refuses connections"
    assert symptoms(status)[f"collector {rude}"] == f"{rude} hung up before it had answered"


@needs_root
def test_an_unreadable_log_behind_a_closed_folder(alone, folder):
    logs = folder / "site's condor" / "log"
    logs.mkdir(parents=True)
    (logs / "SchedLog").touch(0o600)
    logs.parent.chmod(0o750)
    for expected in (["chmod", "o+x", str(logs.parent)], ["chmod", "o+r", str(logs / "SchedLog")]):
        status = check(alone, f"--htcondor.log-dir={logs}")
        assert not status["ok"]
        (command,) = advice(status)
        assert shlex.split(command) == expected
        run(["sh", "-c", command])
    assert check(alone, f"--htcondor.log-dir={logs}")["ok"]


@needs_root
def test_a_state_folder_that_cannot_be_written(alone, folder):
    flags = (f"--htcondor.log-dir={folder}", f"--state.dir={folder / 'var' / 'state'}")
    status = check(alone, *flags)
    assert symptoms(status)["state"].startswith(f"{USER.pw_name} may not write in {folder}")
    assert not os.listdir(folder)
    run(["sh", "-c", *advice(status)])
    assert check(alone, *flags)["problems"] == []
    assert not os.listdir(folder / "var" / "state")


@pytest.mark.parametrize(
    ("text", "complaint", "line"),
    [
        (None, "found no HTCondor to watch", "--htcondor.pool=HOST[:PORT]"),
        ("LOG = /tmp\nthis is not a setting\n", "Line 2", "condor_config_val -config"),
    ],
    ids=["none", "broken"],
)
def test_no_usable_configuration(make_exporter, folder, text, complaint, line):
    (folder / "condor_config").write_text(text or "")
    env = {"CONDOR_CONFIG": str(folder / "condor_config")} if text else {}
    status = check(make_exporter(None, start=False, env=env))
    assert not status["ok"]
    assert complaint in symptoms(status)["config"]
    assert line in advice(status)


def test_a_name_cannot_steer_the_terminal(alone, folder):
    done = alone.run("check", UNHURRIED, f"--htcondor.log-dir={folder}/[red]\x1b[2J\nAll well")
    assert done.returncode == 1
    assert "[red]\ufffd[2J\ufffdAll well" in done.stdout
    assert "\x1b" not in done.stdout
    assert done.stdout.count("Create or mount the folder") == 1
