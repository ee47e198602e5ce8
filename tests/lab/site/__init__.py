"""A pool of separate hosts, each with its own network namespace, disk and systemd."""

from lab.site.host import Host
from lab.site.site import Site

__all__ = ["Host", "Site"]
