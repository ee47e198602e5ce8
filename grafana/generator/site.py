"""What the dashboards take from the alerts, so that the two agree."""

import re
from pathlib import Path

import yaml

_PROMETHEUS = Path(__file__).parents[2] / "deploy/prometheus"
_SITE = yaml.safe_load((_PROMETHEUS / "site.yml").read_text())

THRESHOLDS: dict[str, float] = _SITE["thresholds"]
EXPECTED_HOLDS: str = _SITE["selectors"]["expected_holds"]
BUSY_LOGS: str = _SITE["selectors"]["busy_logs"]
STATUS_SCHEME: str = _SITE["links"]["exporter_scheme"]


def alerts_by_dashboard() -> dict[str, list[str]]:
    """The names of the alerts that link to each dashboard, by its uid without `htcondor-`."""
    found: dict[str, set[str]] = {}
    for path in (_PROMETHEUS / "rules").glob("*.yml"):
        for group in yaml.safe_load(path.read_text())["groups"]:
            for rule in group["rules"]:
                url = rule.get("annotations", {}).get("dashboard_url", "")
                if link := re.search(r"/d/htcondor-([\w-]+)", url):
                    found.setdefault(link[1], set()).add(rule["alert"])
    return {name: sorted(found[name]) for name in sorted(found)}
