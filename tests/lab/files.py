"""File sources and collectors joined by a real hub, and stepped by the test itself."""

import time
from datetime import UTC

from htcondor_exporter.collectors.logs.collector import Logs
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.sources.files.source import file_sources


class Follower:
    """Has polled once when it is made, so it counts what is written afterwards."""

    def __init__(self, specs, collectors=(Logs,)):
        self._specs = specs
        self._selection = {collector: collector.options_type() for collector in collectors}
        self.sources = []
        self._start(None, 0)
        self.poll()

    def poll(self):
        for source in self.sources:
            for delivery in source.poll():
                self.hub.deliver(source.key, delivery, time.time())
        assert not any(hosted.error for hosted in self.hub.collectors)

    def restart(self, absence=0):
        self.close()
        self._start(self.hub.state(), absence)

    def close(self):
        for source in self.sources:
            source.close()

    def series(self, metric):
        """The metric's values, by the tuple of label values."""
        return next((dict(f.series) for f in self.hub.families() if f.metric.name == metric), {})

    def sum(self, metric, **labels):
        return sum(
            value
            for family in self.hub.families()
            if family.metric.name == metric
            for values, value in family.series.items()
            if labels.items() <= dict(zip(family.metric.labels, values, strict=True)).items()
        )

    def _start(self, state, absence):
        self.hub = Hub(self._selection, {}, started=time.time(), state=state)
        self.sources = file_sources(
            self._specs,
            self.hub.needs,
            saved=lambda key: self.hub.saved(key, time.time() + absence),
            interval=1,
            timezone=UTC,
        )
