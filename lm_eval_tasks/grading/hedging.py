"""Whether a response offers more than one answer. A grade takes the last, but a reward must not."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.claims import claims, sentences
from lm_eval_tasks.grading.commitments import Commitment, find_commitments, find_field
from lm_eval_tasks.grading.notation import compact, trim
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.replies import plain_reply
from lm_eval_tasks.grading.values import is_read

MOST_DECLARATIONS = 12
_SPARE_SPELLINGS = 3
_SENTENCE_END = re.compile(r"[。\n]|[.!?] ")
_ENCLOSES = re.compile(
    r"""(?i)\\(?:boxed|fbox|framebox)|\x08oxed|begin_of_box|<\w*answer>|\[answer\]|answer["'] ?:"""
)
_UNSURE = re.compile(
    say.either(
        say.HEDGE,
        say.DOUBT,
        say.words(
            r"probably|(?:most )?likely|guess(?:es)?|not (?:sure|certain)|unsure|may (?:also )?be"
            r"|alternative(?:ly|s)?|otherwise|if not|candidates?|possible (?:answer|option)s?"
            r"|(?:is|be) (?:one|any) of|(?:is|are) also (?:possible|correct|right|valid)"
            r"|another (?:answer|possibility)",
            "或许|大概|不确定|(?<!不)可能|猜|候选|否则",
        ),
    )
)
_VALUE = re.compile(r"-?\.?\d+(?:,\d{3}\b)*(?:[./]\d+)?|\b[A-J]\b(?:\. ?-?\d+$)?")
_BETWEEN_VALUES = re.compile(r"(?i)(?:[ ,;.?、]|also|and)*")
_LEADS_IN = re.compile(say.either(say.THEREFORE, say.words("is", "[是为:]")))


def hedges(answer: str, parts: int, fits: Callable[[str], bool]) -> bool:
    """Whether a response that the grader accepts keeps another answer open.

    Args:
        answer: The response without its reasoning.
        parts: How many separate values the gold has.
        fits: Whether one value is the gold, or one of its parts.
    """
    text, enclosed = plain_reply(answer), len(_ENCLOSES.findall(answer))
    # Of a very long response only the ends are read, so a box may hide in the middle.
    if enclosed > min(MOST_DECLARATIONS, len(_ENCLOSES.findall(text))):
        return True
    declared = sorted([*find_commitments(text), *_fields(text)], key=lambda item: item.start)
    # The ending starts with the sentence that gives the answer for the last time.
    if declared:
        last = declared[-1].start
        opening = [*_SENTENCE_END.finditer(text, max(last - 300, 0), last)][-1:]
        ending = after = sentences(text[opening[0].end() if opening else max(last - 300, 0) :])
        values = [value for item in declared for value in _declared_by(item)]
    else:
        after = sentences(text)
        ending, values = after[-2:], [*_in_one_pattern(after[-2:])]
    if any(map(_UNSURE.search, ending)):
        return True
    # Each of these lines is one answer, as `1 1/2` and `x < 1 or x > 3` are, or it offers several.
    lists = (line for line in after if _BETWEEN_VALUES.fullmatch(_VALUE.sub("", line)))
    offers = {line: _VALUE.findall(line) for line in lists}
    offers |= {line: beside for line in ending if (beside := [*_beside_or(line)])}
    offered = {compact(value): value for value in values}
    if max(len(offered), len(offers), *map(len, offers.values())) > parts + _SPARE_SPELLINGS:
        return True
    return not all(map(fits, offered.values())) or not all(
        all(map(fits, each)) or _is_one_answer(line, fits) for line, each in offers.items()
    )


def _is_one_answer(line: str, fits: Callable[[str], bool]) -> bool:
    value = trim(re.split(_LEADS_IN, line)[-1])
    return is_read(read(value)) and not read(value).note and fits(value)


def _fields(text: str) -> Iterator[Commitment]:
    """Every answer tag and JSON field, the last first."""
    while field := find_field(text):
        yield field
        text = text[: field.start]


def _declared_by(item: Commitment) -> Iterator[str]:
    """Nothing for a marker that only heads the working, or a tag that holds a box."""
    if item.source == "box":
        yield item.text
    elif not _ENCLOSES.search(item.text.partition("\n")[0]):
        lines = [trim(line) for line in sentences(item.text)]
        is_worked = item.source == "tag" and lines[1:] and say.has_words(lines[0])
        yield from (first for first in lines[:1] if is_read(read(first)) and not is_worked)


def _value_in(text: str, place: int) -> list[str]:
    """The first or last value of a few words, if they have one."""
    found = [claim.text for claim in claims(f"is {text}")] or _VALUE.findall(text)
    return [found[place]] if found else []


def _beside_or(line: str) -> Iterator[str]:
    for left, right in pairwise(re.split(say.OR, line)):
        for side, place in ((left, -1), (right, 0)):
            yield from () if re.search(say.DISCARDED, side) else _value_in(side, place)


def _in_one_pattern(lines: list[str]) -> Iterator[str]:
    """The values of two sentences that differ in nothing else."""
    if lines[1:] and len({_VALUE.sub("", line).strip(". ") for line in lines}) == 1:
        yield from (value for line in lines for value in _value_in(line, -1))
