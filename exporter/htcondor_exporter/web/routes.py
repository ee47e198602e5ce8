"""What each path answers."""

import gzip
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from email.message import Message
from http import HTTPStatus

import msgspec

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.diagnosis.inspection import Inspector
from htcondor_exporter.diagnosis.live_status import report
from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.web import status_page
from htcondor_exporter.web.accept import accepts_gzip, prefers_openmetrics
from htcondor_exporter.web.discovery import HostsUnknownError, target_groups
from htcondor_exporter.web.scrapers import Scrapers

_TEXT = "text/plain; version=0.0.4; charset=utf-8"
_OPENMETRICS = "application/openmetrics-text; version=1.0.0; charset=utf-8"
_PATIENCE_WITH_THE_DISK = 1
_GZIPPED = {"Content-Encoding": "gzip"}
_MOST_WARNINGS = 20
_OF_THE_LOOP = ("/-/healthy", "/", "/status.json", "/sd")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    path: str
    query: Mapping[str, Sequence[str]]
    headers: Message
    client: str = ""
    """Its IP address."""


@dataclass(frozen=True)
class Response:
    body: bytes | Sequence[bytes]
    status: HTTPStatus = HTTPStatus.OK
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def parts(self) -> Sequence[bytes]:
        return [self.body] if isinstance(self.body, bytes) else self.body


class Routes:
    def __init__(self, exporter: Exporter, telemetry_path: str, scrapers: Scrapers | None = None) -> None:
        self._scrapers = scrapers or Scrapers()
        self._exporter = exporter
        self._telemetry_path = telemetry_path
        self._inspector = Inspector(exporter.state_dir)
        self._warned_of: set[str] = set()
        self._table: dict[str, Callable[[Request], Response]] = {
            "/": self._status_page,
            "/status.json": self._status_json,
            "/runbooks": lambda _: _html(status_page.runbooks()),
            "/-/status.css": lambda _: Response(
                status_page.style_sheet(), content_type="text/css; charset=utf-8"
            ),
            "/-/healthy": lambda _: Response(b"Healthy.\n"),
            "/-/ready": self._ready,
            "/sd": self._discovery,
            telemetry_path: self._metrics,
        }

    def __call__(self, request: Request) -> Response:
        # A stalled loop can no longer take old values off its pages, and may hold the lock that they need.
        if self._exporter.is_stalled and request.path in (*_OF_THE_LOOP, self._telemetry_path):
            return Response(b"The main loop has stalled.\n", HTTPStatus.SERVICE_UNAVAILABLE)
        route = self._table.get(request.path)
        return route(request) if route else Response(b"Not found.\n", HTTPStatus.NOT_FOUND)

    def _metrics(self, request: Request) -> Response:
        self._scrapers.note(request.client)
        try:
            page = self._filtered_page(request.query.get("collect[]", ()), request.query.get("exclude[]", ()))
        except ValueError as error:
            return Response(f"{error}\n".encode(), HTTPStatus.BAD_REQUEST)
        as_openmetrics = prefers_openmetrics(request.headers.get("Accept", ""))
        gzipped = _takes_gzip(request)
        # The whole page is kept ready. A filtered one is this request's own, and must cost it no copy.
        form = page.parts if request.query.keys() & {"collect[]", "exclude[]"} else page.body
        return Response(
            form(as_openmetrics=as_openmetrics, gzipped=gzipped),
            content_type=_OPENMETRICS if as_openmetrics else _TEXT,
            headers=_GZIPPED if gzipped else {},
        )

    def _filtered_page(self, collect: Sequence[str], exclude: Sequence[str]) -> MetricsPage:
        if not (collect or exclude):
            return self._exporter.page
        if collect and exclude:
            raise ValueError("Give collect[] or exclude[], not both.")
        running = {hosted.collector.name for hosted in self._exporter.watch.hub.collectors}
        if unknown := [name for name in collect if name not in running]:
            raise ValueError(f"No collector {unknown[0]!r} is on. These are: {', '.join(sorted(running))}.")
        self._warn_of_unknown(exclude)
        return self._exporter.page.only(set(collect or running).difference(exclude))

    def _warn_of_unknown(self, excluded: Sequence[str]) -> None:
        """It is no error, since one scrape configuration serves exporters of several releases."""
        for name in set(excluded) - {each.name for each in COLLECTORS} - self._warned_of:
            if len(self._warned_of) < _MOST_WARNINGS:
                self._warned_of.add(name)
                _log.warning("a scrape's exclude[] names %r, which is no collector", name[:100])

    def _discovery(self, request: Request) -> Response:
        try:
            groups = target_groups(self._exporter.watch.hub, request.query)
        except ValueError as error:
            return Response(f"{error}\n".encode(), HTTPStatus.BAD_REQUEST)
        except HostsUnknownError as error:
            return Response(f"{error}\n".encode(), HTTPStatus.SERVICE_UNAVAILABLE)
        if _takes_gzip(request):
            return Response(gzip.compress(groups, 1), content_type="application/json", headers=_GZIPPED)
        return Response(groups, content_type="application/json")

    def _ready(self, _: Request) -> Response:
        if self._exporter.ready:
            return Response(b"Ready.\n")
        return Response(b"The first round has not ended.\n", HTTPStatus.SERVICE_UNAVAILABLE)

    def _status_page(self, request: Request) -> Response:
        status = report(self._exporter, self._inspector, _PATIENCE_WITH_THE_DISK)
        return _html(status_page.render(status, self._telemetry_path, refreshes="refresh" in request.query))

    def _status_json(self, _: Request) -> Response:
        status = report(self._exporter, self._inspector, _PATIENCE_WITH_THE_DISK)
        body = json.dumps(msgspec.to_builtins(status)).encode()
        return Response(body, content_type="application/json", headers=status_page.HEADERS)


def _takes_gzip(request: Request) -> bool:
    return accepts_gzip(request.headers.get("Accept-Encoding", ""))


def _html(page: bytes) -> Response:
    return Response(page, content_type="text/html; charset=utf-8", headers=status_page.HEADERS)
