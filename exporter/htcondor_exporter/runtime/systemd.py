"""Tells systemd how the daemon fares, as sd_notify(3) describes. Elsewhere it does nothing."""

import logging
import os
import socket
import time

_log = logging.getLogger(__name__)


class Notifier:
    def __init__(self) -> None:
        # Taken out of the environment, so that no child speaks for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watchdog = os.environ.pop("WATCHDOG_USEC", "")
        self._beat_interval = int(watchdog) / 1e6 / 4 if watchdog.isdecimal() else None
        self._beat_at = 0.0

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def alive(self) -> None:
        """Call it from the loop that publishes: when that sticks, the page goes stale."""
        if self._beat_interval and time.monotonic() >= self._beat_at:
            self._beat_at = time.monotonic() + self._beat_interval
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(message.encode(), self._address)
        except OSError as error:
            _log.warning("cannot notify systemd: %s", error)
