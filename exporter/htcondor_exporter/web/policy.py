"""Who may be answered: one reading of the web configuration, in the format of Prometheus's exporters."""

import ssl
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Any, Literal

import msgspec

from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.web.tls import TLSConfig

_HeaderName = Literal[
    "Content-Security-Policy",
    "Strict-Transport-Security",
    "X-Content-Type-Options",
    "X-Frame-Options",
    "X-XSS-Protection",
]


class _HTTPConfig(msgspec.Struct, forbid_unknown_fields=True):
    http2: bool = True
    """Without effect: clients fall back on HTTP/1.1."""
    headers: dict[_HeaderName, Annotated[str, msgspec.Meta(pattern=r"\A[ -~]*\Z")] | int] = {}


class _RateConfig(msgspec.Struct, forbid_unknown_fields=True):
    interval: str | Literal[0] = 0
    burst: int = 0


class _WebConfig(msgspec.Struct, forbid_unknown_fields=True):
    tls_server_config: TLSConfig = TLSConfig()
    http_server_config: _HTTPConfig = msgspec.field(default_factory=_HTTPConfig)
    basic_auth_users: dict[str, str] = {}
    rate_limit: _RateConfig = msgspec.field(default_factory=_RateConfig)


class _Bucket:
    """Holds `burst` requests, and gains one each `interval`."""

    def __init__(self, interval: float, burst: int) -> None:
        if burst < 1:
            raise ValueError("rate_limit: with no burst, every request would be refused")
        self._interval = interval
        self._depth = interval * (burst - 1)
        self._full_at = 0.0
        self._lock = threading.Lock()

    def take(self) -> bool:
        with self._lock:
            now = time.monotonic()
            if self._full_at - now > self._depth:
                return False
            self._full_at = max(self._full_at, now) + self._interval
            return True


class Policy:
    def __init__(self, document: object, read: Callable[[str], bytes]) -> None:
        """Raises `ValueError`. `read` returns the content of a file that the document names."""
        config = msgspec.convert(_without_empty_sections(document), _WebConfig)
        self._tls = config.tls_server_config
        self.context = None if self._tls == TLSConfig() else self._tls.context(read)
        headers = config.http_server_config.headers
        self.headers: dict[str, str] = {name: str(value) for name, value in headers.items()}
        self._passwords = None
        if config.basic_auth_users:
            from htcondor_exporter.web.passwords import Passwords  # Most sites never load bcrypt.

            self._passwords = Passwords(config.basic_auth_users)
        rate = config.rate_limit
        is_limited = rate.interval not in (0, "0", "0s")
        self._bucket = _Bucket(Duration.parse(str(rate.interval)), rate.burst) if is_limited else None

    @property
    def protections(self) -> list[str]:
        is_on = {
            "TLS": self.context,
            "client certificates": self.context and self.context.verify_mode == ssl.CERT_REQUIRED,
            "allowed names": self._tls.client_allowed_sans is not None,
            "passwords": self._passwords,
        }
        return [name for name in is_on if is_on[name]]

    def refusal(self, certificate: dict[str, Any] | None, authorization: str) -> HTTPStatus | None:
        if not self._tls.allows(certificate):
            return HTTPStatus.FORBIDDEN
        if self._bucket and not self._bucket.take():
            return HTTPStatus.TOO_MANY_REQUESTS
        return self._passwords.refusal(authorization) if self._passwords else None


def _without_empty_sections(node: object) -> object:
    """A section whose keys are all commented out reads as null. So does an empty file."""
    if isinstance(node, dict):
        return {key: value for key, value in node.items() if value is not None}
    return {} if node is None else node
