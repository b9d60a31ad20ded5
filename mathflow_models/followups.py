"""A conversation in which the inference model may ask the perception model about the picture."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mathflow_models.chat import Decoding, Message, Part, Reply
from mathflow_models.engines import Call, Role
from mathflow_models.perception import abstains, failure_of
from mathflow_models.prompt import Exchange, ToolTrace, Turn
from mathflow_models.scheduler import NOT_YET_ASKED, Job
from mathflow_models.sign_reader import ABSTAINS

WORDING = {
    "offer": (
        "Before you answer, you may put questions about the image to a model that sees it. To do "
        "so, write one question between <ask> and </ask>, and end your message there. That model "
        "sees only the image, the problem and your question."
    ),
    "left": "Questions left: {left}.",
    "none_left": "No questions are left. Now give your answer, in the form that was asked for.",
    "answered": "The model that sees the image says:",
    "malformed": "That was no question. Write one short question between <ask> and </ask>.",
    "question": (
        "Answer this question about the image, briefly and from what you see. Do not solve the "
        "problem.\n{question}"
    ),
}
_MOST_CHARACTERS = 1000
_QUESTION = re.compile(r"<ask>((?:(?!<ask>).)*?)</ask>", re.DOTALL | re.IGNORECASE)
# In the middle of a sentence, a lone tag is more likely a remark on the rules.
_BEGUN = re.compile(r"^\W*<ask>|</ask>\W*\Z", re.MULTILINE | re.IGNORECASE)


def offer(most: int) -> str:
    """What the inference model is told before its first message."""
    return f"{WORDING['offer']} {_left(most)}"


@dataclass(frozen=True)
class Witness:
    """The perception model, with all that it is shown beside a question."""

    role: Role
    shown: Sequence[Part]
    """The pictures and the problem."""
    repeat: int = 0

    def call(self, question: str) -> Call:
        asked = WORDING["question"].replace("{question}", question)
        decoding = self.role.decoding()
        draw = self.repeat if decoding.temperature else 0
        return self.role.call([Message.of("user", *self.shown, asked)], decoding, draw)


def converse_with_witness(
    solver: Role,
    opening: Sequence[Message],
    decoding: Decoding,
    repeat: int,
    witness: Witness,
    most: int,
) -> Job[tuple[Reply, ToolTrace]]:
    """Let `solver` ask up to `most` questions. Returns the reply to score, and all the turns."""
    messages = list(opening)
    trace = ToolTrace(tool="followups")
    while True:
        left = most - trace.tool_calls
        [reply] = yield [replace(solver.call(messages, decoding, repeat), further=left)]
        turn = Turn(reply=reply, kind="final")
        trace.turns.append(turn)
        trace.prompt_tokens += reply.usage.prompt_tokens or 0
        trace.completion_tokens += reply.usage.completion_tokens or 0
        if reply.finish_reason == NOT_YET_ASKED and left:
            # A dry run learns from this what the questions may cost.
            yield [replace(witness.call(reply.text), further=left - 1, optional=True)]
        request = _request_in(reply.spoken)
        if reply.error or request is None:
            return reply, trace
        if not left:
            if not request.goes_on:  # Otherwise what follows the question may be an answer.
                turn.kind = "tool"
                trace.error = "followup_limit_reached"
            return reply, trace
        turn.kind = "tool"
        trace.tool_calls += 1
        if failure := (yield from _answer(request.question, turn, trace, witness)):
            return Reply(error=failure), trace
        turn.feedback = f"{turn.result}\n\n{_left(left - 1)}"
        messages += [Message.of("assistant", request.said), Message.of("user", turn.feedback)]


@dataclass(frozen=True)
class _Request:
    said: str
    """The message up to the end of its question. What follows guesses at the answer to that."""
    question: str | None
    """None if it is malformed."""
    goes_on: bool


def _request_in(message: str) -> _Request | None:
    """The first question in a message, or None if the message tries to ask none."""
    for found in _QUESTION.finditer(message):
        question = found[1].strip()
        if question == "and":  # It quotes the rule.
            continue
        is_sound = 0 < len(question) <= _MOST_CHARACTERS
        said, rest = message[: found.end()], message[found.end() :]
        goes_on = bool(re.search(r"\w", _QUESTION.sub("", rest)))
        return _Request(said, question if is_sound else None, goes_on)
    return _Request(message, None, goes_on=False) if _BEGUN.search(message) else None


def _answer(
    question: str | None, turn: Turn, trace: ToolTrace, witness: Witness
) -> Job[str | None]:
    """Write into `turn` what the solver is told. Returns why the perception model failed, if so."""
    if question is None:
        turn.error_code = "malformed_question"
        turn.result = WORDING["malformed"]
        trace.failed_calls += 1
        return None
    turn.arguments = {"question": question}
    call = witness.call(question)
    [reply] = yield [call]
    turn.description = Exchange.of(call.request.messages, reply)
    if failure := failure_of(witness.role, [turn.description]):
        trace.error = f"question_failed: {failure}"
        return failure
    # The older way to abstain reads as a claim about the picture.
    answer = ABSTAINS if abstains(reply.spoken) else reply.spoken
    turn.result = f"{WORDING['answered']}\n{answer}"
    return None


def _left(questions: int) -> str:
    return WORDING["left"].format(left=questions) if questions else WORDING["none_left"]
