"""A Prometheus exporter for HTCondor."""

from htcondor_exporter import _moved

__version__ = "0.1.0"

_moved.install()
