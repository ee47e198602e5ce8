"""What the source tree promises about itself."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from htcondor_exporter.assets.reference import pages

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "exporter" / "htcondor_exporter"
LAYERS = [
    "cli",
    "assets",
    "settings",
    "web",
    "report",
    "replay",
    "diagnosis",
    "runtime",
    "collectors",
    "model",
    "sources",
    "formats",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_down(layer):
    above = tuple(f"htcondor_exporter.{name}" for name in LAYERS[: LAYERS.index(layer)])
    found = [(path.name, name) for path in (PACKAGE / layer).rglob("*.py") for name in imports(path)]
    assert found
    assert [each for each in found if each[1].startswith(above)] == []


def test_the_daemon_loads_neither_the_bindings_nor_what_only_other_commands_use():
    program = "import sys, htcondor_exporter.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"htcondor2", "classad2", "rich", "xopen"} & set(loaded.stdout.split())


@pytest.mark.parametrize(("name", "text"), pages().items(), ids=pages())
def test_the_reference_is_current(name, text):
    assert (ROOT / "docs" / name).read_text() == text, "run `make reference`"


def test_links_between_the_docs_lead_somewhere():
    links = [
        (page, target)
        for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
