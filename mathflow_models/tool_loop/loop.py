"""One tool conversation, as a job."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from mathflow_models.chat import DEFAULT_MAX_TOKENS, Decoding, Message, Part, Reply
from mathflow_models.engines import Role
from mathflow_models.images import Image
from mathflow_models.prompt import UNDESCRIBED_SCREENSHOT, Exchange, ToolRules, ToolTrace, Turn
from mathflow_models.scheduler import NOT_YET_ASKED, Job, in_background
from mathflow_models.tool_loop.messages import next_steps, tool_error
from mathflow_models.tool_loop.protocol import FINAL, TOOL, Move, read_move
from mathflow_models.tool_loop.screenshots import take_screenshot


@dataclass(frozen=True)
class ScreenshotDescriber:
    """How screenshots reach a model that does not read them itself, or not only itself."""

    describe: Callable[[Image], Job[Exchange]]
    abstains: Callable[[str], bool]
    also_show: bool


def converse(
    role: Role,
    opening: Sequence[Message],
    rules: ToolRules,
    decoding: Decoding,
    repeat: int = 0,
    describer: ScreenshotDescriber | None = None,
) -> Job[tuple[Reply, ToolTrace]]:
    """Hold a conversation. Returns its last reply, which is the one to score, and all its turns."""
    messages = list(opening)
    trace = ToolTrace()
    thinks_freely = rules.thought_is_free and _reasons(role)
    while True:
        allowance = decoding.max_tokens
        if not thinks_freely and (tokens_left := _tokens_left(rules, trace)):
            allowance = min(allowance, tokens_left)
        limited = decoding.model_copy(update={"max_tokens": allowance})
        # A reply that is only a tool call is of use here, so none is refused.
        call = role.call(messages, limited, repeat, fault_in=lambda _: None)
        [reply] = yield [replace(call, further=_most_further_turns(rules, trace))]
        said = _as_text(reply)
        move = Move("final") if rules.optional and TOOL not in said else read_move(said)
        turn = Turn(reply=reply, kind=move.kind, arguments=move.arguments or None)
        trace.turns.append(turn)
        if reply.error or reply.finish_reason == NOT_YET_ASKED:
            trace.error = f"question_failed: {reply.error}"
            return reply, trace
        spent = _count(trace, reply, move, allowance)
        # A reply that was cut off has had its room, and counts in full.
        if thinks_freely and not reply.truncated:
            rules = replace(rules, max_tokens=rules.max_tokens + _thought_tokens(reply, spent))
        if _is_over(rules, trace, move):
            return reply, trace
        feedback = yield from _respond(rules, trace, turn, move)
        parts: list[Part] = [feedback]
        if turn.screenshot and describer:
            turn.description = yield from describer.describe(Image(turn.screenshot))
            if error := turn.description.reply.error:
                trace.error = f"question_failed: {error}"
                return Reply(error=error), trace
            description = turn.description.reply.spoken
            if not describer.abstains(description):
                parts.append(f"{rules.wording['described']}\n{description}")
            elif not describer.also_show:
                trace.error = UNDESCRIBED_SCREENSHOT
                return Reply(), trace
        if turn.screenshot and (not describer or describer.also_show):
            parts.append(Image(turn.screenshot))
        # Some servers reject an empty message.
        messages += [Message.of("assistant", said or "..."), Message.of("user", *parts)]


def _most_further_turns(rules: ToolRules, trace: ToolTrace) -> int:
    """For a dry run, which supposes that each turn after the next follows a plot."""
    turns = rules.max_turns - len(trace.turns) - 1
    screenshots = _screenshots_left(rules, trace)
    return turns if screenshots is None else min(turns, screenshots)


def _as_text(reply: Reply) -> str:
    """Some models ask for a plot in the API's own form. That request is written out and served."""
    said = reply.spoken
    if not reply.tool_calls or TOOL in said or FINAL in said:
        return said
    call = reply.tool_calls[0]
    request = f'{{"name": {json.dumps(call["name"])}, "arguments": {call["arguments"] or "{}"}}}'
    return f"{said}\n{TOOL}{request}".strip()


def _count(trace: ToolTrace, reply: Reply, move: Move, allowance: int) -> int:
    """Add a reply to the trace's counts, and return the tokens that it spent."""
    spent = reply.usage.completion_tokens
    if not spent:  # Without this a server that reports no usage could never exhaust the budget.
        characters = len(reply.text) + len(reply.reasoning or "")
        spent = allowance if reply.truncated else characters // 4 + 1
        trace.tokens_estimated = True
    trace.completion_tokens += spent
    trace.prompt_tokens += reply.usage.prompt_tokens or 0
    if move.kind == "tool":
        trace.tool_calls += 1
    return spent


def _reasons(role: Role) -> bool:
    """An engine raises its default limit only for a model that reasons."""
    return role.engine.default_max_tokens > DEFAULT_MAX_TOKENS


def _thought_tokens(reply: Reply, spent: int) -> int:
    """As the server counted them, or else all that the spoken text does not account for."""
    return reply.usage.reasoning_tokens or max(0, spent - len(reply.spoken) // 4 - 1)


def _is_over(rules: ToolRules, trace: ToolTrace, move: Move) -> bool:
    """Whether the conversation ends here. If not with an answer, `trace.error` says why."""
    # Once the screenshots are used up, asking for a plot would be asking the impossible.
    too_early = rules.require_plot and not trace.plots and _screenshots_left(rules, trace) != 0
    if move.kind == "final" and not too_early:
        return True
    if _tokens_left(rules, trace) == 0:
        trace.error = "completion_token_budget_exceeded"
    elif _is_stuck(trace):
        trace.error = "native_tool_calls"
    elif len(trace.turns) >= rules.max_turns:
        trace.error = "turn_limit_reached"
    if trace.error and move.kind == "final":
        trace.error = "final_before_successful_plot"
    return trace.error is not None


def _is_stuck(trace: ToolTrace) -> bool:
    """Twice told that its call failed, a model that still uses the API's form will not change."""
    last = trace.turns[-3:]
    return len(last) == 3 and all(turn.reply.tool_calls and not turn.screenshot for turn in last)


def _respond(rules: ToolRules, trace: ToolTrace, turn: Turn, move: Move) -> Job[str]:
    """What the model is told after its move."""
    words = rules.wording
    if move.kind == "tool":
        turn.result = yield from _run_tool(rules, trace, turn, move)
        lines = [turn.result, *next_steps(words, _screenshots_left(rules, trace))]
    else:
        screenshots, tokens = _screenshots_left(rules, trace), _tokens_left(rules, trace)
        lines = [
            words["nudge"] if move.kind == "other" else "",
            words["plot_first"] if not trace.plots and screenshots != 0 else "",
            *next_steps(words, screenshots),
            "" if tokens is None else f"{words['tokens_left']} {tokens}",
        ]
    turn.feedback = "\n".join(filter(None, lines))
    return turn.feedback


def _run_tool(rules: ToolRules, trace: ToolTrace, turn: Turn, move: Move) -> Job[str]:
    code, detail = move.error_code, move.detail
    if _screenshots_left(rules, trace) == 0 and code != "unknown_tool":
        code = "screenshot_limit_reached"
        detail = "no screenshots are left"
    elif code is None and not _has_lists(move):
        code = "tool_exception"
        detail = '"expressions" must be a list of {"latex": ...}, and "probe_points" a list'
    elif code is None:
        shot = yield from in_background(lambda: take_screenshot(move.arguments))
        if shot.image:
            turn.screenshot, turn.graphed = shot.image, shot.graphed
            trace.screenshots += 1
            if shot.graphed:
                trace.plots += 1
            return f"{rules.wording['plotted']}\n{shot.feedback}".strip()
        code, detail = "desmos_plot_rejected", shot.feedback
    turn.error_code = code
    trace.failed_calls += 1
    return tool_error(code, detail)


def _has_lists(move: Move) -> bool:
    expressions, probes = move.arguments.get("expressions"), move.arguments.get("probe_points")
    return bool(expressions) and isinstance(expressions, list) and isinstance(probes or [], list)


def _tokens_left(rules: ToolRules, trace: ToolTrace) -> int | None:
    return max(0, rules.max_tokens - trace.completion_tokens) if rules.max_tokens else None


def _screenshots_left(rules: ToolRules, trace: ToolTrace) -> int | None:
    return rules.max_screenshots - trace.screenshots if rules.max_screenshots else None
