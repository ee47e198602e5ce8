"""What the dashboards take from a site's alerts, so that the two agree."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import yaml


@dataclass(frozen=True)
class Site:
    thresholds: Mapping[str, float]
    expected_holds: str
    busy_logs: str
    exporter_scheme: str
    alerts_by_dashboard: Mapping[str, list[str]]
    """The names of the alerts that link to each dashboard, by its uid without `htcondor-`."""

    @classmethod
    def of(cls, site_file: Mapping[str, Mapping[str, Any]], rule_files: Iterable[str]) -> Self:
        selectors = site_file["selectors"]
        return cls(
            site_file["thresholds"],
            _inside_quotes(selectors["expected_holds"]),
            _inside_quotes(selectors["busy_logs"]),
            site_file["links"]["exporter_scheme"],
            _alerts_by_dashboard(rule_files),
        )


def _inside_quotes(pattern: str) -> str:
    return json.dumps(pattern, ensure_ascii=False)[1:-1]


def _alerts_by_dashboard(rule_files: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {}
    for text in rule_files:
        for group in yaml.safe_load(text)["groups"]:
            for rule in group["rules"]:
                url = rule.get("annotations", {}).get("dashboard_url", "")
                if link := re.search(r"/d/htcondor-([\w-]+)", url):
                    found.setdefault(link[1], set()).add(rule["alert"])
    return {name: sorted(found[name]) for name in sorted(found)}
