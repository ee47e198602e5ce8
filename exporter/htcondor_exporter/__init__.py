"""A Prometheus exporter for HTCondor."""

__version__ = "0.1.0"
