"""One collector in a hub of its own, fed with the text of files and with job ads."""

import classad2

from htcondor_exporter.formats.tabulate import matching, tabulate
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.sources.base import Delivery, SourceKey
from htcondor_exporter.sources.files.feed import feed_for
from htcondor_exporter.sources.files.needs import FileKind, FileSpec
from htcondor_exporter.sources.needs import Answer, QueueAds
from lab.page import Page

SCHEDD = "vm"


class Fed:
    """Its time is `now`, which a test moves."""

    def __init__(self, collector, now, *, caps=None, **options):
        self.now = now
        self._arguments = {collector: collector.options_type(**options)}, DEFAULT_CAPS | (caps or {})
        self.hub = Hub(*self._arguments, started=now)

    def restart(self):
        self.hub = Hub(*self._arguments, started=self.now, state=self.hub.state())

    @property
    def page(self):
        return Page(MetricsPage(self.hub.families()).body().decode())

    def findings(self, kind):
        return [dict(finding.fields) for finding in self.hub.findings if finding.kind.name == kind]

    def append(self, log, text):
        """`log` is SchedLog, history or epoch_history."""
        kind = FileKind.DAEMON_LOG if log == "SchedLog" else FileKind(log)
        daemon = "schedd" if log == "SchedLog" else ""
        feed = feed_for(FileSpec(kind, log, log, daemon=daemon, schedd=SCHEDD), self.hub.needs, [], None)
        reading = feed.reader(log).feed(text.encode(), self.now)
        self._deliver(log, feed.batches(log, reading, self.now))

    def queue(self, *jobs, schedd=SCHEDD):
        ads = [classad2.ClassAd(job) for job in jobs]
        for need in self.hub.needs:
            if isinstance(need, QueueAds):
                queries = self.hub.queries(need, schedd)
                tables = [tabulate(matching(ads, query.constraint), query) for query in queries]
                self._deliver("schedd", {need: Answer(schedd, self.now, tables)})

    def _deliver(self, source, records):
        self.hub.deliver(SourceKey(source), Delivery(records), self.now)
        assert self.hub.collectors[0].error is None
