"""A site's own metrics: what is refused, what is counted, and what a changed definition does to the state."""

import subprocess
import sys
from pathlib import Path

import classad2
import pytest
import yaml

from htcondor_exporter.cli.main import main
from htcondor_exporter.collectors.custom.collector import Custom, CustomOptions
from htcondor_exporter.formats.tabulate import tabulate
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.runtime.hub import BAD_VALUES, Hub
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.sources.base import Delivery, SourceError, SourceKey
from htcondor_exporter.sources.files.feed import feed_for
from htcondor_exporter.sources.files.needs import FileKind, FileSpec
from htcondor_exporter.sources.needs import Answer
from lab import Page

ROOT = Path(__file__).parents[3]
RECORDING = ROOT / "tests" / "data" / "recordings" / "log-storm-23.9"
NOW = 1_800_000_000
OTHER = "__other__"


def hub_of(state=None, **metrics):
    return Hub({Custom: CustomOptions(metrics=metrics)}, DEFAULT_CAPS, started=NOW, state=state)


def page_of(hub):
    return Page(MetricsPage(hub.families()).body().decode())


def over_ads(hub, *ads):
    need = hub.needs[0]
    table = tabulate([classad2.ClassAd(ad) for ad in ads], need.queries[0])
    hub.deliver(SourceKey("test"), Delivery({need: Answer("ap", NOW, [table])}), NOW)
    return page_of(hub)


def over_log(hub, text):
    feed = feed_for(FileSpec(FileKind.DAEMON_LOG, "SchedLog", "SchedLog"), hub.needs, (), None)
    reading = feed.reader("SchedLog").feed(text, NOW)
    hub.deliver(SourceKey("test"), Delivery(feed.batches("SchedLog", reading, NOW)), NOW)
    assert hub.collectors[0].error is None
    return page_of(hub)


def config_file(folder, metrics):
    path = folder / "config.yml"
    path.write_text(yaml.safe_dump({"collector": {"custom": {"metrics": metrics}}}))
    return f"--config.file={path}"


@pytest.mark.parametrize(
    ("name", "definition", "reason"),
    [
        ("mine", {"ads": "Job", "constraint": "JobStatus =="}, "not a ClassAd expression"),
        ("mine", {"ads": "Job", "labels": {"a": "1 +"}}, "not a ClassAd expression"),
        ("mine", {"ads": "Job", "labels": {"schedd": "Owner"}}, "reserved"),
        ("mine", {"ads": "Job", "labels": {"Not-Good": "Owner"}}, "snake_case"),
        ("mine", {"ads": "Job", "aggregate": "sum"}, "go together"),
        ("mine", {"ads": "Job", "value": "RequestCpus"}, "go together"),
        ("mine", {"ads": "Job", "aggregate": "mean", "value": 1}, "mean"),
        ("mine", {"ads": "Job", "contraint": "true"}, "contraint"),
        ("mine", {"ads": "Schedd"}, "did you mean Scheduler"),
        ("mine", {"ads": "Job", "log": "SchedLog"}, "either"),
        ("mine", None, "either"),
        ("mine_total", {"ads": "Job"}, "gauge"),
        ("job_count", {"ads": "Job"}, "_count"),
        ("My Jobs", {"ads": "Job"}, "snake_case"),
        ("mine", {"log": "SchedLog", "pattern": "x"}, "counter"),
        ("mine_total", {"log": "ScheddLog", "pattern": "x"}, "SchedLog"),
        ("mine_total", {"log": "SchedLog", "pattern": "(x"}, "RE2"),
        ("mine_total", {"log": "SchedLog", "pattern": r"(x)\1"}, "RE2"),
        ("mine_total", {"log": "SchedLog", "pattern": "(?P<job>x)"}, "reserved"),
    ],
)
def test_a_bad_definition_is_refused_by_name(name, definition, reason, tmp_path, capsys):
    assert main(["--config.check", config_file(tmp_path, {"fine": {"ads": "Job"}, name: definition})]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"metric {name}: " in line
    assert reason in line


@pytest.mark.parametrize("page", ["custom-metrics.md", "condor-metricd.md"])
def test_the_manuals_example_is_valid(page, tmp_path):
    example = (ROOT / "docs" / page).read_text().split("```yaml")[1].partition("```")[0]
    (tmp_path / "config.yml").write_text(example)
    assert main(["--config.check", f"--config.file={tmp_path / 'config.yml'}"]) == 0


def test_a_site_without_such_metrics_does_not_load_the_classad_library():
    program = (
        "import sys, htcondor_exporter.cli.main as cli; cli.main(['--config.check']); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "classad2" not in loaded.stdout.split()


@pytest.mark.parametrize(
    ("aggregate", "expected"),
    [("sum", {"d": 8, OTHER: 7}), ("max", {"d": 8, OTHER: 3}), ("min", {"a": 1, OTHER: 3})],
)
def test_series_beyond_the_cap_are_folded(aggregate, expected):
    hub = hub_of(
        x={"ads": "Machine", "aggregate": aggregate, "value": "V", "labels": {"k": "K"}, "max_series": 1}
    )
    ads = ['[K="a"; V=1]', '[K="b"; V=3]', '[K="b"; V=3]', '[K="d"; V=8]']
    assert over_ads(hub, *ads).by("htcondor_custom_x", "k") == expected


def test_a_bad_value_is_counted_and_a_bad_label_keeps_the_total():
    hub = hub_of(x={"ads": "Job", "aggregate": "sum", "value": "V", "labels": {"k": "K"}})
    ads = [
        "[K=1.0; V=true]",
        "[K=1; V=2]",
        "[K=error; V=4]",
        "[V=8]",
        '[K=1; V="16"]',
        "[K=1; V=1e300]",
        "[K=1]",
    ]
    assert over_ads(hub, *ads).by("htcondor_custom_x", "k", schedd="ap") == {"1": 3, "__unknown__": 12}
    assert hub.tally.values(BAD_VALUES) == {("custom", "K"): 2, ("custom", "V"): 3}


@pytest.mark.parametrize(
    ("aggregate", "ads", "expected"), [("sum", [], 0), ("max", [], None), ("sum", ["[V=error]"], None)]
)
def test_unknown_is_not_zero(aggregate, ads, expected):
    hub = hub_of(x={"ads": "Machine", "aggregate": aggregate, "value": "V"})
    assert over_ads(hub, *ads).value("htcondor_custom_x") == expected


def test_a_failing_metric_takes_no_other_with_it():
    hub = hub_of(x={"ads": "Machine"}, y={"ads": "Machine"})
    hub.fail(SourceKey("test"), hub.needs[1:], SourceError("no answer"), NOW)
    page = over_ads(hub, "[]")
    assert page.value("htcondor_custom_x") == 1
    assert page.by("htcondor_exporter_custom_success", "metric") == {
        "htcondor_custom_x": 1,
        "htcondor_custom_y": 0,
    }


def test_a_line_counts_once_and_a_match_stays_within_it():
    hub = hub_of(
        x_total={"log": "SchedLog", "pattern": r"a[^z]*b$"}, y_total={"log": "SchedLog", "pattern": "q*"}
    )
    page = over_log(hub, b"ab ab\na\nb\na\xff b\r\n\nunfinished ab")
    assert (page.value("htcondor_custom_x_total"), page.value("htcondor_custom_y_total")) == (2, 5)


def test_logged_values_are_summed_within_the_cap():
    pattern = r"(?P<who>\w+) took (?P<value>\S+)"
    hub = hub_of(x_total={"log": "SchedLog", "pattern": pattern, "max_series": 1})
    over_log(hub, b"ann took 1.5\nbo took 2\nann took nan\nann took -1\n")
    page = over_log(hub, b"cy took 4\nann took 1.5\n")
    assert page.by("htcondor_custom_x_total", "who") == {"ann": 3, OTHER: 6}
    assert page.value("htcondor_exporter_custom_bad_numbers_total") == 2


def test_a_pattern_that_would_backtrack_for_ever_ends():
    hub = hub_of(x_total={"log": "SchedLog", "pattern": "^(a+)+$"})
    assert over_log(hub, b"a" * 100_000 + b"!\naa\n").value("htcondor_custom_x_total") == 1


def test_a_counter_with_new_labels_starts_again_and_the_others_go_on():
    steady = {"log": "SchedLog", "pattern": "a"}
    hub = hub_of(x_total=steady, y_total={"log": "SchedLog", "pattern": "(?P<one>a)"})
    over_log(hub, b"ab\n")
    hub = hub_of(hub.state(), x_total=steady, y_total={"log": "SchedLog", "pattern": "(?P<one>a)(?P<two>b)"})
    page = over_log(hub, b"ab\n")
    assert (page.value("htcondor_custom_x_total"), page.value("htcondor_custom_y_total", two="b")) == (2, 1)


def test_a_replay_gives_them_too(tmp_path, capfd):
    metrics = {
        "cpus": {"ads": "Machine", "aggregate": "sum", "value": "Cpus"},
        "queued": {"ads": "Job"},
        "forks_total": {"log": "SchedLog", "pattern": "Number of Active Workers"},
    }
    files = [RECORDING / name for name in ("ads.txt", "queue.txt", "SchedLog")]
    assert main(["replay", "--format=metrics", config_file(tmp_path, metrics), *map(str, files)]) == 0
    page = Page(capfd.readouterr().out)
    ads, queue, log = (path.read_text() for path in files)
    slots = [ad for ad in classad2.parseAds(ads, classad2.ParserType.Old) if ad.get("MyType") == "Machine"]
    assert page.value("htcondor_custom_cpus") == sum(slot["Cpus"] for slot in slots) > 0
    assert page.value("htcondor_custom_queued") == queue.count("\nProcId = ") > 0
    assert page.value("htcondor_custom_forks_total") == log.count("Number of Active Workers") > 0
