"""Which cached reply may stand for a call."""

from dataclasses import replace
from typing import Any, NamedTuple

from mathflow_models.cache.store import ReplyCache, ReplyLabel, keys_under
from mathflow_models.chat import DEFAULT_MAX_TOKENS, REASONING_MAX_TOKENS, Reply
from mathflow_models.engines.roles import Call


class Recalled(NamedTuple):
    reply: Reply | None
    redrawn: bool = False
    """Whether a sample that finished under a lower limit is passed over, for want of consent."""


def recall(cache: ReplyCache, call: Call, key: str) -> Recalled:
    if reply := stored_reply(cache, call, key) or _under_former_default(cache, call):
        return Recalled(reply)
    decoding = call.request.decoding
    for limit, lower_key in cache.under_lower_limits(call.role.engine, call.request):
        request = replace(call.request, decoding=decoding.model_copy(update={"max_tokens": limit}))
        if not (reply := stored_reply(cache, replace(call, request=request), lower_key)):
            continue
        # The same command gave this reply before reasoning models had a default of their own.
        if decoding.open_limit and limit == DEFAULT_MAX_TOKENS and _is_old(cache.get(lower_key)):
            return Recalled(reply)
        if not _surely_finished(reply, limit):
            break
        if not reply.sampled:
            return Recalled(reply)
        # Keeping the short samples while the long ones are drawn again favours short reasoning.
        if call.role.keep_finished:
            return Recalled(reply.model_copy(update={"kept": True}))
        return Recalled(None, redrawn=True)
    return Recalled(None)


def stored_reply(cache: ReplyCache, call: Call, key: str) -> Reply | None:
    """The reply under `key`, read as a new one would be. None if it proves to be a failure."""
    reply = cache.get(key)
    if reply and _is_old(reply):
        cache.label(key, label_of(call, reply))
        if amend := getattr(call.role.engine, "amend", None):
            reply = amend(call.request, reply)
    if not reply or (read := received(call, reply)).error is not None:
        return None
    # Tags stay in an old reply's text, since a judge's cached verdict may quote them.
    changes: dict[str, Any] = {"sent": call.role.heeded(read.sent or {})}
    if (own_server := call.role.own_server) and not own_server.confirmed:
        changes["unconfirmed"] = True
    return reply.model_copy(update=changes)


def _under_former_default(cache: ReplyCache, call: Call) -> Reply | None:
    """The same command's reply from when its model was taken to reason, and so was sampled."""
    engine, request = call.role.engine, call.request
    if not (request.decoding.open_limit and getattr(engine, "was_taken_to_think", False)):
        return None
    [key] = keys_under([REASONING_MAX_TOKENS], engine, request)
    reply = stored_reply(cache, call, key)
    return reply if reply and "temperature" not in (reply.sent or {}) else None


def received(call: Call, reply: Reply) -> Reply:
    """What a call makes of an engine's reply. Local engines get all settings as they are asked."""
    if reply.sent is None and reply.error is None:
        reply = reply.model_copy(update={"sent": call.request.decoding.as_sent()})
    return call.vetted(reply.settled())


def label_of(call: Call, reply: Reply) -> ReplyLabel:
    """With the limit that the reply really had, since a server may have refused our default."""
    [family] = keys_under([None], call.role.engine, call.request)
    model = f"{call.role.spec.partition(':')[0]}:{call.role.model}"
    limit = call.request.decoding.max_tokens
    return ReplyLabel(model, family, min(limit, (reply.sent or {}).get("max_tokens") or limit))


def _surely_finished(reply: Reply, limit: int) -> bool:
    """Some servers give no finish reason, and some say `stop` at the limit."""
    length = reply.usage.completion_tokens
    return not reply.truncated and (length < limit if length else bool(reply.finish_reason))


def _is_old(reply: Reply | None) -> bool:
    return reply is not None and reply.sent is None
