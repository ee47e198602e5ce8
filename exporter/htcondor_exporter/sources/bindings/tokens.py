"""Tokens as the bindings insist on having them: in files that only their reader owns and may read."""

import base64
import json
import math
import os
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from htcondor_exporter.sources.base import SourceError
from htcondor_exporter.sources.fixes import unreadable

_PREFIX = "htcondor-exporter-"
_FILE_NAME = "tokens"


class Tokens:
    """A private copy, in memory, of a folder's tokens: a mounted secret is root's, and may be renewed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._copies: TemporaryDirectory[str] | None = None
        self._copied: list[bytes] = []

    def environment(self) -> dict[str, str]:
        """Bring the copies up to date, and say how a worker finds them."""
        # Outside the lock, so that a hung mount cannot hold up `close`.
        try:
            tokens = [path.read_bytes() for path in sorted(self._folder.iterdir()) if path.is_file()]
        except OSError as error:
            raise unreadable(
                f"cannot read {error.filename}: {error.strerror}", error.filename, error
            ) from error
        with self._lock:
            try:
                copies = self._copy(tokens)
            except OSError as error:
                raise SourceError(f"cannot copy the tokens to /dev/shm: {error.strerror}") from error
        return {
            # The bindings read the first as an ordinary user, and the second as root.
            "_CONDOR_SEC_TOKEN_DIRECTORY": copies,
            "_CONDOR_SEC_TOKEN_SYSTEM_DIRECTORY": copies,
            # A daemon takes the first method of its own list, and on its host FS would name our account.
            "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS": "IDTOKENS",
        }

    def close(self) -> None:
        with self._lock:
            if self._copies:
                self._copies.cleanup()

    def _copy(self, tokens: list[bytes]) -> str:
        self._copies = self._copies or TemporaryDirectory(prefix=_PREFIX, dir="/dev/shm")
        if tokens != self._copied:
            draft = Path(self._copies.name, ".draft")
            draft.touch(0o600)
            draft.write_bytes(b"\n".join(tokens))
            draft.replace(draft.with_name(_FILE_NAME))
            self._copied = tokens
        return self._copies.name


def flaw_of_tokens() -> str | None:
    """In a worker: why no daemon could accept a token from --htcondor.token-dir, if the tokens show it."""
    copies = Path(os.environ.get("_CONDOR_SEC_TOKEN_DIRECTORY", ""))
    if not copies.name.startswith(_PREFIX):
        return None
    file = copies / _FILE_NAME
    lines = file.read_bytes().splitlines() if file.exists() else []
    expiries = [expiry for line in lines if (expiry := _expiry(line)) is not None]
    if not expiries:
        return "the folder of --htcondor.token-dir holds no token"
    if max(expiries) < time.time():
        return time.strftime("the exporter's token expired on %Y-%m-%d %H:%M UTC", time.gmtime(max(expiries)))
    return None


def _expiry(line: bytes) -> float | None:
    """`None` for a line that is no token. Only a daemon can check the signature."""
    try:
        _, payload, _ = line.split(b".")
        return max(0, float(json.loads(base64.urlsafe_b64decode(payload + b"==")).get("exp", math.inf)))
    except (ValueError, TypeError, AttributeError):
        return None
