"""The daemon's main loop: checks on the sources, saves the state, and only then publishes the metrics."""

import threading
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from htcondor_exporter.model.findings import Findings
from htcondor_exporter.model.metrics import Sample
from htcondor_exporter.runtime import own_metrics as own
from htcondor_exporter.runtime.finding_log import FindingLog
from htcondor_exporter.runtime.health import HealthSamples, own_families
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.log_stream import LogStream
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.runtime.options import RuntimeOptions, ShownSetting
from htcondor_exporter.runtime.process_metrics import process_samples
from htcondor_exporter.runtime.saver import Saver
from htcondor_exporter.runtime.state import State, StateFile, empty_state
from htcondor_exporter.runtime.supervisor import Supervisor
from htcondor_exporter.sources.background import in_background

STALLED_AFTER = 60
RELOAD_PATIENCE = 10
"""How long a reload waits for a file or a folder."""

_SHORTEST_PAUSE = 0.2
_LONGEST_PAUSE = 1
_PAUSE_FACTOR = 20
"""A large state and page are written less often than the shortest pause allows."""
_QUIET_PAGE_LIFETIME = 5
"""Without news, only times and ages move, and to publish them is most of an idle exporter's work."""
_CHECKPOINT_DATING_INTERVAL = 300
_COUNTER_EXPIRY_INTERVAL = 3600
_CLOSING_PATIENCE = 3


class Exporter:
    """Call `step` in a loop, from one thread. Any thread may read `page`, `ready` and `is_stalled`."""

    def __init__(
        self, options: RuntimeOptions, state_dir: Path | None, *, repeat: bool = True, hurried: bool = False
    ) -> None:
        """With no `state_dir` nothing is read or saved; without `repeat` each source does one round."""
        self.page = MetricsPage()
        self.ready = False
        self.findings = Findings(FindingLog())
        self.reload_failed = False
        self.options = options
        self.state_dir = state_dir
        self.state_saved: bool | None = None
        self.shown_settings: Sequence[ShownSetting] = ()
        self.log_stream: LogStream | None = None
        self._host_shutdown_at: int | None = None
        self._repeat = repeat
        self._hurried = hurried
        self._progress = threading.Event()
        self._saver = Saver(StateFile(state_dir)) if state_dir else None
        self._health = HealthSamples()
        self._loaded_at = time.time()
        self._publish_at = 0.0
        self._date_checkpoints_at = time.monotonic() + _CHECKPOINT_DATING_INTERVAL
        self._expire_counters_at = time.monotonic() + _COUNTER_EXPIRY_INTERVAL
        self._process_samples: list[Sample] = []
        self._measure_process_at = 0.0
        self._hub = self._saver.resume(self._new_hub) if self._saver else self._new_hub(empty_state())
        self.watch = self._new_supervisor(options)
        self._stepped_at = time.monotonic()

    @property
    def is_stalled(self) -> bool:
        """The loop has stopped, so nothing takes old values off the page."""
        return time.monotonic() - self._stepped_at > STALLED_AFTER

    def step(self) -> None:
        """Publish what is new, then wait for more, a second at most."""
        began = time.thread_time()
        all_heard = self.watch.tend()
        if self._progress.is_set():
            self._progress.clear()
            self._publish_at = 0
        self._do_periodic_work()
        now = time.monotonic()
        if now >= self._publish_at:
            self._publish(all_heard=all_heard)
            is_settled = all_heard and self.state_saved is not False
            self._publish_at = now + _QUIET_PAGE_LIFETIME if is_settled else 0
        self.ready |= all_heard
        self._stepped_at = time.monotonic()
        pause = min(max(_SHORTEST_PAUSE, (time.thread_time() - began) * _PAUSE_FACTOR), _LONGEST_PAUSE)
        time.sleep(pause if self.ready else _SHORTEST_PAUSE / 10)
        self._progress.wait(_LONGEST_PAUSE - pause)

    def reconfigure(self, options: RuntimeOptions) -> None:
        """The sources start anew. Counters and offsets carry over, and each answer stays until its next.

        Raises `TimeoutError`, and changes nothing, if the folder of logs cannot be listed in time.
        """
        successor = in_background(partial(self._new_supervisor, options), "reload").result(RELOAD_PATIENCE)
        self.watch.stop()
        with self._hub.lock:
            self._hub.note_running(time.time())
            self._hub.reconfigure(options.selection, options.caps, time.time())
            successor.planner.continue_from(self.watch.planner)
            self.options, self.watch = options, successor
        self._health.bridge_reload()
        self._loaded_at, self.reload_failed = time.time(), False
        self._progress.set()

    def announce_host_shutdown(self) -> None:
        self._host_shutdown_at = int(time.time())
        self._publish(all_heard=self.watch.tend())

    def close(self) -> None:
        self.watch.stop()
        if self._saver:
            self._hub.note_running(time.time())
            self._saver.close(self._hub.state(), _CLOSING_PATIENCE)

    def _new_hub(self, state: State) -> Hub:
        options = self.options
        return Hub(options.selection, options.caps, started=time.time(), state=state, findings=self.findings)

    def _new_supervisor(self, options: RuntimeOptions) -> Supervisor:
        return Supervisor(options, self._hub, self._progress.set, repeat=self._repeat, hurried=self._hurried)

    def _do_periodic_work(self) -> None:
        now = time.monotonic()
        if now >= self._date_checkpoints_at:
            self._date_checkpoints_at = now + _CHECKPOINT_DATING_INTERVAL
            self._hub.note_running(time.time())
        if now >= self._expire_counters_at:
            self._expire_counters_at = now + _COUNTER_EXPIRY_INTERVAL
            self._hub.expire(time.time())
        if now >= self._measure_process_at and self._repeat:
            self._measure_process_at = now + _QUIET_PAGE_LIFETIME
            self._process_samples = process_samples()

    def _publish(self, *, all_heard: bool) -> None:
        hub = self._hub
        with hub.lock:
            if self._repeat:
                hub.drop_old_answers(time.time())  # One may have come since the sources were tended.
            families = hub.families()
            samples = self._health.samples(self.watch, all_heard=all_heard) + self._process_samples
            state = hub.state() if self._saver else None
        if self._saver and state:
            self.state_saved = self._saver.save(state)
            samples.append(own.STATE_SAVED(self.state_saved))
            samples += [own.RELOAD_SUCCESSFUL(not self.reload_failed), own.RELOAD_TIME(int(self._loaded_at))]
        if self._host_shutdown_at:
            samples.append(own.HOST_SHUTDOWN(self._host_shutdown_at))
        if self.log_stream:
            samples.append(own.LOG_LINES_DROPPED(self.log_stream.dropped))
        page = MetricsPage([*own_families(samples, self.page.families), *families])
        page.render()
        self.page = page
