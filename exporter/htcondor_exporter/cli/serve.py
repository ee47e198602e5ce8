"""`serve`: runs the daemon from its start until a signal stops it."""

import gc
import logging
import signal
import time
from collections.abc import Callable
from contextlib import closing, redirect_stderr
from dataclasses import replace
from pathlib import Path

from htcondor_exporter import __version__
from htcondor_exporter.runtime.allocator import Allocator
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
from htcondor_exporter.web.scrapers import LONGEST_INTERVAL, Scrapers
from htcondor_exporter.web.server import Server

_HOST_SHUTS_DOWN = signal.SIGUSR1
"""The unit sends it before SIGTERM."""
_TIME_TO_SEND = 1

_log = logging.getLogger(__name__)


def web_guard(settings: Settings) -> Guard:
    """Raises `WebConfigError`."""

    def read(path: Path) -> object:
        try:
            return read_yaml(path)
        except SettingsError as error:
            raise ValueError(error) from error

    return Guard(settings.web.config_file, read)


def serve(settings: Settings, guard: Guard, load_again: Callable[[], Settings]) -> int:
    allocator = Allocator()
    log_stream = LogStream(2)
    try:
        with redirect_stderr(log_stream):
            configure_logging(settings.log)
            return _serve(settings, guard, load_again, log_stream, allocator)
    finally:
        log_stream.finish()


def _serve(
    settings: Settings,
    guard: Guard,
    load_again: Callable[[], Settings],
    log_stream: LogStream,
    allocator: Allocator,
) -> int:
    systemd = Notifier()
    pending: set[int] = set()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, _HOST_SHUTS_DOWN):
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
        scrapers = Scrapers()
        for server in servers:
            server.start(Routes(exporter, settings.web.telemetry_path, scrapers))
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
            allocator.give_back_free_memory()
        systemd.stopping()
        if _HOST_SHUTS_DOWN in pending:
            _wait_for_last_scrapes(exporter, scrapers)
    _log.info("stopped")
    return 0


def _wait_for_last_scrapes(exporter: Exporter, scrapers: Scrapers) -> None:
    """Nothing else could tell this from a loss of power, if the collector is down or is on this host."""
    exporter.announce_host_shutdown()
    announced = time.monotonic()
    _log.info("the host is shutting down; waiting up to %d s for a last scrape", LONGEST_INTERVAL)
    while scrapers.any_due(announced):
        exporter.step()
    time.sleep(_TIME_TO_SEND)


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
    gc.collect()  # The old collectors and sources refer to themselves.
    _log.info("reloaded the settings")
