"""The perception stage: read what a diagram gives (EI), then what follows from it (RP)."""

import re
from collections.abc import Sequence

from mathflow_models.chat import Message, Part, Reply
from mathflow_models.engines import Role, only_tool_calls
from mathflow_models.images import Image
from mathflow_models.perception_styles import PerceptionPrompts
from mathflow_models.prompt import Exchange, Perception
from mathflow_models.scheduler import Job
from mathflow_models.sign_reader import ABSTAINS, FOUND_NOTHING

UNDESCRIBED = (
    "The perception model abstained from describing a picture, so the solver was not asked. With "
    "inference_sees_images=true, a solver that can see reads such pictures itself."
)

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


def perceive(
    prompts: PerceptionPrompts,
    images: Sequence[Image],
    labels: Sequence[str],
    problem: str,
    ei_role: Role | None,
    rp_role: Role | None,
    repeat: int = 0,
) -> Job[Perception]:
    """Describe `images`. With no `labels` there is one image, and it needs no name."""
    seen = Perception(style=prompts.style)
    names: Sequence[str | None] = labels or [None]
    if ei_role:
        # A call for each image: no model can then mix up which option shows what.
        asks = [
            prompts.ei_message(image, problem, name)
            for image, name in zip(images, names, strict=True)
        ]
        seen.ei_calls = yield from _ask(ei_role, asks, repeat)
        if error := failure_of(ei_role, seen.ei_calls):
            seen.error = error
            return seen
        descriptions = [
            f"[{name}]\n{call.reply.spoken}" if name else call.reply.spoken
            for name, call in zip(names, seen.ei_calls, strict=True)
            if not abstains(call.reply.spoken)
        ]
        seen.ei = "\n\n".join(descriptions) or None
    # The second step is about all the images together, and builds on each description.
    if rp_role and not leaves_undescribed(seen):
        ask = prompts.rp_message(labelled(images, labels), problem, seen.ei)
        seen.rp_calls = yield from _ask(rp_role, [ask], repeat)
        seen.error = failure_of(rp_role, seen.rp_calls)
        derived = seen.rp_calls[0].reply.spoken
        seen.rp = None if seen.error or abstains(derived) else derived
    return seen


def abstains(description: str) -> bool:
    """Whether a model says that the picture is not one that it can read. That is no failure."""
    return description.strip() in (ABSTAINS, FOUND_NOTHING)


def leaves_undescribed(seen: Perception) -> bool:
    """Whether the first step abstained on any of a problem's images."""
    return any(abstains(call.reply.spoken) for call in seen.ei_calls or seen.rp_calls)


def labelled(images: Sequence[Image], labels: Sequence[str]) -> list[Part]:
    """The images, each after its label. With no `labels` there is one image."""
    if not labels:
        return list(images)
    return [
        part for label, image in zip(labels, images, strict=True) for part in (f"[{label}]", image)
    ]


def describe_screenshot(
    prompts: PerceptionPrompts, role: Role, problem: str, repeat: int, image: Image
) -> Job[Exchange]:
    """Describe a plot for an inference model that does not see it."""
    [call] = yield from _ask(role, [prompts.screenshot_message(image, problem)], repeat)
    call.reply = call.reply.model_copy(update={"error": failure_of(role, [call])})
    return call


def fault_in(seen: Perception) -> str | None:
    """Why a logged perception left the solver blind. Some stored runs went on regardless."""
    for reply in map(Reply.settled, seen.replies):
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


def failure_of(role: Role, calls: Sequence[Exchange]) -> str | None:
    """Why these calls of a perception model gave the solver nothing, if any did not."""
    for call in calls:
        if call.reply.error:
            return f"{role.name} failed: {call.reply.error}"
        # Solving blind would score the token limit, not the models.
        if call.reply.outcome == "cut_off_thought":
            return f"{role.name} ran out of tokens while reasoning. Raise {role.prefix}max_tokens."
    return None
