"""Text from data, models and servers, made safe to show."""

import logging
import re
from contextlib import suppress

# Codes that drive a terminal, the marks that reverse the text around them, and the halves of
# surrogate pairs, which cannot be encoded. Persian needs its joiners, so those are not here.
UNPRINTABLE = "\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_CONTROLS = re.compile(f"[{UNPRINTABLE}]")
# The harness logs our prompts and its backends' server errors.
_LOGGERS = ("hub_upload", "lm_eval", "lm_eval_tasks", "mathflow_models", "training")


def printable(text: str) -> str:
    """Show control characters as escapes such as `\\x1b`. Newlines and tabs stay."""
    return _CONTROLS.sub(_escape, text.replace("\r\n", "\n"))


def _escape(found: re.Match[str]) -> str:
    # JSON may hold the higher ones raw, and in this spelling it keeps its meaning.
    return ascii(found[0])[1:-1] if found[0] < " " else f"\\u{ord(found[0]):04x}"


def escape_logs() -> None:
    """Have the log handlers that are set up by now show our records as `printable` text.

    Each way into the program calls this. The records of other libraries stay as they are.
    """
    loggers = [logging.getLogger(), *map(logging.getLogger, _LOGGERS)]
    handlers = [handler for logger in loggers for handler in logger.handlers]
    # Where no handler is set up, Python prints warnings through its last resort.
    for handler in filter(None, [*handlers, logging.lastResort]):
        handler.addFilter(_make_printable)


def _make_printable(record: logging.LogRecord) -> bool:
    if str(record.name).partition(".")[0] in _LOGGERS:
        with suppress(TypeError, ValueError):  # A bad format is the handler's to report.
            record.msg = printable(record.getMessage())
            record.args = ()
    return True
