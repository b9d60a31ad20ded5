"""Find the reply that a corrected verdict is about, and never another one."""

import logging
from collections.abc import Iterable
from pathlib import Path

from lm_eval_tasks.core.records import Attempt, Record
from lm_eval_tasks.corrections.table import Correction, refuse_corrections
from mathflow_models.support.hashing import fingerprint
from mathflow_models.support.storage import cache_folder, write_whole
from mathflow_models.text import printable

logger = logging.getLogger(__name__)


def attempts_meant(row: Correction, record: Record) -> list[Attempt]:
    """The attempts that gave a row's reply. Raises UserError if it is unclear which that is.

    A row without a reply's code means the one reply without a hint. From then on it means that
    very reply, so a table that is given to several runs cannot mark all of them.
    """
    answered = [attempt for attempt in record.attempts if attempt.has_reply]
    if row.reply:
        return [attempt for attempt in answered if attempt.reply_code == row.reply]
    [attempt, *other_draws] = record.unhinted
    if other_draws:
        codes = ", ".join(draw.reply_code for draw in record.unhinted[:20])
        raise row.refused(
            f"problem {row.id} has several draws. Put the code of one in a column reply: {codes}"
        )
    if attempt.reply.error is not None:
        raise row.refused(
            f"the request for problem {row.id} failed, so it has no reply to mark. Remove the "
            "row, and run the evaluation again"
        )
    if attempt.undescribed:
        raise row.refused(
            f"problem {row.id} is undescribed, so it has no reply to mark. Remove the row"
        )
    first = _first_reply(row)
    if not first:
        write_whole(_memory_of(row), attempt.reply_code.encode())
        logger.warning(
            "%s marks the reply %s, which ends %r. Put that code in a column reply before you "
            "share the table.",
            printable(row.where),
            attempt.reply_code,
            attempt.reply.spoken[-60:],
        )
    elif first != attempt.reply_code:
        raise row.refused(
            f"this verdict was first given to another reply. In a column reply, put {first} to "
            f"keep it for that one, or {attempt.reply_code} if it is about this run's reply"
        )
    return [attempt]


def require_reply_codes(rows: Iterable[Correction], why: str) -> None:
    """Refuse each verdict that does not name its reply. `why` says what makes that unsafe."""
    refuse_corrections(
        [
            f"{row.where}: a verdict is about one reply, and {why}. In a column reply, put "
            f"{_first_reply(row) or 'the code that `mathflow report` shows under it'}, or give "
            "the table to `mathflow rescore`"
            for row in rows
            if row.lacks_reply
        ]
    )


def _first_reply(row: Correction) -> str | None:
    """The code of the reply that this row was first used on."""
    path = _memory_of(row)
    return path.read_text(encoding="ascii", errors="replace") if path.is_file() else None


def _memory_of(row: Correction) -> Path:
    """The file that remembers which reply a row without a code was first used on."""
    return cache_folder() / "corrections" / fingerprint([row.task, row.id, row.correct, row.reason])
