"""`serve`: runs the daemon from its start until a signal stops it."""

import ctypes
import gc
import logging
import signal
import sys
from collections.abc import Callable
from contextlib import closing, redirect_stderr
from dataclasses import replace
from pathlib import Path

from htcondor_exporter import __version__
from htcondor_exporter.runtime.exporter import RELOAD_PATIENCE, Exporter
from htcondor_exporter.runtime.log_stream import LogStream
from htcondor_exporter.runtime.systemd import Notifier
from htcondor_exporter.settings.loading import SettingsError, read_yaml
from htcondor_exporter.settings.own_log import configure_logging
from htcondor_exporter.settings.sections import Settings
from htcondor_exporter.settings.shown import shown_settings
from htcondor_exporter.sources.background import in_background
from htcondor_exporter.web.guard import Guard
from htcondor_exporter.web.routes import Routes
from htcondor_exporter.web.server import Server

_log = logging.getLogger(__name__)

# From malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def web_guard(settings: Settings) -> Guard:
    """Raises `WebConfigError`."""

    def read(path: Path) -> object:
        try:
            return read_yaml(path)
        except SettingsError as error:
            raise ValueError(error) from error

    return Guard(settings.web.config_file, read)


def serve(settings: Settings, guard: Guard, load_again: Callable[[], Settings]) -> int:
    log_stream = LogStream(2)
    try:
        with redirect_stderr(log_stream):
            configure_logging(settings.log)
            return _serve(settings, guard, load_again, log_stream)
    finally:
        log_stream.finish()


def _serve(
    settings: Settings, guard: Guard, load_again: Callable[[], Settings], log_stream: LogStream
) -> int:
    _tune_interpreter()
    systemd = Notifier()
    pending: set[int] = set()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: pending.add(received))

    servers = []
    for address in settings.web.listen_address:
        try:
            servers.append(Server(address, guard))
        except OSError as error:
            _log.error(
                "cannot listen on %s: %s; choose another with --web.listen-address", address, error.strerror
            )
            return 1

    with closing(Exporter(settings.for_runtime(), settings.state.directory())) as exporter:
        exporter.shown_settings = shown_settings(settings)
        exporter.log_stream = log_stream
        exporter.step()
        fields = {"version": __version__, "protection": ", ".join(guard.last_good.protections) or "none"}
        for server in servers:
            server.start(Routes(exporter, settings.web.telemetry_path))
            _log.info("listening on %s", server.address, extra={"fields": fields})
        systemd.ready()
        while not pending - {signal.SIGHUP}:
            if signal.SIGHUP in pending:
                pending.discard(signal.SIGHUP)
                systemd.reloading()
                _reload(exporter, settings, load_again)
                systemd.ready()
            exporter.step()
            systemd.alive()
        systemd.stopping()
    _log.info("stopped")
    return 0


def _tune_interpreter() -> None:
    # A scrape takes the GIL several times, and each time waits this long for a thread that reads a log.
    sys.setswitchinterval(0.0005)
    # A block of a log is thousands of objects that die together, and need no search for cycles.
    gc.freeze()
    gc.set_threshold(20_000)
    mallopt = ctypes.CDLL(None).mallopt
    # Under the GIL more heaps gain nothing, and each would stay as large as its threads ever made it.
    mallopt(_M_ARENA_MAX, 1)
    # Left alone, glibc soon puts large blocks in the heap too, where each leaves a hole. A log's chunks
    # stay below both limits, so that their pages are used again.
    mallopt(_M_MMAP_THRESHOLD, 768 << 10)
    mallopt(_M_TRIM_THRESHOLD, 2 << 20)


def _reload(exporter: Exporter, at_start: Settings, load_again: Callable[[], Settings]) -> None:
    try:
        settings = in_background(load_again, "reload").result(RELOAD_PATIENCE)
        exporter.reconfigure(settings.for_runtime())
    except (SettingsError, TimeoutError) as error:
        why = str(error) or f"a file or folder was not read in {RELOAD_PATIENCE} s; is its file system hung?"
        _log.error("the settings stay as they were: %s", why)
        exporter.reload_failed = True
        return
    configure_logging(settings.log)
    if (settings.web, settings.state) != (at_start.web, at_start.state):
        _log.warning("changes under web and state take effect only at a restart")
    exporter.shown_settings = shown_settings(replace(settings, web=at_start.web, state=at_start.state))
    _log.info("reloaded the settings")
