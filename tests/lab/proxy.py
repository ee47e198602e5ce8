"""A loopback proxy in front of a pool's port, which can cut a reply short or let it drip."""

import contextlib
import math
import select
import socket
import socketserver
import threading
import time

from lab.machine import free_port
from lab.service import Service


class Proxy(Service):
    """Of each connection's reply, the first `whole_bytes` pass; the rest is cut off, or drips if `drips`."""

    def __init__(self, port):
        self.whole_bytes = math.inf
        self.drips = False
        self.longest_reply = 0
        self._upstream = ("127.0.0.1", port)
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", free_port()), self._serve)
        self._server.daemon_threads = True
        self.address = "{}:{}".format(*self._server.server_address)

    def start(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, client, *_):
        with contextlib.suppress(OSError), socket.create_connection(self._upstream) as daemon:
            passed = 0
            while True:
                (sender, *_), _, _ = select.select([client, daemon], [], [])
                room = self.whole_bytes - passed if sender is daemon else math.inf
                if room <= 0 and not self.drips:
                    return
                if room <= 0:
                    time.sleep(0.2)
                if not (data := sender.recv(max(1, min(room, 65536)))):
                    return
                if sender is daemon:
                    passed += len(data)
                    self.longest_reply = max(self.longest_reply, passed)
                (client if sender is daemon else daemon).sendall(data)
