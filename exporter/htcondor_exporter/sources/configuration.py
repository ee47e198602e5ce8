"""HTCondor's configuration: read from its files, then confirmed by the daemons themselves."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from htcondor_exporter.sources.base import Delivery, Saved, Source, SourceError, SourceKey
from htcondor_exporter.sources.bindings.client import Budget, Client
from htcondor_exporter.sources.bindings.requests import ConfirmSettings, ReadConfiguration
from htcondor_exporter.sources.fixes import NAME_HTCONDOR
from htcondor_exporter.sources.layout import Layout, LocalDaemon

_log = logging.getLogger(__name__)

_REREAD_AFTER = 600
_READ_TIMEOUT = 30
# The logs wait for the first layout, so a frozen daemon must not hold it up for long.
_CONFIRM_TIMEOUT = 3
_NOTHING_TO_WATCH = (
    "found no HTCondor to watch: set CONDOR_CONFIG to the configuration of a machine that runs daemons, "
    "or give --htcondor.pool or --htcondor.log-dir"
)

_Identity = tuple[str, str, str]


class ConfigurationSource(Source):
    """Keeps `layout` current. A daemon rewrites its address file when it starts or is reconfigured."""

    key = SourceKey("config")
    needs = ()
    may_hang = False
    longest_step = _READ_TIMEOUT

    def __init__(self, client: Client, saved: Saved | None, *, required: bool, interval: float) -> None:
        self.interval = interval
        self.layout: Layout | None = None
        """The last one that could be read."""
        self._client = client
        self._required = required
        self._configured = Layout("")
        self._reread_at = 0.0
        self._stamps: list[int | None] = []
        self._unconfirmed: list[LocalDaemon] = []
        self._answers: dict[_Identity, LocalDaemon] = {}
        with suppress(msgspec.DecodeError):
            answers = msgspec.json.decode(saved.checkpoint, type=list[LocalDaemon]) if saved else []
            self._answers = {_identity(local): local for local in answers}

    def poll(self) -> Iterator[Delivery]:
        if time.monotonic() >= self._reread_at or self._stamps != self._address_stamps():
            self._reread()
        for local in list(self._unconfirmed):
            yield Delivery(is_news=False)  # Each silent daemon takes a while, and this source is not stuck.
            if self._confirm(local):
                self._unconfirmed.remove(local)
        daemons = tuple(self._answers.get(_identity(local), local) for local in self._configured.daemons)
        before, self.layout = self.layout, msgspec.structs.replace(self._configured, daemons=daemons)
        if self.layout != before:
            yield Delivery(checkpoint=msgspec.json.encode([local for local in daemons if local.confirmed]))

    def _reread(self) -> None:
        self._reread_at = 0
        configured = self._client.call(ReadConfiguration(), Budget(_READ_TIMEOUT)) or Layout("")
        if self._required and not configured.daemons:
            raise SourceError(_NOTHING_TO_WATCH, NAME_HTCONDOR)
        self._configured = configured
        self._stamps = self._address_stamps()
        self._unconfirmed = list(configured.daemons)
        self._reread_at = time.monotonic() + _REREAD_AFTER

    def _address_stamps(self) -> list[int | None]:
        return [_modified(local.address_file) for local in self._configured.daemons]

    def _confirm(self, local: LocalDaemon) -> bool:
        spokesman = local if local.address_file else self._configured.daemons[0]
        try:
            request = ConfirmSettings(spokesman.address(), local)
            answer = self._client.call(request, Budget(_CONFIRM_TIMEOUT), daemon=spokesman.daemon)
        except SourceError as error:
            # No failure of this source: the daemon's own source, or its absence from /proc, tells of it.
            _log.debug("the %s did not confirm its settings: %s", local.daemon, error)
            return False
        self._answers[_identity(local)] = answer
        return True


def _identity(local: LocalDaemon) -> _Identity:
    return local.daemon, local.local_name, local.address_file or local.settings.get("LOG", "")


def _modified(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None
