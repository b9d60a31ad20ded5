"""Text from data, models and servers, made safe to show."""

import logging
import re
from contextlib import suppress
from typing import Any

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
    """A filter would have to be put on each logger or handler, so records are made printable."""
    make = logging.getLogRecordFactory()

    def make_printable(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make(*args, **kwargs)
        if str(record.name).partition(".")[0] in _LOGGERS:
            with suppress(TypeError, ValueError):  # A bad format is the handler's to report.
                record.msg, record.args = printable(record.getMessage()), ()
        return record

    logging.setLogRecordFactory(make_printable)
