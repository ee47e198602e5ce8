"""What the source tree promises about itself."""

import ast
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from htcondor_exporter.assets.reference import pages

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "exporter" / "htcondor_exporter"
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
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


def inline_tokens(page):
    """Pairs of the kind of a block's opening token, and the tokens of the text in it."""
    tokens = MarkdownIt("js-default").parse(page.read_text())
    return [(before.type, token.children) for before, token in pairwise(tokens) if token.type == "inline"]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = [
        "".join(t.content for t in text) for kind, text in inline_tokens(page) if kind == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Pairs of the file and the anchor that each link or picture within the project leads to."""
    for _, text in inline_tokens(page):
        for url in (urlsplit(t.attrs.get("href") or t.attrs["src"]) for t in text if t.attrs):
            if not url.scheme:
                yield (page.parent / url.path).resolve() if url.path else page, url.fragment


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    assert [(to, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))] == []


def test_the_readme_leads_to_every_page_of_the_manual():
    readme, *others = MANUAL
    assert set(others) - {to for to, _ in links(readme)} == set()
