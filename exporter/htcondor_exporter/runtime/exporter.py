"""The daemon's main loop: tends the sources, saves the state, and only then publishes the metrics."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path

from htcondor_exporter.model.findings import Findings
from htcondor_exporter.runtime import own_metrics as own
from htcondor_exporter.runtime.finding_log import FindingLog
from htcondor_exporter.runtime.health import health_samples, own_families
from htcondor_exporter.runtime.hub import Hub
from htcondor_exporter.runtime.metrics_page import MetricsPage
from htcondor_exporter.runtime.options import RuntimeOptions, ShownSetting
from htcondor_exporter.runtime.saver import Saver
from htcondor_exporter.runtime.state import State, StateFile, empty_state
from htcondor_exporter.runtime.supervisor import Supervisor

_LEAST_STEP = 0.2
_LONGEST_STEP = 1
_REST_FACTOR = 20
"""A large state and page are written less often than the least step allows."""
_QUIET_PAGE_LIFETIME = 5
"""Without news, only times and ages move, and to publish them is most of an idle exporter's work."""
_HEARTBEAT = 300
_EXPIRY_SWEEP = 3600
_RELOAD_GRACE = 5
_CLOSING_PATIENCE = 3


class Exporter:
    """Call `step` in a loop, from one thread. Any thread may read `page` and `ready`."""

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
        self._repeat = repeat
        self._hurried = hurried
        self._progress = threading.Event()
        self._saver = Saver(StateFile(state_dir)) if state_dir else None
        self._loaded_at = time.time()
        self._hold_page_until = 0.0
        self._publish_at = 0.0
        self._heartbeat_at = time.monotonic() + _HEARTBEAT
        self._sweep_at = time.monotonic() + _EXPIRY_SWEEP
        if self._saver:
            self.watch = self._saver.resume(lambda state: self._watch(options, state))
        else:
            self.watch = self._watch(options, empty_state())

    def step(self) -> None:
        """Publish what is new, then wait for more, a second at most."""
        if self._progress.is_set():
            self._progress.clear()
            self._publish_at = 0
        began = time.thread_time()
        has_all = self.watch.tend()
        self._keep_house()
        now = time.monotonic()
        if now >= self._publish_at and (has_all or now >= self._hold_page_until):
            self._hold_page_until = 0
            self._publish()
            is_settled = has_all and self.state_saved is not False
            self._publish_at = now + _QUIET_PAGE_LIFETIME if is_settled else 0
        self.ready |= has_all
        rest = min(max(_LEAST_STEP, (time.thread_time() - began) * _REST_FACTOR), _LONGEST_STEP)
        time.sleep(rest if self.ready else _LEAST_STEP / 10)
        self._progress.wait(_LONGEST_STEP - rest)

    def reconfigure(self, options: RuntimeOptions) -> None:
        """Counters and offsets carry over, and the old page stands for a moment while the sources start."""
        self.watch.stop()
        self.options, self.watch = options, self._watch(options, self._final_state())
        self._hold_page_until = time.monotonic() + _RELOAD_GRACE
        self._loaded_at, self.reload_failed = time.time(), False

    def close(self) -> None:
        self.watch.stop()
        if self._saver:
            self._saver.close(self._final_state(), _CLOSING_PATIENCE)

    def _watch(self, options: RuntimeOptions, state: State) -> Supervisor:
        hub = Hub(options.selection, options.caps, started=time.time(), state=state, findings=self.findings)
        return Supervisor(options, hub, self._progress.set, repeat=self._repeat, hurried=self._hurried)

    def _final_state(self) -> State:
        self.watch.hub.note_running(time.time())
        return self.watch.hub.state()

    def _keep_house(self) -> None:
        now = time.monotonic()
        if now >= self._heartbeat_at:
            self._heartbeat_at = now + _HEARTBEAT
            self.watch.hub.note_running(time.time())
        if now >= self._sweep_at:
            self._sweep_at = now + _EXPIRY_SWEEP
            self.watch.hub.expire(time.time())

    def _publish(self) -> None:
        hub = self.watch.hub
        with hub.lock:
            families = hub.families()
            samples = health_samples(self.watch)
            state = hub.state() if self._saver else None
        if self._saver and state:
            self.state_saved = self._saver.save(state)
            samples.append(own.STATE_SAVED(self.state_saved))
            samples += [own.RELOAD_SUCCESSFUL(not self.reload_failed), own.RELOAD_TIME(int(self._loaded_at))]
        page = MetricsPage([*own_families(samples, self.page.families), *families])
        page.render()
        self.page = page
