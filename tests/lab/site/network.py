"""Network namespaces, and the switch that joins them. The machine's own network is not touched."""

import contextlib
import ctypes
import os

from lab.installing import from_debian
from lab.machine import SYSTEM_PATH, UnavailableError, run

_CLONE_NEWNET = 0x40000000
_OWN_NAMESPACE = "/proc/thread-self/ns/net"
_libc = ctypes.CDLL(None, use_errno=True)


class Namespace:
    """It has no name, and lasts only while this process or one inside it does."""

    def __init__(self):
        with _returning():
            _check(_libc.unshare(_CLONE_NEWNET))
            self._descriptor = os.open(_OWN_NAMESPACE, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._descriptor}"
        self.ip("link set lo up")

    @contextlib.contextmanager
    def entered(self):
        """The sockets, threads and processes that this thread makes meanwhile belong to the namespace."""
        with _returning():
            _check(_libc.setns(self._descriptor, _CLONE_NEWNET))
            yield

    def ip(self, *commands):
        command = ["nsenter", f"--net={self.path}", from_debian("ip", "iproute2"), "-batch", "-"]
        run(command, stdin="\n".join(commands) + "\n", env={"PATH": SYSTEM_PATH})

    def close(self):
        os.close(self._descriptor)


class Switch(Namespace):
    """A bridge with an address of its own, from which the monitoring reaches the hosts."""

    def __init__(self, address):
        super().__init__()
        self.ip("link add switch up type bridge", f"address add {address}/24 dev switch")

    def connect(self, port, address):
        """A new namespace, cabled to the port of that name."""
        namespace = Namespace()
        self.ip(f"link add name {port} up master switch type veth peer name eth0 netns {namespace.path}")
        namespace.ip(f"address add {address}/24 dev eth0", "link set eth0 up")
        return namespace


@contextlib.contextmanager
def _returning():
    before = os.open(_OWN_NAMESPACE, os.O_RDONLY)
    try:
        yield
    finally:
        _libc.setns(before, _CLONE_NEWNET)
        os.close(before)


def _check(result):
    if result:
        raise UnavailableError(f"no network namespace: {os.strerror(ctypes.get_errno())}")
