"""Logs: one JSON object a line on standard error, with no key and no cell of anyone's table."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonFormatter(logging.Formatter):
    """Fields beyond the message are passed as `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if request := request_id.get():
            entry["request_id"] = request
        if record.exc_info and (error := record.exc_info[1]):
            entry |= _describe(error)
        return orjson.dumps(entry, default=str).decode()


def _describe(error: BaseException) -> dict[str, str]:
    stack = "".join(traceback.format_tb(error.__traceback__))
    # An exception's message may quote a cell, so only whoever asks for debugging gets it.
    debugging = logging.getLogger("service").isEnabledFor(logging.DEBUG)
    return {"error": repr(error) if debugging else type(error).__name__, "stack": stack}


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("service").setLevel(level.upper())
