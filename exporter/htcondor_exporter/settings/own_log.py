"""Sets up the exporter's own log, with one line a record, so that no text can pass for another record."""

import json
import logging
import re
from datetime import UTC, datetime

from htcondor_exporter.settings.sections import Log

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.removesuffix("ING"),
            "msg": record.getMessage(),
        }
        fields |= {name: value for name, value in getattr(record, "fields", {}).items() if name not in fields}
        if record.exc_info:
            fields["stack"] = self.formatException(record.exc_info)
        if self._as_json:
            return json.dumps(fields)
        return " ".join(f"{name}={_logfmt(value)}" for name, value in fields.items())


def _logfmt(value: str) -> str:
    is_bare = re.fullmatch(r"[\w./:@+-]+", value)
    return value if is_bare else json.dumps(value, ensure_ascii=not value.isprintable())


def configure_logging(settings: Log) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.format == "json"))
    logging.basicConfig(level=_LEVELS[settings.level], handlers=[handler], force=True)
