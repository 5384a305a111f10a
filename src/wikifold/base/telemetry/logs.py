"""Log lines for people, or one JSON object a line for programs."""

import json
import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from wikifold.base.redaction import redact
from wikifold.base.tracebacks import describe_exception

Fields = Mapping[str, str | int | float]

_events = logging.getLogger("wikifold.events")
_context: ContextVar[Fields] = ContextVar("log_context", default=MappingProxyType({}))


@contextmanager
def log_context(fields: Fields) -> Iterator[None]:
    """Add these fields to every line that is logged inside the block, by any module or thread."""
    reset_token = _context.set({**_context.get(), **fields})
    try:
        yield
    finally:
        _context.reset(reset_token)


def log_event(event: str, fields: Fields) -> None:
    """Log a routine event, such as a request."""
    _events.info(event, extra={"fields": fields})


def configure_logs(log_format: str, level: str, role: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(role) if log_format == "json" else _TextFormatter())
    # Below warnings, libraries log addresses, queries and request bodies. So the level applies to our lines alone.
    logging.basicConfig(level=logging.ERROR if level == "error" else logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("wikifold").setLevel(level.upper())
    # A collector wants every request and filing. A terminal doesn't, unless asked.
    _events.disabled = log_format != "json" and level != "debug"
    logging.captureWarnings(True)


def _split_record(record: logging.LogRecord) -> tuple[str, dict[str, object], str]:
    """The message, the fields and the stack. An exception's own message is left out: it may quote its input."""
    message = record.getMessage()
    if not record.name.startswith("wikifold"):
        message = redact(message)
    fields: dict[str, object] = {**_context.get(), **getattr(record, "fields", {})}
    error = record.exc_info[1] if record.exc_info else getattr(record, "fault", None)
    if error is None:
        return message, fields, ""
    return (
        message,
        fields | {"fault": describe_exception(error)},
        "".join(traceback.format_tb(error.__traceback__)).rstrip(),
    )


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message, fields, stack = _split_record(record)
        pairs = "".join(
            f" {name}={value}" for name, value in fields.items() if name != "fault" or str(value) not in message
        )
        return f"{self.formatTime(record)} {record.levelname} {message}{pairs}\n{stack}".rstrip()


class _JsonFormatter(logging.Formatter):
    def __init__(self, role: str) -> None:
        super().__init__()
        self._role = role

    def format(self, record: logging.LogRecord) -> str:
        message, fields, stack = _split_record(record)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "role": self._role,
            "logger": record.name,
            "message": message,
        }
        return json.dumps(line | fields | ({"stack": stack} if stack else {}))
