"""Lists what a release promises to keep. Run `python -P tests/lab/interface.py FILE` under that release."""

import contextlib
import importlib
import inspect
import io
import pkgutil
import re
import sys
from ast import AnnAssign, Assign, ClassDef, FunctionDef, Name, parse, walk
from pathlib import Path

import yaml

import htcondor_exporter


def parameters(function):
    """Each as its name, with `*` before one that needs its keyword, and `=` after one that has a default."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return []
    return [
        "*" * (each.kind is each.KEYWORD_ONLY) + each.name + "=" * (each.default is not each.empty)
        for each in signature.parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def python_names():
    """Each public name, with its parameters if it can be called."""
    names = {}
    for found in pkgutil.walk_packages(htcondor_exporter.__path__, "htcondor_exporter."):
        if "._" in found.name:
            continue
        module = importlib.import_module(found.name)
        prefix = found.name.removeprefix("htcondor_exporter.")
        for node in parse(Path(module.__file__).read_text()).body:
            for name in _defined_by(node):
                value = getattr(module, name, None)
                if value is None and not hasattr(module, name):
                    continue
                is_callable = isinstance(node, ClassDef | FunctionDef)
                names[f"{prefix}:{name}"] = parameters(value) if is_callable else []
                for member in node.body if isinstance(node, ClassDef) else ():
                    for inner in filter(lambda inner: hasattr(value, inner), _defined_by(member)):
                        is_method = isinstance(member, FunctionDef)
                        names[f"{prefix}:{name}.{inner}"] = (
                            parameters(getattr(value, inner)) if is_method else []
                        )
    return names


def _defined_by(node):
    if isinstance(node, ClassDef | FunctionDef):
        names = [node.name]
    elif isinstance(node, Assign | AnnAssign):
        targets = node.targets if isinstance(node, Assign) else [node.target]
        names = [each.id for target in targets for each in walk(target) if isinstance(each, Name)]
    else:
        names = []
    return [name for name in names if not name.startswith("_")]


def flags():
    from htcondor_exporter.cli.main import main

    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
        main(["--help"])
    listed = re.findall(r"^  (-.*?)(?:  |$)", printed.getvalue(), re.MULTILINE)
    return sorted({flag for line in listed for flag in re.findall(r"--[\w.-]+", line)})


def settings():
    """The YAML keys. This and `series` use released paths, so that they run under every release."""
    return sorted(".".join(key) for key in importlib.import_module("htcondor_exporter.cli.schema").SETTINGS)


def series():
    from htcondor_exporter.collectors.registry import COLLECTORS
    from htcondor_exporter.runtime.own_metrics import OWN_METRICS

    metrics = [*OWN_METRICS, *(metric for collector in COLLECTORS for metric in collector.metrics)]
    return {metric.name: [metric.kind, *metric.labels] for metric in metrics}


def rules(checkout):
    files = (checkout / "deploy/prometheus/rules").glob("*.yml")
    groups = [group for path in files for group in yaml.safe_load(path.read_text())["groups"]]
    return sorted({rule.get("alert") or rule["record"] for group in groups for rule in group["rules"]})


def site_keys(checkout):
    site = yaml.safe_load((checkout / "deploy/prometheus/site.yml").read_text())
    return sorted(f"{section}.{key}" for section in site for key in site[section])


def routes():
    source = inspect.getsource(importlib.import_module("htcondor_exporter.web.routes"))
    return sorted(set(re.findall(r'"(/[\w/.-]*)"', source)))


if __name__ == "__main__":
    checkout = Path(htcondor_exporter.__file__).parents[2]
    interface = {
        "flags": flags(),
        "settings": settings(),
        "site_keys": site_keys(checkout),
        "routes": routes(),
        "rules": rules(checkout),
        "series": series(),
        "python": python_names(),
    }
    Path(sys.argv[1]).write_text(yaml.safe_dump(interface, default_flow_style=None, width=200))
