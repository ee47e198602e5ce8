"""The status page. It loads nothing but its own style sheet, and runs no script."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from htcondor_exporter.diagnosis import wording
from htcondor_exporter.diagnosis.status import Status, by_kind

if TYPE_CHECKING:
    import jinja2

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def render(status: Status, telemetry_path: str) -> bytes:
    page = _template().render(
        status=status,
        source_groups=by_kind(status.sources),
        # Relative, so that it holds behind a proxy that adds a prefix.
        metrics=f".{telemetry_path}",
    )
    return page.encode(errors="replace")


def style_sheet() -> bytes:
    return files(__package__).joinpath("status.css").read_bytes()


@cache
def _template() -> "jinja2.Template":
    import jinja2  # Most exporters' pages are never opened, and those should not pay for it in memory.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("htcondor_exporter", "web"),
        auto_reload=False,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "ago": wording.ago,
        "some_of": wording.some_of,
        "took": wording.took,
        "utc": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC",
    }
    return environment.get_template("status.html")
