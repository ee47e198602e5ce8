"""Every collector, in the order of the page. Its flags, success series and reference follow from here."""

from htcondor_exporter.collectors.base import Collector
from htcondor_exporter.collectors.process import Process

COLLECTORS: tuple[type[Collector], ...] = (Process,)
