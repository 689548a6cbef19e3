"""Logging to standard error: JSON lines for machines, plain ones for a terminal.

Logs hold ids and key names, and never file names, labels, metadata, queries or addresses.
"""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from pagehound.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class _Formatter(logging.Formatter):
    def __init__(self, role: str, *, as_json: bool) -> None:
        super().__init__()
        self._role, self._as_json = role, as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        trace = self.formatException(record.exc_info) if record.exc_info else None
        if not self._as_json:
            line = f"{moment.astimezone():%H:%M:%S} {self._role:<10} {record.getMessage()}"
            return f"{line}\n{trace}" if trace else line
        entry = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self._role,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "trace": trace,
            **getattr(record, "fields", {}),
        }
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def start_logging(role: str, settings: Settings) -> None:
    as_json = settings.log_format == "json" or (
        settings.log_format == "auto" and not sys.stderr.isatty()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(role, as_json=as_json))
    # Libraries stay at warnings: httpx, for one, would log every webhook's address.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("app", "pagehound", "workers"):
        logging.getLogger(package).setLevel(settings.log_level.upper())
