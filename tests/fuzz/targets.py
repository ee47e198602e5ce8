"""Each parser, with what must hold for any bytes, and the real inputs that the fuzzer starts from."""

import contextlib
import gzip
import math
import os
import re
import tempfile
from collections.abc import Callable, Iterable
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from htcondor_exporter.collectors.registry import COLLECTORS
from htcondor_exporter.formats.catalog import CATALOG
from htcondor_exporter.formats.duration import Duration
from htcondor_exporter.formats.saved_ads import AdForm, read_ads
from htcondor_exporter.formats.stamps import Clock, recognized_format, stamp_pattern
from htcondor_exporter.model.caps import DEFAULT_CAPS
from htcondor_exporter.replay.file_kinds import identify
from htcondor_exporter.replay.opening import SavedFile
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.settings.loading import SettingsError, load_settings
from htcondor_exporter.settings.shown import shown_settings
from htcondor_exporter.sources.base import Delivery, SourceKey
from htcondor_exporter.sources.files.feed import feed_for
from htcondor_exporter.sources.files.needs import FileKind, FileSpec

NOW = 1798200000
CHECKOUT = Path(__file__).parents[2]
LONGEST = 8192

_ZONE = ZoneInfo("Europe/Berlin")
_LOGS = ("SchedLog", "MasterLog", "StartLog", "StarterLog", "ShadowLog", "CollectorLog", "NegotiatorLog")
_SELECTION = {each: each.options_type() for each in COLLECTORS if each.on_by_default}


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], Iterable[bytes]]


def _followed(spec, data):
    """Two pieces read like one, every line is counted, no collector fails, and the state can be read back."""
    hub = Hub(_SELECTION, DEFAULT_CAPS)
    feed = feed_for(spec, hub.needs, [], _ZONE)
    reader, cut = feed.reader(spec.path), sum(data) % (len(data) + 1)
    readings = [reader.feed(data[:cut], NOW), reader.feed(data[cut:], NOW), reader.finish(NOW)]
    whole = feed.reader(spec.path).feed(data if data.endswith(b"\n") else data + b"\n", NOW)
    assert sum(each.lines for each in readings) == len(re.findall(rb"\n|[^\n]\Z", data))
    # Until a daemon log has had a stamp, a site's own format is unknown.
    if spec.kind is not FileKind.DAEMON_LOG or not recognized_format(data[:100].decode(errors="replace")):
        offsets = [entry.position.offset for each in readings for entry in each.entries]
        assert offsets == [entry.position.offset for entry in whole.entries]
    for reading in readings:
        hub.deliver(SourceKey("fuzz"), Delivery(feed.batches(spec.path, reading, NOW)), NOW)
        assert [hosted.error for hosted in hub.collectors if hosted.error] == []
    assert not re.search(rb" (?:NaN|[+-]Inf|-\S+)\n", MetricsPage(hub.families()).body())
    Hub(_SELECTION, DEFAULT_CAPS, state=hub.state())


def _daemon_logs(data):
    log = _LOGS[len(data) % len(_LOGS)]
    _followed(FileSpec(FileKind.DAEMON_LOG, log, log), data)


def _history(data):
    kind = FileKind.EPOCH_HISTORY if b"*** EPOCH" in data else FileKind.HISTORY
    _followed(FileSpec(kind, kind.value, kind.value), data)


def _stamps(data):
    """The first line is a DEBUG_TIME_FORMAT, and the others are stamps."""
    time_format, *lines = data.decode(errors="replace").split("\n")
    re.compile(stamp_pattern(time_format).encode())
    for zone in (_ZONE, UTC, None):
        clock = Clock(zone, time_format)
        for line in lines:
            time = clock.resolve(line, NOW)
            assert time is None or math.isfinite(time)


def _saved_ads(data):
    text = data.decode(errors="replace")
    for form in AdForm:
        for saved in filter(None, read_ads([text[:100], text[100:]], form)):
            assert saved.identity
            with contextlib.suppress(UnicodeDecodeError):
                repr(saved.ad)
            assert saved.time is None or saved.time > 0


def _kinds(data):
    assert identify(SavedFile("saved", Path("saved"), len(data), NOW, print), data.decode(errors="replace"))


def _durations(data):
    try:
        duration = Duration.parse(data.decode(errors="replace"))
    except ValueError:
        return
    assert duration >= 0.001
    assert math.isclose(Duration.parse(str(duration)), duration)


def _config(data):
    """A file is refused in words, or else the exporter can start with it."""
    with tempfile.NamedTemporaryFile() as file, contextlib.suppress(SettingsError):
        os.write(file.fileno(), data)
        settings = load_settings(Path(file.name), {})
        shown_settings(settings)
        Hub(settings.selection, settings.caps).families()


def _recorded(*patterns):
    for path in sorted(path for pattern in patterns for path in (CHECKOUT / "tests/data").rglob(pattern)):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield data[:LONGEST]


def _catalog():
    for wording in (wording for message in CATALOG for wording in message.wordings):
        line = f"{'' if wording.bare else '12/25/26 11:00:00 (pid:1) '}{wording.example}\n".encode()
        yield from (line + b"\n" * padding for padding in range(len(_LOGS)))


def _stamp_seeds():
    yield b"\n12/25/26 11:00:00.123\n2026-10-25T02:30:00+0100\n02/29 01:02:03\n1798196400"
    yield b"%a %b %e %T %Z %Y\nFri Dec 25 11:00:00 UTC 2026"
    yield b"%d.%m. %I:%M:%S %p %z\n25.12. 11:00:00 PM +0100"


def _ad_seeds():
    yield from _recorded("ads.txt", "queue.txt")
    yield b'[\n{\n "MyType": "Job", "ClusterId": 1, "Rank": "/Expr(a + [b = 1].b)/", "L": [1.5, null]\n}\n]\n'
    yield b'<classads><c><a n="MyType"><s>Job</s></a><a n="L"><l><i>1</i><e>a</e></l></a></c></classads>'


def _config_seeds():
    for page in sorted((CHECKOUT / "docs").glob("*.md")):
        yield from re.findall(rb"```yaml\n(.*?)```", page.read_bytes(), re.DOTALL)


TARGETS = {
    "daemon_logs": Target(_daemon_logs, lambda: [*_catalog(), *_recorded("SchedLog", "Start*Log*")]),
    "stamps": Target(_stamps, _stamp_seeds),
    "events": Target(
        partial(_followed, FileSpec(FileKind.EVENT_LOG, "EventLog", "EventLog")),
        partial(_recorded, "EventLog*"),
    ),
    "history": Target(_history, partial(_recorded, "*history*")),
    "saved_ads": Target(_saved_ads, _ad_seeds),
    "kinds": Target(_kinds, partial(_recorded, "MasterLog", "EventLog", "history", "queue.txt", "SchedLog")),
    "durations": Target(_durations, lambda: [b"1h30m", b"500ms", b"1.5s", b"52w1d"]),
    "config": Target(_config, _config_seeds),
}
