"""A site's selectors, links and thresholds to Prometheus rule files."""

import difflib
import json
import math
import re
from pathlib import Path
from typing import Any

import jinja2
import re2

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.formats.catalog import CATALOG
from htcondor_exporter.runtime.own_metrics import OWN_METRICS
from htcondor_exporter.settings.loading import SettingsError, read_yaml

Site = dict[str, dict[str, Any]]

_HEADER = "# Written by `htcondor-exporter assets` from ../site.yml; edit that instead.\n"
_MATCHER = r'\s*[a-zA-Z_]\w*\s*(=|!=|=~|!~)\s*"([^"\\\n]|\\.)*"\s*'
_URL = r'[^\s"\\{}#\[\]*&!|>\'%@`,][^\s"\\{}#]*(?<!:)'
_FORMS = {
    "exporters": (f"{_MATCHER}(,{_MATCHER})*", 'label matchers such as job="htcondor"'),
    "runbooks": (_URL, "a URL without a fragment"),
    "grafana": (_URL, "a URL without a fragment"),
    "exporter_scheme": ("https?", "http or https"),
}


def load_site(defaults: Path, own: Path) -> Site:
    """The default file says which keys there are, and the site's own, if it exists, changes them."""
    site: Any = read_yaml(defaults)
    try:
        for section, values in _known(read_yaml(own) if own.exists() else None, site, "the file").items():
            for key, value in _known(values, site[section], section).items():
                if wanted := _what_it_should_be(section, key, value):
                    raise SettingsError(f"{section}.{key} must be {wanted}, not {value!r}")
                site[section][key] = value
    except SettingsError as error:
        raise SettingsError(f"{own}: {error}") from error
    site["links"]["grafana"] = site["links"]["grafana"].rstrip("/")
    return dict(site)


def render_rules(site: Site) -> dict[str, str]:
    """The text of each rule file, by its name."""
    # Prometheus's own templates, in the annotations, have the usual braces.
    environment = jinja2.Environment(
        "<%", "%>", "<<", ">>", "<#", "#>",
        loader=jinja2.PackageLoader(__package__, "rule_templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )  # fmt: skip
    metrics = (*OWN_METRICS, *(metric for collector in COLLECTORS for metric in collector.metrics))
    labels = {"up": [], **{metric.name: list(metric.labels) for metric in metrics}}
    environment.globals |= {
        **site,
        "labels_of": labels.__getitem__,
        "by": lambda metric, *more: ", ".join(("pool", *more, *labels[metric])),
        "worrying_events": sorted({message.event for message in CATALOG if message.concern}),
        "our_labels": sorted({label for metric in metrics for label in metric.labels}),
    }
    environment.filters["quote"] = lambda text: json.dumps(text, ensure_ascii=False)
    return {
        name.removesuffix(".j2"): _HEADER + environment.get_template(name).render().strip() + "\n"
        for name in environment.list_templates(filter_func=lambda name: name.endswith(".yml.j2"))
    }


def _known(node: object, defaults: dict[str, Any], called: str) -> dict[str, Any]:
    if node is None:
        return {}
    if not isinstance(node, dict):
        raise SettingsError(f"{called} must hold keys such as `{next(iter(defaults))}:`")
    for key in node.keys() - defaults.keys():
        close = difflib.get_close_matches(str(key), defaults, n=1)
        raise SettingsError(
            f"unknown key {key} in {called}" + (f" (did you mean {close[0]}?)" if close else "")
        )
    return node


def _what_it_should_be(section: str, key: str, value: Any) -> str | None:
    if section == "thresholds":
        is_number = type(value) in (int, float) and math.isfinite(value)
        if key.endswith("_ratio"):
            return None if is_number and 0 < value <= 1 else "a number above 0 and at most 1"
        return None if is_number and value >= 1 else "a number of 1 or more"
    if key in _FORMS:
        pattern, wanted = _FORMS[key]
        return (
            None
            if isinstance(value, str) and re.fullmatch(pattern, value) and value.isprintable()
            else wanted
        )
    return None if isinstance(value, str) and _is_regular_expression(value) else "a regular expression"


def _is_regular_expression(text: str) -> bool:
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(text, options)
    except re2.error:
        return False
    return True
