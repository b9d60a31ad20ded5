"""Choose the value that a response commits to."""

import re
from functools import lru_cache
from typing import NamedTuple

from lm_eval_tasks.grading.commitments import ENCLOSING, Commitment
from lm_eval_tasks.grading.comparison import read_parts
from lm_eval_tasks.grading.notation import compact, flatten, trim
from lm_eval_tasks.grading.prose import (
    CONCLUDES,
    REFUSES,
    conclusions,
    opening_value,
    sentences,
    stated_values,
)
from lm_eval_tasks.grading.replies import Reply
from lm_eval_tasks.grading.units import read_quantity
from lm_eval_tasks.grading.words import has_words

_PART = re.compile(r"\(?(?:[1-9]|[a-e]|i{1,3})[).] ?\S")


class Shape(NamedTuple):
    """All that extraction may know of the gold. It never sees the value."""

    parts: int = 1
    verbal: bool = False


class Answer(NamedTuple):
    source: str
    #: None for a refusal, or where no one reading stands out.
    text: str | None
    #: Other readings. They never earn the mark, but one that fits makes the verdict undecided.
    rivals: tuple[str, ...] = ()


@lru_cache(maxsize=256)
def shape_of(gold: str) -> Shape:
    parts = read_parts(gold[:600]).items
    values = (read_quantity(re.split("[=:≈]", part)[-1].strip()).value for part in parts)
    return Shape(len(parts), any(has_words(value) for value in values))


def committed_value(
    commitments: list[Commitment], reply: Reply, shape: Shape, question: str
) -> Answer | None:
    """The last commitment that holds a value."""
    boxes = [trim(flatten(item.text)) for item in commitments if item.source == "box"]
    for index, item in reversed(list(enumerate(commitments))):
        if item.source == "box":
            return _boxed(boxes, shape)
        if item.source == "pick":
            continue
        after_box = any(other.source == "box" for other in commitments[:index])
        answer = _marked(item, reply, shape, question, direct_only=after_box)
        if answer is None:
            continue
        # A closing "The answer is: 12" after \boxed{12\pi} is a clipped copy, not a correction.
        clipped = (
            after_box
            and answer.text
            and re.match(rf"{re.escape(compact(answer.text))}(?![\d.])", compact(boxes[-1]))
        )
        return _boxed(boxes, shape) if clipped else answer
    return None


def _boxed(boxes: list[str], shape: Shape) -> Answer:
    last = boxes[-1]
    distinct = list(dict.fromkeys(boxes))
    if len(last) < 600 and len(read_parts(last).items) == 1 < shape.parts <= len(distinct):
        return Answer("box", ", ".join(distinct[-shape.parts :]))
    return Answer("box", _enclosed_value(last, shape))


def _enclosed_value(text: str, shape: Shape) -> str | None:
    if shape.verbal or len(text) > 600:
        return text
    if REFUSES.search(text):
        return None
    if shape.parts > 1 or not has_words(read_quantity(text).value):
        return text
    values = [value] if (value := opening_value(text)) else stated_values(text)
    return values[0] if len(values) == 1 else text


def _marked(
    item: Commitment, reply: Reply, shape: Shape, question: str, *, direct_only: bool
) -> Answer | None:
    lines = sentences(item.text)
    if not lines:
        return None
    first = lines[0]
    if shape.parts > 1:
        block = [line.strip() for line in flatten(item.text).split("\n") if line.strip()]
        listed = block[: shape.parts]
        if len(listed) == shape.parts and all(_is_part(line) for line in listed):
            return Answer(item.source, "\n".join(map(trim, listed)))
        if _PART.match(block[0]):
            return Answer(item.source, trim(block[0]))
    if item.source in ENCLOSING and len(lines) == 1:
        return Answer(item.source, _enclosed_value(trim(first), shape))
    if shape.verbal:
        return None if direct_only else Answer(item.source, trim(first), _clauses(first))
    if value := opening_value(first):
        if not (direct_only or re.search(r"\d|=", value)) and stated_values(first):
            value = stated_values(first)[0]
        return Answer(item.source, value, (first,) if shape.parts > 1 else ())
    if direct_only:
        return None
    if REFUSES.search(first) or re.match(r"not\b|不是", first):
        return Answer(item.source, None)
    working = re.match(r"(?i)首先|first|let\b|step|to find|we |由|设", first)
    if not working and (answer := _stated(item.source, first, reply, shape, question)):
        return answer
    answer = concluded_value(lines, reply, shape, question)
    return answer and answer._replace(source=item.source)


def _is_part(line: str) -> bool:
    short = len(line) < 80 and len(read_parts(trim(line)).items) == 1
    return bool(_PART.match(line) or (short and re.search(r"\d", line)))


def _clauses(sentence: str) -> tuple[str, ...]:
    return tuple(re.split(r", |\b(?:is|are) |[是为]", sentence)[-3:])


def _stated(source: str, sentence: str, reply: Reply, shape: Shape, question: str) -> Answer | None:
    values = stated_values(sentence, question, reply.emphasised)
    if not values:
        return None
    if shape.parts > 1 and len(read_parts(values[0]).items) != shape.parts:
        # "The maximum is 5 and the minimum is 3."
        pieces = re.split(r",? and |[,;] ", sentence)
        each = [value for piece in pieces for value in stated_values(piece, question)]
        if len(each) == shape.parts:
            return Answer(source, ", ".join(each))
    if len(values) > 1:
        return Answer(source, None, tuple(values))
    others = (
        value for piece in re.split(r",? and |, ", sentence) for value in stated_values(piece)
    )
    return Answer(source, values[0], () if " or " in sentence else tuple(others)[-3:])


def concluded_value(lines: list[str], reply: Reply, shape: Shape, question: str) -> Answer | None:
    """The value of the concluding sentence, for a response that declares no answer."""
    if any(REFUSES.search(line) for line in lines[-2:]):
        return None
    if shape.parts > 1 and lines:
        numbered = [line for line in lines if _PART.match(line)]
        if len(lines) == 1 and numbered:
            return Answer("conclusion", lines[0])
        if len(numbered) == shape.parts:
            values = [stated_values(re.sub(r"^\(?\w+[).] ?", "", line)) for line in numbered]
            if all(values):
                return Answer("conclusion", "; ".join(value[0] for value in values))
    if len(lines) == 1 and not has_words(read_quantity(trim(lines[0])).value):
        return Answer("conclusion", trim(lines[0]))
    candidates = conclusions(lines, question)
    if shape.verbal and candidates:
        if opening := re.match(r"(?i)(?:yes|no|true|false)(?=,|$)", lines[0]):
            return Answer("conclusion", opening[0])
        cue = CONCLUDES.match(candidates[0])
        return Answer("conclusion", trim(candidates[0][cue.end() if cue else 0 :]))
    # A first or last line that is nothing but a bold value is the headline answer.
    bold = {compact(trim(flatten(text))) for text in reply.emphasised[:1] + reply.emphasised[-1:]}
    headlines = [x for x in lines[-1:] + lines[:1] if compact(x) in bold and opening_value(x)]
    answers = [
        answer
        for line in headlines + candidates
        if (answer := _stated("conclusion", line, reply, shape, question))
    ]
    if not answers:
        return None
    rivals = (answer.text for answer in answers[1:2] if answer.text)
    return answers[0]._replace(rivals=(*answers[0].rivals, *rivals))
