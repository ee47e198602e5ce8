"""Works out, from a daemon's own log, why it could not send its ad to a collector."""

from enum import StrEnum

from htcondor_exporter.formats.daemon_log import LogMessage

_SAME_ATTEMPT = 2
"""Seconds by which the line with the reason may come before the line that reports the failure."""


class Cause(StrEnum):
    NO_TOKEN = "no_token"
    """Authentication failed, and the daemon had no token to offer."""
    TOKEN_REFUSED = "token_refused"
    """It offered a token, which has expired, was revoked or is signed with another key."""
    AUTHENTICATION = "authentication"
    """Authentication failed, and the log does not say which methods were tried."""
    DENIED = "denied"
    UNREACHABLE = "unreachable"


class UpdateFailures:
    """Is given the messages of one log, in order."""

    EVENTS = frozenset(
        {
            "outbound_authentication_failed",
            "authentication_methods_failed",
            "request_denied",
            "collector_update_failed",
        }
    )

    def __init__(self) -> None:
        self._reason: Cause | None = None
        self._reason_at = 0.0

    def read(self, message: LogMessage) -> Cause | None:
        """Gives the cause at the line that reports a failed update."""
        if message.event == "collector_update_failed":
            is_explained = abs((message.time or 0) - self._reason_at) <= _SAME_ATTEMPT
            return self._reason if self._reason and is_explained else Cause.UNREACHABLE
        if message.event == "request_denied":
            self._explain(Cause.DENIED, message)
        elif message.event == "outbound_authentication_failed":
            is_update = message.fields.get("command", "").startswith("UPDATE_")
            self._explain(Cause.AUTHENTICATION if is_update else None, message)
        elif message.event == "authentication_methods_failed" and self._reason is Cause.AUTHENTICATION:
            offered = "IDTOKENS" in message.fields.get("methods", "")
            self._explain(Cause.TOKEN_REFUSED if offered else Cause.NO_TOKEN, message)
        return None

    def _explain(self, reason: Cause | None, message: LogMessage) -> None:
        self._reason, self._reason_at = reason, message.time or 0
