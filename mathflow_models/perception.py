"""The perception stage: read what a diagram gives (EI), then what follows from it (RP).

Evaluation and training both build their prompts here, so the two cannot drift apart.
"""

import re
from collections.abc import Sequence

from mathflow_models.chat import Message, Part, Reply
from mathflow_models.engines import Role, only_tool_calls
from mathflow_models.images import Image
from mathflow_models.prompt import Exchange, Perception
from mathflow_models.scheduler import Job
from mathflow_models.support.hashing import fingerprint

WORDING = {
    "problem": "Problem:",
    "ei": (
        "List the values and relations that the image gives: lengths, angles, coordinates, "
        "equations, and marks for equal, parallel or perpendicular parts. Write one fact per line, "
        "using the image's own letters. If a question or options are printed in the image, copy "
        "them out. Do not solve the problem."
    ),
    "one_of_several": "This image is the one called",
    "rp": (
        "List the further properties of the figure that follow from what is given and that help "
        "with the problem. Write one property per line. Do not repeat what is given, and do not "
        "answer the question."
    ),
    "screenshot": (
        "This is a graphing tool's screenshot. Describe it for someone who cannot see it: the "
        "entries and any values in the panel, the shape of each curve, where the curves meet each "
        "other and the axes, and every labelled point with its coordinates. "
        "Do not solve the problem."
    ),
    "ei_heading": "Read from the figure:",
    "rp_heading": "Derived from the figure:",
}

# A short reply that opens by declining, and holds no figure or relation.
_DECLINES = re.compile(
    r"\W*(?:(?:i['’]?m |i am )?sorry|i apologi[sz]e|unfortunately|as an ai[^,]*|很?抱歉|对不起)?"
    r"\W*(?:but |,)?(?:(?:i|i['’]m|i am) (?:can['’]?t|cannot|can not|won['’]t|unable to|not able to"
    r"|do(?:n['’]t| not)(?: have the ability to)?) (?:help|assist|comply|do that|fulfil|provide|"
    r"(?:\w+ or )?(?:see|view|process|analy[sz]e|interpret|describe|read|access)\b[\w ]{0,30}"
    r"\b(?:image|picture|diagram|figure|photo)s?\W*(?:$|[.,!]))"
    r"|我(?:目前|暂时)?(?:无法|不能|没法|看不到)(?:直接)?(?:帮|协助|回答|提供|处理|查看|看|识别|图))"
    r"[^\d=⊥∥∠≅]{0,300}",
    re.IGNORECASE,
)


def wording_hash() -> str:
    """What a results file records of the perception prompts."""
    return fingerprint(WORDING)


def ei_message(image: Image, problem: str, label: str | None = None) -> Message:
    """The request to read one image. `label` names it among several."""
    which = f"{WORDING['one_of_several']} [{label}]." if label else ""
    return Message.of("user", image, _titled("problem", problem), which, WORDING["ei"])


def rp_message(pictures: Sequence[Part], problem: str, ei: str | None) -> Message:
    """The request to derive further properties, given what `ei` has read."""
    return Message.of(
        "user", *pictures, _titled("problem", problem), _titled("ei_heading", ei), WORDING["rp"]
    )


def as_text(perception: Perception) -> str:
    """The descriptions as the inference model reads them."""
    sections = _titled("ei_heading", perception.ei), _titled("rp_heading", perception.rp)
    return "\n\n".join(filter(None, sections))


def perceive(
    images: Sequence[Image],
    labels: Sequence[str],
    problem: str,
    ei_role: Role | None,
    rp_role: Role | None,
    repeat: int = 0,
) -> Job[Perception]:
    """Describe `images`. With no `labels` there is one image, and it needs no name."""
    seen = Perception()
    names: Sequence[str | None] = labels or [None]
    if ei_role:
        # A call for each image: no model can then mix up which option shows what.
        asks = [ei_message(image, problem, name) for image, name in zip(images, names, strict=True)]
        seen.ei_calls = yield from _ask(ei_role, asks, repeat)
        if error := _failure(ei_role, seen.ei_calls):
            seen.error = error
            return seen
        seen.ei = "\n\n".join(
            f"[{name}]\n{call.reply.spoken}" if name else call.reply.spoken
            for name, call in zip(names, seen.ei_calls, strict=True)
        )
    if rp_role:
        pictures: list[Part] = []
        for image, name in zip(images, names, strict=True):
            pictures += [f"[{name}]" if name else "", image]
        seen.rp_calls = yield from _ask(rp_role, [rp_message(pictures, problem, seen.ei)], repeat)
        seen.error = _failure(rp_role, seen.rp_calls)
        seen.rp = None if seen.error else seen.rp_calls[0].reply.spoken
    return seen


def describe_screenshot(role: Role, problem: str, repeat: int, image: Image) -> Job[Exchange]:
    """Describe a plot for an inference model that does not see it."""
    message = Message.of("user", image, _titled("problem", problem), WORDING["screenshot"])
    [call] = yield from _ask(role, [message], repeat)
    call.reply = call.reply.model_copy(update={"error": _failure(role, [call])})
    return call


def fault_in(seen: Perception) -> str | None:
    """Why a logged perception left the solver blind. Some stored runs went on regardless."""
    for call in (*seen.ei_calls, *seen.rp_calls):
        reply = call.reply.settled()
        fault = reply.error or _no_description(reply)
        if fault or not reply.spoken:
            return f"Perception failed: {fault or 'it was cut off.'}"
    return None


def _ask(role: Role, messages: Sequence[Message], repeat: int) -> Job[list[Exchange]]:
    decoding = role.decoding()
    draw = repeat if decoding.temperature else 0
    replies: list[Reply] = yield [role.call([m], decoding, draw, _no_description) for m in messages]
    return [Exchange.of((m,), reply) for m, reply in zip(messages, replies, strict=True)]


def _no_description(reply: Reply) -> str | None:
    if _DECLINES.fullmatch(reply.spoken):
        return f"It declined to describe the image: {reply.spoken[:200]}"
    return only_tool_calls(reply)


def _failure(role: Role, calls: Sequence[Exchange]) -> str | None:
    for call in calls:
        if call.reply.error:
            return f"{role.name} failed: {call.reply.error}"
        # Solving blind would score the token limit, not the models.
        if call.reply.outcome == "cut_off_thought":
            return f"{role.name} ran out of tokens while reasoning. Raise {role.prefix}max_tokens."
    return None


def _titled(heading: str, text: str | None) -> str:
    return f"{WORDING[heading]}\n{text}" if text else ""
