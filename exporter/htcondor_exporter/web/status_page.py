"""The status page and the runbooks. They load nothing but their own style sheet, and run no script."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import TYPE_CHECKING

from htcondor_exporter.bundle import RUNBOOKS, bundled_folder
from htcondor_exporter.diagnosis import wording
from htcondor_exporter.diagnosis.status import Status, by_kind
from htcondor_exporter.diagnosis.verdict import GOING_ON
from htcondor_exporter.formats.text import printable

if TYPE_CHECKING:
    import jinja2

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def render(status: Status, telemetry_path: str, *, refreshes: bool = False) -> bytes:
    page = (
        _templates()
        .get_template("status.html")
        .render(
            status=status,
            refreshes=refreshes,
            source_groups=by_kind(status.sources),
            # Relative, so that it holds behind a proxy that adds a prefix.
            metrics=f".{telemetry_path}",
        )
    )
    return page.encode(errors="replace")


@cache
def runbooks() -> bytes:
    """Each alert's section has its name, in lower case, as the anchor that its `runbook_url` leads to."""
    from markdown_it import MarkdownIt
    from markupsafe import Markup

    markdown = MarkdownIt("js-default")  # With tables, and without raw HTML.
    tokens = markdown.parse((bundled_folder() / RUNBOOKS).read_text(encoding="utf-8"))
    for opening, title in pairwise(tokens):
        if opening.type == "heading_open":
            opening.attrSet("id", title.content.lower().replace(" ", "-"))
    body = Markup(markdown.renderer.render(tokens, markdown.options, {}))
    return _templates().get_template("runbooks.html").render(body=body).encode()


def style_sheet() -> bytes:
    return files(__package__).joinpath("status.css").read_bytes()


def _without_control_characters(value: object) -> object:
    """The page is also read with curl. What a macro gives is a subclass of str, and has had its turn."""
    return printable(value) if type(value) is str else value


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # Most exporters' pages are never opened, and those should not pay for it in memory.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("htcondor_exporter", "web"),
        auto_reload=False,
        autoescape=True,
        finalize=_without_control_characters,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["GOING_ON"] = GOING_ON
    environment.filters |= {
        "ago": wording.ago,
        "some_of": wording.some_of,
        "span": wording.span,
        "thousands": "{:,}".format,
        "took": wording.took,
        "utc": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC",
    }
    return environment
