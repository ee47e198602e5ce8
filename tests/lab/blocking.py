"""Runs the exporter so that a test can block any kind of source, as a hung mount or a bug would."""

import os
import sys
import time
from contextlib import contextmanager

from lab.ordinary import python_as_ordinary

CORE = "core"
"""Blocks a collector, and so the lock that the whole exporter shares."""


def make_blockable(exporter):
    """Call it before the exporter starts."""
    exporter.command = lambda *words: python_as_ordinary(
        ["-m", "lab.blocking", exporter.folder, *words], exporter.env, exporter.folder
    )
    return exporter


@contextmanager
def blocked(exporter, kind):
    """`kind` is a `source` label, or `CORE`."""
    mark = exporter.folder / f"block-{kind}"
    mark.touch()
    try:
        yield
    finally:
        mark.unlink()


def _run(folder, arguments):
    from htcondor_exporter.cli.main import main
    from htcondor_exporter.runtime.hosted import HostedCollector
    from htcondor_exporter.runtime.runner import Runner

    def wait_while_blocked(kind):
        while os.path.exists(f"{folder}/block-{kind}"):
            time.sleep(0.1)

    start, handle = Runner.start, HostedCollector.handle

    def start_blockable(runner, **options):
        source, poll = runner.source, runner.source.poll

        def blockable_poll():
            wait_while_blocked(source.key.source)
            yield from poll()

        source.poll = blockable_poll
        start(runner, **options)

    def blockable_handle(*arguments):
        wait_while_blocked(CORE)
        return handle(*arguments)

    Runner.start, HostedCollector.handle = start_blockable, blockable_handle
    return main(arguments)


if __name__ == "__main__":
    sys.exit(_run(sys.argv[1], sys.argv[2:]))
