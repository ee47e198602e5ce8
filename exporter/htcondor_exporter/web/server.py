"""The listening sockets, and a bounded number of threads behind them."""

import logging
import re
import socket
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from urllib.parse import parse_qs, urlsplit

from htcondor_exporter.web.routes import Request, Response

_log = logging.getLogger(__name__)

_MOST_CONNECTIONS = 512
_IDLE_TIMEOUT = 30


class ListenAddress:
    """A plain class, so that settings hand it their text instead of reading it as a mapping."""

    def __init__(self, host: str, port: int) -> None:
        self.host = host
        """Empty for every interface."""
        self.port = port

    @classmethod
    def parse(cls, text: str) -> "ListenAddress":
        parts = re.fullmatch(r"(?:\[([\w:.%]+)\]|([\w.-]*)):(\d{1,5})", text, re.ASCII)
        if not parts or int(parts[3]) > 65535:
            raise ValueError(f"{text!r} is not an address such as :10618, 127.0.0.1:10618 or [::1]:10618")
        return cls(parts[1] or parts[2], int(parts[3]))

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Server(ThreadingMixIn, HTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, address: ListenAddress) -> None:
        """Raises `OSError` if the address cannot be had."""
        self._room = threading.Semaphore(_MOST_CONNECTIONS)
        if ":" in address.host or (not address.host and socket.has_dualstack_ipv6()):
            self.address_family = socket.AF_INET6
        super().__init__((address.host, address.port), _Handler)
        self.address = ListenAddress(address.host, self.server_address[1])

    def start(self, respond: Callable[[Request], Response]) -> None:
        self.respond = respond
        threading.Thread(
            target=self.serve_forever, args=(None,), name=f"web {self.address}", daemon=True
        ).start()

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        # HTTPServer's own would look up this machine's name, and hang with its DNS.
        TCPServer.server_bind(self)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._room.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._room.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            _log.exception("a request failed")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    timeout = _IDLE_TIMEOUT
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            url = urlsplit(self.path)
        except ValueError:
            self.send_error(HTTPStatus.BAD_REQUEST)
            return
        response = self.server.respond(Request(url.path, parse_qs(url.query), self.headers))
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.body)))
        for header in response.headers.items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(response.body)

    do_HEAD = do_GET  # noqa: N815

    def version_string(self) -> str:
        return "htcondor-exporter"

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        _log.debug(format, *args)
