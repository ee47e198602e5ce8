"""The `assets` command, and what the rules promise of themselves."""

import re
from pathlib import Path

import pytest
import yaml

from htcondor_exporter.cli.main import main
from htcondor_exporter.formats.catalog import CATALOG
from lab.prometheus import RULE_FILES
from lab.timeline import DECLARED
from lab.troubles import CASES, SLOW_CASES

ROOT = Path(__file__).parents[3]
SITE = "deploy/prometheus/site.yml"
RULES = [rule for path in RULE_FILES for rule in yaml.safe_load(path.read_text())["groups"][0]["rules"]]
ALERTS = [rule for rule in RULES if "alert" in rule]
NAMES = {rule["alert"] for rule in ALERTS}


def rules_in(folder, place="deploy/prometheus/rules"):
    return {path.name: path.read_text() for path in (folder / place).iterdir()}


def write_site(folder, text, encoding="utf-8"):
    (folder / SITE).parent.mkdir(parents=True, exist_ok=True)
    (folder / SITE).write_text(text, encoding=encoding)


def test_the_committed_rules_are_current(tmp_path):
    assert main(["assets", str(tmp_path)]) == 0
    assert rules_in(tmp_path) == rules_in(ROOT), "run `make rules`"
    for name in (SITE, "deploy/alertmanager/alertmanager.yml"):
        assert (tmp_path / name).read_text() == (ROOT / name).read_text()


def test_the_runbooks_are_written_where_the_alerts_point_when_no_exporter_is_up(tmp_path):
    assert main(["assets", str(tmp_path)]) == 0
    (page,) = {re.search(r"else }}(.+){{ end", rule["annotations"]["runbook_url"])[1] for rule in ALERTS}
    assert (tmp_path / page).read_text() == (ROOT / "docs/runbooks.md").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_site_changes_selectors_links_and_thresholds(encoding, tmp_path):
    own = """
        selectors: {exporters: 'job=~"condor|ce", env!="test"', access_points: 'ap\\d\\.example\\.org'}
        links: {grafana: "https://grafana.example.org/", runbooks: "https://wiki.example.org/condor"}
        thresholds: {shadow_wait_seconds: 777}
    """
    write_site(tmp_path, own, encoding)
    assert main(["assets", str(tmp_path)]) == 0

    text = "".join(rules_in(tmp_path).values())
    assert 'job="htcondor"' not in text
    for wanted in (
        'up{job=~"condor|ce", env!="test"}',
        r'"ap\\d\\.example\\.org"',
        "> 777",
        "example.org/d/",
        "runbook_url: https://wiki.example.org/condor#htcondorhookhung\n",
    ):
        assert wanted in text
    assert rules_in(tmp_path, "deploy/helm/htcondor-exporter/rules") == rules_in(tmp_path)
    assert (tmp_path / SITE).read_text(encoding) == own


def test_every_key_of_the_site_file_is_used():
    templates = "".join(
        map(Path.read_text, (ROOT / "exporter/htcondor_exporter/assets/rule_templates").iterdir())
    )
    site = yaml.safe_load((ROOT / SITE).read_text())
    assert [key for section in site for key in site[section] if f"{section}.{key}" not in templates] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "thresholds: {shadow_wait: 5}",
            "unknown key shadow_wait in thresholds (did you mean shadow_wait_seconds?)",
        ),
        (
            "thresholds: {shadow_wait_seconds: 5m}",
            "shadow_wait_seconds must be a number of 1 or more, not '5m'",
        ),
        ("thresholds: {machine_ratio: 5}", "machine_ratio must be a number above 0 and at most 1"),
        ("selectors: {exporters: htcondor}", 'exporters must be label matchers such as job="htcondor"'),
        ("selectors: {busy_logs: '('}", "busy_logs must be a regular expression"),
        ("links: {grafana: 'a b'}", "grafana must be a URL"),
        ("- thresholds", "the file must hold keys such as `selectors:`"),
        ("links: [", "line 1"),
    ],
)
def test_a_bad_site_file_is_named_and_nothing_is_written(text, message, tmp_path, capsys):
    write_site(tmp_path, text)
    assert main(["assets", str(tmp_path)]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert str(tmp_path / SITE) in error
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / SITE]


def test_a_second_run_rewrites_the_rules_and_keeps_what_the_site_has_edited(tmp_path, capsys):
    config = tmp_path / "deploy/alertmanager/alertmanager.yml"
    main(["assets", str(tmp_path)])
    ours = config.read_text()
    config.write_text("# with our own receivers")
    write_site(tmp_path, "thresholds: {holds_in_15m: 4321}")

    assert main(["assets", str(tmp_path)]) == 0
    assert ">= 4321" in rules_in(tmp_path)["access-points.yml"]
    assert config.read_text() == "# with our own receivers"
    assert {path: path.read_text() for path in tmp_path.rglob("*.new")} == {Path(f"{config}.new"): ours}
    assert f"Kept {config}" in capsys.readouterr().out


def test_a_folder_that_cannot_be_made_is_named(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["assets", str(tmp_path / "file")]) == 1
    assert "Not a directory" in capsys.readouterr().err


def test_the_rules_name_only_series_that_exist():
    known = {*DECLARED, *(f"{name}_bucket" for name in DECLARED), *(rule.get("record") for rule in RULES)}
    assert {name for rule in RULES for name in re.findall(r"[\w:]*htcondor_[\w:]+", rule["expr"])} <= known


def test_every_message_worth_a_page_leads_to_an_alert():
    critical = {each.event for each in CATALOG if each.concern and each.concern.severity == "critical"}
    watched = re.findall(r'event=~?"([^"]+)"', "".join(rule["expr"] for rule in RULES))
    assert critical
    assert critical <= set("|".join(watched).split("|"))


def test_every_alert_has_a_case_that_fires_it_a_runbook_and_a_dashboard():
    assert {name for case in (CASES | SLOW_CASES).values() for name, _, _ in case.alerts} == NAMES
    assert set(re.findall(r"^## (\w+)$", (ROOT / "docs/runbooks.md").read_text(), re.MULTILINE)) == NAMES
    for rule in ALERTS:
        uid = re.search(r"/d/([\w-]+)\?", rule["annotations"]["dashboard_url"])[1]
        assert (ROOT / f"grafana/dashboards/{uid}.json").exists()


def test_alertmanager_mutes_only_alerts_that_exist():
    config = yaml.safe_load((ROOT / "deploy/alertmanager/alertmanager.yml").read_text())
    for rule in config["inhibit_rules"]:
        for side in ("source_matchers", "target_matchers"):
            pattern = re.fullmatch(r'alertname=~?"(HTCondor.+)"', rule[side][0])[1]
            assert len([name for name in NAMES if re.fullmatch(pattern, name)]) > pattern.count("|")
