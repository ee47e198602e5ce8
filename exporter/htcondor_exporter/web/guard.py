"""Keeps the policy in step with its files. A mistake in them closes the door, and never opens it."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from htcondor_exporter.sources.background import in_background
from htcondor_exporter.web.policy import Policy

_PATIENCE = 5

_log = logging.getLogger(__name__)


class WebConfigError(Exception):
    """One line that names the file, and what is wrong with it."""


class Guard:
    def __init__(self, path: Path | None, read_yaml: Callable[[Path], object]) -> None:
        """Raises `WebConfigError`. With no path all is open. `read_yaml` raises `ValueError`."""
        self._path = path
        self._read_yaml = read_yaml
        self._lock = threading.Lock()
        self._reading: Future[Policy | None] | None = None
        self._problem: str | None = None
        self._contents: dict[Path, bytes] = {}
        self.last_good = self._load()

    def policy(self) -> Policy | None:
        """What the files say at this moment; None while they are broken or out of reach."""
        if not self._path:
            return self.last_good
        with self._lock:
            if self._reading and not self._reading.done():
                return None
            self._reading = in_background(self._current_policy, "web-config")
            try:
                return self._reading.result(_PATIENCE)
            except TimeoutError:
                why = f"{self._path} or a file that it names was not read in {_PATIENCE} s"
                _log.error("refusing all requests: %s; is its file system hung?", why)
                return None

    def _current_policy(self) -> Policy | None:
        if self._problem or self._has_changed():
            self._reload()
        return None if self._problem else self.last_good

    def _has_changed(self) -> bool:
        # By content: two writes can leave one size and one time stamp.
        try:
            return any(path.read_bytes() != content for path, content in self._contents.items())
        except OSError:
            return True

    def _reload(self) -> None:
        try:
            policy = self._load()
            self._refuse_to_weaken(policy)
        except WebConfigError as error:
            if str(error) != self._problem:
                _log.error("refusing all requests: %s", error)
            self._problem = str(error)
        else:
            self.last_good, self._problem = policy, None
            _log.info("reloaded %s", self._path)

    def _refuse_to_weaken(self, policy: Policy) -> None:
        """A file that is half written, or empty, may well be valid."""
        if lost := [name for name in self.last_good.protections if name not in policy.protections]:
            raise WebConfigError(f"{self._path}: turning off {' and '.join(lost)} takes a restart")

    def _load(self) -> Policy:
        self._contents = {}
        if not self._path:
            return Policy(None, self._read)
        try:
            self._read(self._path.name)
            return Policy(self._read_yaml(self._path), self._read)
        except OSError as error:
            raise WebConfigError(f"cannot read {error.filename}: {error.strerror}") from error
        except ValueError as error:
            raise WebConfigError(f"{self._path}: {error}") from error

    def _read(self, name: str) -> bytes:
        assert self._path
        path = self._path.parent / name
        self._contents[path] = path.read_bytes()
        return self._contents[path]
