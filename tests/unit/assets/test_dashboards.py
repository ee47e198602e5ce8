"""What can be told of the dashboards without a Prometheus."""

import json
import re
from functools import cache
from pathlib import Path

import promql_parser as promql
import pytest
import yaml

from htcondor_exporter.cli.main import main
from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.model.metrics import Histogram
from htcondor_exporter.runtime.own_metrics import OWN_METRICS
from lab.dashboards import DASHBOARDS, filled, panels, variables
from lab.prometheus import RULE_FILES

ROOT = Path(__file__).parents[3]
RULES = [
    rule for path in RULE_FILES for g in yaml.safe_load(path.read_text())["groups"] for rule in g["rules"]
]
TARGET = {"pool", "job", "instance"}
UNITS = {"short", "s", "bytes", "percentunit", "string"}
UNBOUNDED = {"machine", "instance", "name", "schedd", "user", "submitter", "group", "command", "timer"}
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}

SCRAPED = dict.fromkeys(("up", "scrape_samples_scraped", "scrape_duration_seconds"), TARGET)
for metric in (*OWN_METRICS, *(metric for collector in COLLECTORS for metric in collector.metrics)):
    is_histogram = isinstance(metric, Histogram)
    SCRAPED[metric.name + "_bucket" * is_histogram] = TARGET | {*metric.labels, *["le"] * is_histogram}

each_dashboard = pytest.mark.parametrize("name", DASHBOARDS)


def queries(name):
    return [(panel, target) for panel in panels(name) for target in panel["targets"]]


def nodes(query, kind):
    found = []
    promql.walk(promql.parse(query), lambda node: found.append(node) if isinstance(node, kind) else None)
    return found


@cache
def series_labels(name):
    if name == "ALERTS":
        return {"alertname", "alertstate", "severity", "pool", "machine", "schedd"}
    if name in SCRAPED:
        return SCRAPED[name]
    rules = [rule for rule in RULES if rule.get("record") == name]
    assert rules, f"{name} is neither a metric nor a rule"
    # A rule may read itself, but only to keep a series that it has made.
    expression = rules[0]["expr"].replace(name, "up")
    return labels(promql.parse(expression), check=False) | set(rules[0].get("labels", ()))


def labels(node, check=True):
    """The labels that an expression's series may have. With `check`, it must name no others."""

    def known(wanted, among):
        assert not check or set(wanted) <= among, f"{node} has no label {set(wanted) - among}"
        return set(wanted)

    match node:
        case promql.VectorSelector():
            known({each.name for each in node.matchers.matchers} - {"any_machine"}, series_labels(node.name))
            return series_labels(node.name)
        case (
            promql.MatrixSelector(vector_selector=inner)
            | promql.ParenExpr(expr=inner)
            | promql.SubqueryExpr(expr=inner)
            | promql.UnaryExpr(expr=inner)
        ):
            return labels(inner, check)
        case promql.AggregateExpr():
            inner = labels(node.expr, check)
            named = known(node.modifier.labels if node.modifier else [], inner)
            if str(node.op) in ("topk", "bottomk"):
                return inner
            return (
                inner - named
                if node.modifier and node.modifier.type == promql.AggModifierType.Without
                else named
            )
        case promql.BinaryExpr():
            left, right = labels(node.lhs, check), labels(node.rhs, check)
            matching = node.modifier and node.modifier.matching
            known(matching.labels if matching else [], left & right)
            copied = known((node.modifier and node.modifier.group_labels) or [], right)
            if str(node.op) in ("and", "unless") or matching:
                return left | (right if str(node.op) == "or" else copied)
            return left | right
        case promql.Call():
            inner = set().union(*(labels(each, check) for each in node.args))
            if node.func.name in ("label_replace", "label_join"):
                sources = node.args[3:4] if node.func.name == "label_replace" else node.args[3:]
                known([each.val for each in sources if each.val], inner)
                return inner | {node.args[1].val}
            return {"scalar": set(), "histogram_quantile": inner - {"le"}}.get(node.func.name, inner)
    return set()


def is_cut_down(node, instant):
    """Whether topk bounds the series: for a graph, one that ranks the same at every step."""
    match node:
        case promql.AggregateExpr() if str(node.op) in ("topk", "bottomk"):
            return instant or "@ end()" in str(node)
        case promql.AggregateExpr():
            return is_cut_down(node.expr, instant)
        case promql.BinaryExpr() if str(node.op) in "-*/" and not node.modifier:
            return is_cut_down(node.lhs, instant) or is_cut_down(node.rhs, instant)
        case promql.BinaryExpr() if str(node.op) == "and":
            return is_cut_down(node.rhs, instant)
        case promql.BinaryExpr() if str(node.op) == "or":
            return is_cut_down(node.lhs, instant) and not labels(node.rhs) & UNBOUNDED
    return False


def test_a_sites_thresholds_and_selectors_reach_its_dashboards(tmp_path):
    site = tmp_path / "deploy/prometheus/site.yml"
    site.parent.mkdir(parents=True)
    site.write_text(r"{thresholds: {shadow_wait_seconds: 777}, selectors: {busy_logs: 'Hook\.log'}}")
    assert main(["assets", str(tmp_path)]) == 0
    text = (tmp_path / "grafana/dashboards/htcondor-access-point.json").read_text()
    assert '"value": 777' in text
    assert json.dumps(r'log!~"Hook\\.log"')[1:-1] in text


def test_the_json_is_current(tmp_path):
    assert main(["assets", str(tmp_path)]) == 0
    made, committed = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (tmp_path / "grafana/dashboards", ROOT / "grafana/dashboards")
    )
    assert len(made) == 8
    assert [name for name in made | committed if made.get(name) != committed.get(name)] == [], (
        "run `make dashboards`"
    )


@each_dashboard
def test_a_dashboard_can_be_provisioned(name):
    dashboard = DASHBOARDS[name]
    assert (dashboard["uid"], dashboard["editable"]) == (f"htcondor-{name}", False)
    assert not re.search(r"__inputs|DS_PROMETHEUS", str(dashboard))
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(dashboard["panels"])
    assert [each for each, v in variables(name).items() if v["type"] == "datasource"] == ["datasource"]
    for panel, target in queries(name):
        assert panel["datasource"] == target["datasource"] == DATASOURCE


@each_dashboard
def test_it_opens_on_the_default_data_source_and_shows_links_that_keep_the_variables(name):
    current = variables(name)["datasource"]["current"]
    assert (current["text"], current["value"]) == ("default", "default")
    (link,) = DASHBOARDS[name]["links"]
    assert link["includeVars"]
    assert "placement" not in link


@each_dashboard
def test_a_table_shows_a_name_of_digits_as_text_and_its_values_as_numbers(name):
    for panel in filter(lambda panel: panel["type"] == "table", panels(name)):
        assert panel["fieldConfig"]["defaults"]["unit"] == "string"
        settings = [each for override in panel["fieldConfig"]["overrides"] for each in override["properties"]]
        assert sum(each["id"] == "unit" for each in settings) == len(panel["targets"])


def test_the_provisioning_files_have_what_grafana_reads():
    boards, sources = (
        yaml.safe_load(next((ROOT / "grafana/provisioning" / kind).glob("*.yaml")).read_text())
        for kind in ("dashboards", "datasources")
    )
    (provider,), (source,) = boards["providers"], sources["datasources"]
    assert boards["apiVersion"] == sources["apiVersion"] == 1
    assert (provider["type"], source["type"], source["access"]) == ("file", "prometheus", "proxy")
    assert all(
        (provider["options"]["path"], source["uid"], source["url"], source["jsonData"]["timeInterval"])
    )


@each_dashboard
def test_variables_offer_labels_that_exist(name):
    found = variables(name)
    assert [found[each].get("allValue") for each in ("job", "instance", "pool")] == [None, ".+", ".*"]
    for label, variable in found.items():
        if label != "datasource":
            assert (variable["multi"], variable["includeAll"], variable["refresh"]) == (True, True, 2)
            series = re.fullmatch(rf"label_values\((.*), {label}\)", variable["query"])[1]
            assert label in labels(promql.parse(filled(name, series)))
            is_used = any(f"${label}" in target["expr"] for _, target in queries(name))
            assert is_used or (name in ("capacity", "hours") and label in ("job", "instance"))


@each_dashboard
def test_panels_explain_themselves_and_fill_the_grid(name):
    assert all(each["title"].endswith("?") for each in DASHBOARDS[name]["panels"] if each["type"] == "row")
    assert len({(panel["type"], panel["title"]) for panel in panels(name)}) == len(panels(name))
    cells = []
    for panel in panels(name):
        defaults, place = panel["fieldConfig"]["defaults"], panel["gridPos"]
        assert all((panel["title"], panel["description"], panel["targets"], defaults["noValue"]))
        assert {defaults["unit"], *re.findall(r"'id': 'unit', 'value': '(\w*)'", str(panel))} <= UNITS
        cells += [(place["x"] + x, place["y"] + y) for x in range(place["w"]) for y in range(place["h"])]
    assert len(set(cells)) == len(cells) == 24 * len({y for _, y in cells})


@each_dashboard
def test_a_stat_with_nothing_to_show_is_neither_stale_nor_green(name):
    for panel in filter(lambda panel: panel["type"] == "stat", panels(name)):
        (mapping,) = panel["fieldConfig"]["defaults"]["mappings"]
        assert (mapping["options"]["match"], mapping["options"]["result"]["color"]) == ("null+nan", "#6e7079")
        assert all(target["instant"] and not target["range"] for target in panel["targets"])


@each_dashboard
def test_queries_parse_and_name_only_what_exists(name):
    for panel, target in queries(name):
        found = labels(promql.parse(filled(name, target["expr"])))
        assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= found, panel["title"]


@pytest.mark.parametrize(
    "query",
    [
        "htcondor_jobz",
        "pool:htcondor_jobs:max",
        'htcondor_jobs{state="idle"}',
        "sum by (instance) (schedd:htcondor_jobs:max)",
        "htcondor_jobs and on (machine) htcondor_canary_success",
    ],
)
def test_a_wrong_name_would_be_noticed(query):
    with pytest.raises(AssertionError, match=r"neither a metric nor a rule|has no label"):
        labels(promql.parse(query))


@each_dashboard
def test_selectors_obey_the_variables(name):
    for panel, target in queries(name):
        query = filled(name, target["expr"], job="JOB", instance="INSTANCE", pool="POOL")
        for selector in nodes(query, promql.VectorSelector):
            wanted = TARGET if selector.name in SCRAPED else {"pool"}
            matchers = {(m.name, m.value) for m in selector.matchers.matchers if m.op == promql.MatchOp.Re}
            assert {(label, label.upper()) for label in wanted} <= matchers, panel["title"]


@each_dashboard
def test_counters_are_read_as_rates(name):
    """A total over the time range is for an instant query, or for ranking."""
    for panel, target in queries(name):
        window = r"\$__rate_interval\]|\$__range\] @ end\(\)" + r"|\$__range\]" * bool(target.get("instant"))
        rest = re.sub(rf"(rate|increase)\(\w+{{[^}}]*}}\[({window})\)", "", target["expr"])
        assert not re.search(r"_(total|bucket){", rest), panel["title"]


@each_dashboard
def test_no_panel_grows_with_the_pool(name):
    for panel, target in queries(name):
        query = promql.parse(filled(name, target["expr"]))
        assert not labels(query) & UNBOUNDED or is_cut_down(query, target.get("instant")), panel["title"]


def test_links_lead_to_dashboards_and_their_variables():
    links = re.findall(r"/d/htcondor-([\w-]+)\?([^']*)'", str(DASHBOARDS))
    assert links
    for name, parameters in links:
        assert set(re.findall(r"var-(\w+)=", parameters)) <= variables(name).keys()


def test_each_alert_links_to_a_dashboard_and_is_linked_from_the_pool():
    (table,) = (panel for panel in panels("pool") if panel["title"] == "Firing alerts")
    alerts = [rule for rule in RULES if "alert" in rule]
    assert alerts
    for rule in alerts:
        assert re.search(r"/d/htcondor-([\w-]+)", rule["annotations"]["dashboard_url"])[1] in DASHBOARDS
        assert re.search(rf"\b{rule['alert']}\b", table["targets"][0]["expr"])
