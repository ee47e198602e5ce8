"""`assets DIR`: writes out the rules, runbooks, dashboards and deployment files."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from htcondor_exporter.cli.loading import SettingsError
from htcondor_exporter.cli.rules import load_site, render_rules

_PACKAGE = Path(__file__).parents[1]
_FOLDERS = ("deploy", "grafana/dashboards", "grafana/provisioning")
_RUNBOOKS = Path("docs/runbooks.md")
_SITE = Path("deploy/prometheus/site.yml")
_RULES = Path("deploy/prometheus/rules")
_GENERATED = (_RULES, Path("grafana/dashboards"))
_CHART = Path("deploy/helm/htcondor-exporter")


def run(folder: str) -> int:
    target = Path(folder)
    source = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
    try:
        rules = render_rules(load_site(source / _SITE, target / _SITE))
        files = dict(_carried(source)) | {_RULES / name: text.encode() for name, text in rules.items()}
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


def _carried(source: Path) -> Iterator[tuple[Path, bytes]]:
    yield _RUNBOOKS, (source / _RUNBOOKS).read_bytes()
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
