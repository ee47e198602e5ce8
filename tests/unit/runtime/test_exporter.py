"""The main loop publishes no answer that is past its age limit."""

import time
from contextlib import closing

from htcondor_exporter.formats.matchmaking.reasons import IdleJobs
from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.settings.loading import load_settings
from htcondor_exporter.sources.base import Delivery, SourceKey
from htcondor_exporter.sources.idle.source import IdleReasons
from lab import Page


def test_an_answer_that_comes_too_late_is_not_published_even_once():
    with closing(Exporter(load_settings(None, {}).for_runtime(), None)) as exporter:
        hub = exporter.watch.hub
        (need,) = (need for need in hub.needs if isinstance(need, IdleReasons))

        def answer_right_after_the_check():
            for schedd, age in (("prompt", 0), ("late", 391)):
                delivery = Delivery({need: IdleJobs(schedd, 0, {})})
                hub.deliver(SourceKey("idle", schedd), delivery, 0, 390, time.monotonic() - age)

        exporter.watch.tend = lambda: bool(answer_right_after_the_check())
        exporter.step()
        page = Page(exporter.page.body().decode())
    assert page.by("htcondor_idle_jobs", "schedd").keys() == {"prompt"}
    assert page.by("htcondor_exporter_answer_missing", "reason") == {"too_old": 1}
