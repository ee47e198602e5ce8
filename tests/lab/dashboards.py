"""The shipped dashboards, and their queries as Grafana would send them."""

import json
import re

from lab.machine import CHECKOUT

DASHBOARDS = {
    path.stem.removeprefix("htcondor-"): json.loads(path.read_text())
    for path in sorted((CHECKOUT / "grafana/dashboards").glob("*.json"))
}


def panels(name):
    return [panel for panel in DASHBOARDS[name]["panels"] if panel["type"] != "row"]


def variables(name):
    return {each["name"]: each for each in DASHBOARDS[name]["templating"]["list"]}


def filled(name, query, *, seconds=600, step=15, **chosen):
    """A query with its variables replaced, each by All unless it is chosen. An unknown one is an error."""
    values = {each: variable.get("allValue") for each, variable in variables(name).items()}
    values |= {"job": "htcondor"} | chosen
    values |= {
        "__range": f"{seconds}s",
        "__range_s": str(seconds),
        "__interval": f"{step}s",
        "__rate_interval": f"{4 * step}s",
    }
    return re.sub(r"\$\{(\w+):raw\}|\$([a-z_]+)", lambda found: values[found[1] or found[2]], query)


def answers(prometheus, name, panel, end, *, seconds=600, step=15, **chosen):
    """For each of a panel's queries, [(labels, last value)]. A series that is NaN throughout is left out."""
    found = []
    for target in panel["targets"]:
        query = filled(name, target["expr"], seconds=seconds, step=step, **chosen)
        if target.get("instant"):
            series = [(labels, [(end, value)]) for labels, value in prometheus.query(query, end)]
        else:
            series = prometheus.query_range(query, end - seconds, end, step)
        numbers = [(labels, [value for _, value in points if value == value]) for labels, points in series]
        found.append([(labels, values[-1]) for labels, values in numbers if values])
    return found


def drawn(prometheus, name, end, **options):
    """The answers of a whole dashboard, by each panel's (type, title)."""
    return {
        (panel["type"], panel["title"]): answers(prometheus, name, panel, end, **options)
        for panel in panels(name)
    }
