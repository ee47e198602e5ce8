"""Daemon logs through the whole catalog and every default collector, beside mtail."""

import shutil
from collections import Counter

from bench import log_text, mtail
from bench.measure import FLAT, LINEAR, Figure, cpu_seconds, megabytes, same, series, started
from htcondor_exporter.formats.catalog import COMMON
from lab import public_folder, wait_until

SIZE, UNIT = 200, "MB"

_LINES = "htcondor_log_lines_total"
_COUNTED = {message.event for message in COMMON if message.counted}


def measure(_pools, size):
    return [
        *_side_by_side("recorded", log_text.recorded(size * 10**6)),
        *_side_by_side("denials", log_text.denials(size * 10**6)),
        *_side_by_side("denials among other lines", log_text.denials(size * 10**6, others=0.5), target=None),
    ]


def _side_by_side(name, texts, target=10):
    lines = {log: text.count(b"\n") for log, text in texts.items()}
    total = sum(lines.values())
    folder = public_folder("logs")
    try:
        for log, text in texts.items():
            (folder / f"draft-{log}").write_bytes(text)
        with started(None, f"--htcondor.log-dir={folder}", interval=None) as exporter:
            before = cpu_seconds(exporter.pid)
            paths = [(folder / f"draft-{log}").rename(folder / log) for log in texts]
            wait_until(lambda: series(exporter, _LINES).sum(_LINES) >= total, timeout=900, interval=0.5)
            ours, peak = cpu_seconds(exporter.pid) - before, megabytes(exporter.pid, "VmHWM")
            page = exporter.scrape()
        theirs, their_page = mtail.count(paths)
    finally:
        shutil.rmtree(folder)

    same("lines", page.by(_LINES, "log"), lines)
    same("lines", their_page.by("lines", "log"), lines)
    same("events", _events(page, "htcondor_log_events_total"), _events(their_page, "events"))
    return [
        Figure(f"{name}: CPU seconds, ours", ours, growth=LINEAR),
        Figure(f"{name}: lines a CPU second, ours", total / ours),
        Figure(f"{name}: lines a CPU second, mtail", total / theirs),
        Figure(f"{name}: ratio", theirs / ours, at_least=target),
        Figure(f"{name}: peak MB, ours", peak, growth=FLAT),
    ]


def _events(page, metric):
    counted = [each for each in page.series(metric) if each.labels["event"] in _COUNTED]
    return Counter({(each.labels["log"], each.labels["event"]): each.value for each in counted})
