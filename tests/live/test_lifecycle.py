"""The daemon as a process: start, reload, stop, and all that can be wrong at a start. Needs no pool."""

import gzip
import json
import urllib.request

import pytest

from lab import Page
from lab.ordinary import give

LINES = "htcondor_log_lines_total"
SUCCESS = "htcondor_scrape_collector_success"
SAVED = "htcondor_exporter_state_saved"
RELOADED = "htcondor_exporter_config_last_reload_successful"


def write_lines(folder, count):
    with (folder / "SchedLog").open("a") as log:
        log.write("12/25/26 11:00:00 (pid:1) a line\n" * count)


def errors(log):
    assert "Traceback" not in log
    return [line for line in log.splitlines() if "level=ERROR" in line]


@pytest.fixture
def on_logs(folder, make_exporter):
    write_lines(folder, 3)
    return lambda *flags, **options: make_exporter(None, f"--htcondor.log-dir={folder}", *flags, **options)


def test_routes_formats_and_a_clean_stop(on_logs):
    exporter = on_logs("--log.format=json")
    assert [exporter.get(path)[0] for path in ("/", "/-/healthy", "/-/ready", "/other")] == [
        200,
        200,
        200,
        404,
    ]
    headers = {"Accept": "application/openmetrics-text;version=1.0.0", "Accept-Encoding": "gzip"}
    with urllib.request.urlopen(
        urllib.request.Request(f"{exporter.url}/metrics", headers=headers)
    ) as response:
        text = gzip.decompress(response.read()).decode()
    assert "# TYPE htcondor_log_lines counter\n" in text
    assert text.endswith("\n# EOF\n")

    assert exporter.stop() == 0
    assert [json.loads(line)["level"] for line in exporter.log.splitlines()] == ["INFO", "INFO"]


def test_a_reload_applies_a_good_file_ignores_a_bad_one_and_loses_no_count(folder, on_logs):
    exporter = on_logs(config="collector: {events: {enabled: true}}")
    write_lines(folder, 5)
    assert exporter.wait_for_value(LINES, 5, log="SchedLog").value(SUCCESS, collector="events") == 1

    exporter.reload("collector: {evnts: {enabled: false}}")
    assert exporter.wait_for_value(RELOADED, 0).value(SUCCESS, collector="events") == 1
    assert "collector.evnts" in errors(exporter.log)[0]

    write_lines(folder, 2)
    exporter.reload("collector: {events: {enabled: false}}")
    exporter.wait_for_value(RELOADED, 1)
    assert exporter.wait_for_value(LINES, 7, log="SchedLog").value(SUCCESS, collector="events") is None


def test_a_corrupt_state_is_set_aside(folder, on_logs):
    exporter = on_logs(start=False)
    (exporter.state_dir / "state.json").write_bytes(b'{"version": 1, "collec\xff')
    give(exporter.state_dir / "state.json")
    exporter.start().wait_for_value(SAVED, 1)

    (kept,) = exporter.state_dir.glob("state.json.corrupt-*")
    assert kept.read_bytes() == b'{"version": 1, "collec\xff'
    (line,) = errors(exporter.log)
    assert str(kept) in line


def test_it_serves_on_when_it_cannot_save(folder, on_logs):
    exporter = on_logs()
    exporter.state_dir.chmod(0o500)
    write_lines(folder, 4)
    assert exporter.wait_for_value(LINES, 4, log="SchedLog").value(SAVED) == 0
    exporter.state_dir.chmod(0o700)
    exporter.wait_for_value(SAVED, 1)


def test_a_second_exporter_leaves_the_firsts_state_alone(folder, on_logs):
    first = on_logs()
    write_lines(folder, 4)
    first.wait_for_value(LINES, 4, log="SchedLog")
    second = on_logs(f"--state.dir={first.state_dir}")
    assert second.wait_for_value(SAVED, 0).value(LINES, log="SchedLog") == 0
    assert "another exporter" in errors(second.log)[0]

    first.stop()
    second.stop()
    assert first.start().scrape().value(LINES, log="SchedLog") == 4


def test_a_port_in_use(on_logs):
    exporter = on_logs()
    done = exporter.run(f"--web.listen-address={exporter.address}")
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert f"{exporter.address}: Address already in use" in line


def test_an_unreadable_log(folder, on_logs):
    (folder / "SchedLog").chmod(0o600)
    exporter = on_logs()
    page = exporter.wait_for_value("htcondor_source_up", 0, source="log", target="SchedLog")
    assert page.value(SUCCESS, collector="logs") == 0
    (folder / "SchedLog").chmod(0o644)
    exporter.wait_for_value(SUCCESS, 1, collector="logs")
    (line,) = errors(exporter.log)
    assert str(folder / "SchedLog") in line


@pytest.mark.parametrize(
    ("configuration", "complaint"),
    [
        ("LOG = /tmp\nthis is not a setting\n", "Line 2"),
        ("COLLECTOR_HOST = 127.0.0.1:1\nLOG = /absent\n", "found no HTCondor to watch"),
        (None, "which CONDOR_CONFIG names: No such file"),
    ],
)
def test_no_usable_htcondor_is_one_line(folder, make_exporter, configuration, complaint):
    path = folder / "condor_config"
    if configuration:
        path.write_text(configuration)
    exporter = make_exporter(None, env={"CONDOR_CONFIG": str(path)})
    assert exporter.scrape().value("htcondor_up") == 0

    done = exporter.run("once")
    assert done.returncode == 1
    assert Page(done.stdout).value("htcondor_source_up", source="config") == 0
    for log in (done.stderr, exporter.log):
        (line,) = errors(log)
        assert complaint in line
