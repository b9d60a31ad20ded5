"""What a run's records can teach: demonstrations, problems with pass rates, and descriptions."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

from lm_eval_tasks.core.records import OURS, Attempt, Item, Record
from lm_eval_tasks.grading import reward
from mathflow_models.chat import Message, Reply
from mathflow_models.errors import UserError
from mathflow_models.perception import abstains, fault_in
from mathflow_models.prompt import Exchange, Perception
from mathflow_models.reasoning import part_reasoning
from training.data.descriptions import FORMAT
from training.data.samples import Dropped

# verl and EasyR1 put a picture, a video or a sound wherever a text has one of these.
_PLACEHOLDER = re.compile("<(?:image|video|audio)>")


@dataclass(frozen=True)
class Example:
    """One row of training data, in no trainer's layout yet."""

    messages: tuple[Message, ...]
    """The prompt, exactly as the model got it."""
    completion: str | None = None
    """What is to be learnt. A problem for reinforcement learning has none."""
    columns: Mapping[str, Any] = field(default_factory=dict)


Lessons = Callable[[Record], Iterator[Example | Dropped]]
"""Gives each example of a record, or why it is left out."""


def demonstrations(record: Record) -> Iterator[Example | Dropped]:
    """Each reply that was right without a hint, with its reasoning."""
    for attempt in record.attempts:
        fault = "a hint in the prompt" if attempt.step else _fault_of_asking(attempt)
        fault = fault or _fault_of_reply(attempt.reply)
        if fault or _status(attempt) != "correct":
            yield Dropped(fault or "an answer that was not accepted", record.id)
            continue
        reply = attempt.reply.settled()
        thought = f"<think>\n{reply.reasoning.strip()}\n</think>\n\n" if reply.reasoning else ""
        yield _example(record, attempt.prompt, thought + reply.spoken, _pass_rate(record))


def problems(record: Record) -> Iterator[Example | Dropped]:
    """The problem with its gold, and how often the model solved it without a hint."""
    faults = [_fault_of_asking(attempt) for attempt in record.unhinted]
    if None not in faults:
        yield Dropped(next(filter(None, faults), "a hint in the prompt"), record.id)
        return
    item = record.item
    # The reward reads options under letters. A numbered one is graded as its number.
    choices = item.choices if item.labels == "letters" else []
    gold = {"question": item.question, "answer": _answer(item), "choices": choices}
    if _can_be_rewarded(gold):
        prompt = record.unhinted[faults.index(None)].prompt
        yield _example(record, prompt, None, gold | _pass_rate(record))
    else:
        yield Dropped("a gold that the reward cannot pay", record.id)


def perceived_descriptions(record: Record) -> Iterator[Example | Dropped]:
    """What a pipeline's perception model wrote, whether or not the solver then did well."""
    if not (seen := record.perception):
        yield Dropped("no perception model", record.id)
        return
    ei_is_whole = not any(_fault_of_reply(call.reply) for call in seen.ei_calls)
    for call in seen.ei_calls:
        yield _description(record, "ei", call)
    for call in seen.rp_calls:
        yield (
            _description(record, "rp", call)
            if ei_is_whole
            else Dropped("an unfinished EI in the prompt", record.id)
        )


def scored_descriptions(record: Record) -> Iterator[Example | Dropped]:
    """The replies to a task that asks for descriptions, whose steps are the EI and the RP."""
    for attempt in record.attempts:
        call = Exchange(prompt=attempt.prompt, reply=attempt.reply)
        yield _description(record, "rp" if attempt.step else "ei", call)


def _description(record: Record, kind: str, call: Exchange) -> Example | Dropped:
    fault = _fault_of_reply(call.reply)
    if not fault and fault_in(Perception(ei_calls=[call])):
        fault = "a refusal to describe"
    if not fault and abstains(call.reply.spoken):
        fault = "an abstention"
    if fault:
        return Dropped(fault, record.id)
    # The pipeline passes on only what was said aloud.
    return _example(record, call.prompt, call.reply.spoken, {"kind": kind, "format": FORMAT})


def _example(
    record: Record,
    prompt: Sequence[Mapping[str, Any]],
    completion: str | None,
    columns: Mapping[str, Any],
) -> Example | Dropped:
    messages = tuple(map(Message.from_json, prompt))
    texts = [*(message.text() for message in messages), completion or ""]
    if any(map(_PLACEHOLDER.search, texts)):
        return Dropped("a placeholder such as <image> in the text", record.id)
    return Example(messages, completion, columns)


def _fault_of_asking(attempt: Attempt) -> str | None:
    """Why a response shows nothing of how the model answers one prompt, if so."""
    if _status(attempt) == "unscored":
        return "a failed call"
    if attempt.undescribed:
        return "an undescribed picture"
    if attempt.tool:
        return "a conversation of several turns"
    return None if attempt.prompt else "no stored prompt, as in an import"


def _fault_of_reply(reply: Reply) -> str | None:
    """Why a reply is not fit to be imitated, whatever it says."""
    if reply.settled().error is not None:
        return "a failed call"
    if reply.surely_finished((reply.sent or {}).get("max_tokens")):
        unfinished = part_reasoning(reply.text).unfinished
        return "a cut-off reply" if unfinished else None
    if reply.finish_reason or reply.usage.completion_tokens:
        return "a cut-off reply"
    return "a backend that does not say whether it cut the reply off"


def _pass_rate(record: Record) -> dict[str, Any]:
    """A failed call is no draw. A cut-off or undecided reply is one, and earns no reward."""
    draws = [status for status in map(_status, record.unhinted) if status != "unscored"]
    return {"pass_rate": draws.count("correct") / len(draws), "draws": len(draws)}


def _status(attempt: Attempt) -> str | None:
    """By our marking or the user's own verdict. Other markings may credit a random guess."""
    ours = attempt.markings.get(OURS)
    return ours.status if ours and not attempt.correction else attempt.status


def _answer(item: Item) -> str:
    """An option is named by the label that the model saw, which needs no list of options."""
    labels = (
        ascii_uppercase[index] if item.labels == "letters" else str(index + 1)
        for index in item.gold_indices or ()
    )
    return ", ".join(labels) or item.gold


def _can_be_rewarded(gold: Mapping[str, Any]) -> bool:
    """A gold that the reward refuses would stop a training run, hours in."""
    columns = {name: [value] for name, value in gold.items()}
    try:
        return reward([rf"\boxed{{{gold['answer']}}}"], **columns) == [1]
    except UserError:
        return False
