"""Basic authentication against bcrypt hashes."""

import base64
import hmac
import os
import re
import threading
from collections.abc import Mapping
from http import HTTPStatus

import bcrypt

_HASH = re.compile(r"\$2[abxy]\$(0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")
_BCRYPT_READS = 72
_MOST_WAITING = 64


class Passwords:
    """A check is slow by design. One runs at a time, and a password that was right needs no second."""

    def __init__(self, hashes: Mapping[str, str]) -> None:
        """Raises `ValueError` for what is no bcrypt hash."""
        for user, hashed in hashes.items():
            if not _HASH.fullmatch(hashed):
                raise ValueError(f"the password of {user!r} is no bcrypt hash; `htpasswd -nB` makes one")
        self._hashes = {user.encode(): hashed.encode() for user, hashed in hashes.items()}
        self._key = os.urandom(32)
        self._proven: dict[bytes, bytes] = {}
        self._checking = threading.Lock()
        self._waiting = threading.Semaphore(_MOST_WAITING)

    def refusal(self, authorization: str) -> HTTPStatus | None:
        scheme, _, encoded = authorization.partition(" ")
        try:
            user, colon, password = base64.b64decode(encoded.strip(), validate=True).partition(b":")
        except ValueError:
            return HTTPStatus.UNAUTHORIZED
        if scheme.lower() != "basic" or not colon:
            return HTTPStatus.UNAUTHORIZED
        if self._is_proven(user, password):
            return None
        if not self._waiting.acquire(blocking=False):
            return HTTPStatus.TOO_MANY_REQUESTS
        try:
            with self._checking:
                is_right = self._is_proven(user, password) or self._prove(user, password)
        finally:
            self._waiting.release()
        return None if is_right else HTTPStatus.UNAUTHORIZED

    def _is_proven(self, user: bytes, password: bytes) -> bool:
        return hmac.compare_digest(self._proven.get(user, b""), self._digest(password))

    def _prove(self, user: bytes, password: bytes) -> bool:
        # An unknown user costs as much time as a known one.
        hashed = self._hashes.get(user) or next(iter(self._hashes.values()))
        is_right = bcrypt.checkpw(password[:_BCRYPT_READS], hashed) and user in self._hashes
        if is_right:
            self._proven[user] = self._digest(password)
        return is_right

    def _digest(self, password: bytes) -> bytes:
        return hmac.digest(self._key, password, "sha256")
