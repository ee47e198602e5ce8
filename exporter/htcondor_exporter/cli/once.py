"""`once`: does one round of every source, and prints its metrics."""

import sys
from contextlib import closing

from htcondor_exporter.runtime.exporter import Exporter
from htcondor_exporter.settings.sections import Settings


def once(settings: Settings) -> int:
    with closing(Exporter(settings.for_runtime(), None, repeat=False)) as exporter:
        while not exporter.ready:
            exporter.step()
        sys.stdout.buffer.write(exporter.page.body())
        return 1 if exporter.watch.is_blind else 0
