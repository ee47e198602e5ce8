"""`assets DIR`: writes out the rules, runbooks, dashboards and deployment files."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from htcondor_exporter.assets.dashboards.registry import render_dashboards
from htcondor_exporter.assets.dashboards.site import Site
from htcondor_exporter.assets.rules import load_site, render_rules
from htcondor_exporter.bundle import RUNBOOKS, bundled_folder
from htcondor_exporter.settings.loading import SettingsError

_FOLDERS = ("deploy", "grafana/provisioning")
_SITE = Path("deploy/prometheus/site.yml")
_RULES = Path("deploy/prometheus/rules")
_DASHBOARDS = Path("grafana/dashboards")
_GENERATED = (_RULES, _DASHBOARDS)
_CHART = Path("deploy/helm/htcondor-exporter")


def run(folder: str) -> int:
    target = Path(folder)
    source = bundled_folder()
    try:
        files = dict(_carried(source)) | dict(_generated(source, target))
        if (target / _SITE).exists():
            del files[_SITE]
        for name, content in files.items():
            _write(target / name, content, replace=name.parent in _GENERATED)
        _link_into_chart(target)
    except SettingsError as error:
        print(f"htcondor-exporter: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"htcondor-exporter: {error.filename or target}: {error.strerror}", file=sys.stderr)
        return 1
    print(f"Wrote the rules to {target / _RULES}, and the other files beside them.")
    print(f"To change a threshold, edit {target / _SITE} and run this again.")
    return 0


def _generated(source: Path, target: Path) -> Iterator[tuple[Path, bytes]]:
    site = load_site(source / _SITE, target / _SITE)
    rules = render_rules(site)
    for folder, files in ((_RULES, rules), (_DASHBOARDS, render_dashboards(Site.of(site, rules.values())))):
        for name, text in files.items():
            yield folder / name, text.encode()


def _carried(source: Path) -> Iterator[tuple[Path, bytes]]:
    yield RUNBOOKS, (source / RUNBOOKS).read_bytes()
    for folder in _FOLDERS:
        for path in sorted((source / folder).rglob("*")):
            if path.is_file():
                yield path.relative_to(source), path.read_bytes()


def _write(path: Path, content: bytes, *, replace: bool) -> None:
    """A file that the site may have edited is kept."""
    if path.exists() and path.read_bytes() == content:
        return
    if path.exists() and not replace:
        print(f"Kept {path}, which differs from ours: see {path.name}.new beside it.")
        path = path.with_name(f"{path.name}.new")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if content.startswith(b"#!"):
        path.chmod(0o755)


def _link_into_chart(target: Path) -> None:
    """A wheel cannot carry the links."""
    for folder in _GENERATED:
        if not os.path.lexists(link := target / _CHART / folder.name):
            link.symlink_to(os.path.relpath(folder, _CHART))
