"""Real, throwaway pools, exporters and Prometheus servers on loopback, for the tests and the demo."""

from lab.exporter import Exporter
from lab.installed import Installed
from lab.load import load_jobs, load_slots
from lab.machine import UnavailableError, free_port, public_folder
from lab.page import Page
from lab.pool import Pool
from lab.prometheus import Prometheus, promtool
from lab.tree import NEWEST, VERSIONS, Tree
from lab.waiting import wait_until

__all__ = [
    "NEWEST",
    "VERSIONS",
    "Exporter",
    "Installed",
    "Page",
    "Pool",
    "Prometheus",
    "Tree",
    "UnavailableError",
    "free_port",
    "load_jobs",
    "load_slots",
    "promtool",
    "public_folder",
    "wait_until",
]
