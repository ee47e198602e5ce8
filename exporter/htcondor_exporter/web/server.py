"""The listening sockets, and a bounded number of threads behind them."""

import io
import logging
import re
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn
from typing import Any
from urllib.parse import parse_qs, urlsplit

from htcondor_exporter.web.connections import BoundedStream, Connections, Limits, RequestTooLongError
from htcondor_exporter.web.guard import Guard
from htcondor_exporter.web.policy import Policy
from htcondor_exporter.web.routes import Request, Response

_log = logging.getLogger(__name__)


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
    request_queue_size = 1024

    def __init__(self, address: ListenAddress, guard: Guard, limits: Limits | None = None) -> None:
        """Raises `OSError` if the address cannot be had."""
        self.guard = guard
        self.limits = limits or Limits()
        self.connections = Connections(self.limits.connections)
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

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, client = self.socket.accept()
        if context := (self.guard.policy() or self.guard.last_good).context:
            # The handshake waits for the client, so it is left to the connection's own thread.
            connection = context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.connections.add(connection)
        return connection, client

    def shutdown_request(self, request: Any) -> None:
        self.connections.remove(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        if isinstance(error, OSError | RequestTooLongError):
            _log.debug("dropped a connection from %s: %s", client_address[0], error)
        else:
            _log.exception("a request failed")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    rfile: io.BufferedReader
    protocol_version = "HTTP/1.1"

    def setup(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._tls = self.request if isinstance(self.request, ssl.SSLSocket) else None
        self._stream = BoundedStream(self.request)
        self.rfile = io.BufferedReader(self._stream)
        self.wfile = self._stream  # type: ignore[assignment]

    def handle(self) -> None:
        limits = self.server.limits
        self._stream.bytes_left = limits.request_bytes
        self._stream.allow(limits.request_seconds)
        if self._tls:
            self._tls.settimeout(limits.request_seconds)
            self._tls.do_handshake()
        self.close_connection = True
        self.handle_one_request()
        while not self.close_connection:
            self._stream.bytes_left = limits.request_bytes
            self._stream.allow(limits.idle_seconds)
            self.rfile.peek(1)
            self._stream.allow(limits.request_seconds)
            self.handle_one_request()

    def do_GET(self) -> None:
        policy = self.server.guard.policy()
        if policy and policy.context is not (self._tls and self._tls.context):
            # The client was verified under settings that are gone. It will connect again.
            self.close_connection = True
            return
        self.server.connections.note_request(self.request)
        response = self._answer(policy) if policy else _refusal(HTTPStatus.INTERNAL_SERVER_ERROR)
        self._stream.allow(self.server.limits.response_seconds)
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(sum(map(len, response.parts))))
        for header in (dict(response.headers) | (policy.headers if policy else {})).items():
            self.send_header(*header)
        if self.headers.get("Content-Length", "0") != "0" or "Transfer-Encoding" in self.headers:
            # No route reads a body, and it must not pass for the next request.
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.writelines(response.parts)

    do_HEAD = do_GET  # noqa: N815

    def version_string(self) -> str:
        return "htcondor-exporter"

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        _log.debug(format, *args)

    def _answer(self, policy: Policy) -> Response:
        certificate = self._tls.getpeercert() if self._tls else None
        if status := policy.refusal(certificate, self.headers.get("Authorization", "")):
            return _refusal(status)
        try:
            url = urlsplit(self.path)
        except ValueError:
            return _refusal(HTTPStatus.BAD_REQUEST)
        query = parse_qs(url.query, keep_blank_values=True)
        return self.server.respond(Request(url.path, query, self.headers, self.client_address[0]))


def _refusal(status: HTTPStatus) -> Response:
    challenge = {"WWW-Authenticate": 'Basic realm="htcondor-exporter"'}
    headers = challenge if status is HTTPStatus.UNAUTHORIZED else {}
    return Response(f"{status.phrase}.\n".encode(), status, headers=headers)
