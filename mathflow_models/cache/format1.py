"""Keep the replies of a cache of format 1 in use, so that nobody pays for them again.

That format stored a reply under its key and nothing else: not its model, its token limit or the
decoding settings that it was made with.
"""

import time
from collections.abc import Callable
from typing import Any

from mathflow_models.chat import DEFAULT_MAX_TOKENS, REASONING_MAX_TOKENS, Decoding, Reply
from mathflow_models.engines import Call
from mathflow_models.engines.format1 import amend, was_taken_to_think

# A reply's limit is hidden in its key. It was a round number, or the length of a cut-off reply.
_ROUND_LIMITS = {
    *(2**power for power in range(4, 17)),
    *(size * 10**power for size in (10, 15, 20, 25, 30, 40, 50, 60, 80) for power in range(4)),
}
_CUT_OFF_LENGTHS = """
    SELECT json_extract(reply, '$.usage.completion_tokens') AS length FROM replies
    WHERE json_valid(reply) AND json_extract(reply, '$.finish_reason') = 'length' AND length > 0
    GROUP BY length ORDER BY count(*) DESC LIMIT 16
"""

_Query = Callable[..., list[Any]]


def upgrade(query: _Query) -> None:
    """Date the old replies, and note the token limits that they may have. None is changed."""
    query("INSERT OR IGNORE INTO labels (key, stored) SELECT key, ? FROM replies", (time.time(),))
    if query("SELECT 1 FROM replies LIMIT 1"):
        for limit in _ROUND_LIMITS | {length for (length,) in query(_CUT_OFF_LENGTHS)}:
            query("INSERT OR IGNORE INTO old_limits VALUES (?)", (limit,))


def possible_limits(query: _Query) -> list[int]:
    """The token limits under which the old replies, if there are any, may have been made."""
    return [limit for (limit,) in query("SELECT max_tokens FROM old_limits")]


def is_old(reply: Reply | None) -> bool:
    return reply is not None and reply.sent is None


def amended(call: Call, reply: Reply) -> Reply | None:
    """An old reply as its engine would give it today. None if it must be asked again."""
    return amend(call.role.engine, call.request, reply)


def was_the_default(decoding: Decoding, limit: int) -> bool:
    """Whether the same command used `limit` before reasoning models had a default of their own."""
    return decoding.open_limit and limit == DEFAULT_MAX_TOKENS


def former_higher_default(call: Call) -> int | None:
    """The limit that the same command used while its model was taken to reason, if it was."""
    if call.request.decoding.open_limit and was_taken_to_think(call.role.engine):
        return REASONING_MAX_TOKENS
    return None
