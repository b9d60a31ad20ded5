"""Find the places where a response declares its answer: tags, JSON fields, boxes and markers."""

import re
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from lm_eval_tasks.grading.language import (
    DOUBT,
    HEDGE,
    JOIN,
    NOT,
    OF_OTHERS,
    RETRACTS,
    either,
    has_words,
    words,
)
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.reading.units import read_unit
from mathflow_models.text import objects_in, plain_characters, read_json


class Commitment(NamedTuple):
    """A place where a response declares its answer, and the text that it gives there."""

    #: `tag`, `json` and `box` enclose the answer; `marker` and `pick` (of an option) precede it.
    source: str
    text: str
    start: int
    end: int


_MOST_EXAMINED = 12
_LONGEST_TAIL = 1500
_LONGEST_BOX = 12_000
_TAG_NAME = r"(?:final[_ ]?)?answer|final|conclusion|答案"
TAG = re.compile(rf"(?i)<(/?)(?:{_TAG_NAME})>:?|\[(/?)answer\]")
_KEY = r"(?i:(?:(?:final|short)[_ ]?)?(?:answer|selected_option|答案))"
_FIELD = re.compile(rf"""["']{_KEY}["'] ?:""")
_BOX = re.compile(r"\\(?:boxed|fbox|framebox) ?(?:\{|(?<= )([\w.-]+)|(\d))")
_BRACE = re.compile(r"\\.|[{}]")
_PLACEHOLDER = re.compile(
    r"(?i)[\s.?]*|(?:\\text\{)?[<\[]?(?:your |final )*(?:answer|letter|答案)[>\]}]?"
)
_BETWEEN_BOXES = re.compile(rf"([ ,;、]*{JOIN}? ?)((?:[A-Za-zα-ω](?:_\{{?\w\}}?)? ?= ?)?)")

_IS = r"(?: ?[:=]|\$?\}?:| (?:is|are|(?:would|should|must|will) be)\b:?)"
_ANSWER_IS = either(
    rf"(?i:(?<!this )(?<!that )(?<!your )(?<!wrong )(?<!incorrect )"
    rf"\banswers?(?: (?:to|for) \w+ (?:question|problem))?{_IS})",
    rf"(?i:\bfinal (?:value|result){_IS})",
    r"(?im:^(?:final )?answers?$|^ans\.?:|^#### (?=[-\d][\d,./]*$))",
    r"[【\[]答案[】\]]|答案(?:应该?|就|可能)?(?:[是为]:?|:|(?=选|\n| ?[A-J(]))",
    r"(?<![解回])答:|最终结[果论](?:[是为:]|(?=\n))",
    r"(?:پاسخ|جواب)(?: (?:نهایی|صحیح|درست))?(?: ?:| برابر(?: است)? با| (?=[\d$]|گزینه)|\n)",
)
_OPTION_IS = either(
    rf"(?i:\b(?:correct|right|best|closest|final|matching|selected) (?:option|choice)s?{_IS})",
    rf"(?i:\boption letter{_IS})",
    r"(?i:\b(?:I|we)(?: would| will|'d|'ll)? (?:choose|select|pick|go with)\b)",
    r"(?i:\b(?:correspond(?:s|ing)? to|matches|matching) (?=(?:answer )?(?:option|choice)))",
    r"(?<![不能可所筛挑入任被人])选择?(?![项取出择]):?(?= ?(?:\$|\\|\(?[A-J]|选项))",
    r"选项(?:应该?)?[是为]:?|گزینه(?: ی)? (?:صحیح|درست)(?: ?:)?(?= ?[\d(گ])",
)
# Trying every alternative only where one can start makes the scan several times faster. A new
# marker is never found unless its first letters, in lower case, are listed here too.
_MAY_START = re.compile(
    r"ans|bes|clo|cor|fin|mat|opt|rig|sel|we\b|i[ '](?<![a-z]..)|#|【|\[|答|最|选|پا|جو|گز"
)
_MARKER = re.compile(either(_ANSWER_IS, f"(?P<pick>{_OPTION_IS})"))
_PADDING = re.compile(
    r"^(?:[ :,\n]|(?:therefore|thus|then|clearly|simply|indeed|actually"
    r"|(?:most )?likely|probably)\b)+"
)
_IF = words(
    r"(?:if|whether|unless|(?:suppose|assume|assuming)(?:,? for \w+,?)?"
    r"|(?:not|\w+n't) (?:say|claim))"
    "(?: that)?(?: the)?(?: correct)?|اگر"
)
_SUPPOSED = re.compile(either(_IF, NOT + "(?: be|是)?", "如果|假设|若") + r"[ $(\\]*$")
_RETRACTS = re.compile(RETRACTS)
_TENTATIVE = re.compile(HEDGE + r"[^.\n]{0,25}$")
_HEADING = words("(?:new |next )?(?:question|problem)|q|human|user|سوال|سؤال", "问题|题目")
_OWN_WORKING = words("I|we|me|you|if|wait|but|hmm|why|answer|correct|right|really|sure")
# "Question: did I halve it?" is put by the model to itself, about the same problem.
_TO_ITSELF = (
    rf"[^\n?]{{0,80}}{words('I|we|me|my|our|wait|right|correct', '我们?|对吗')}[^\n?]{{0,60}}\?"
)
_NEW_QUESTION = re.compile(
    rf"\n(?:[\[【]?{_HEADING} ?[:\]】](?!{_TO_ITSELF}| [a-z]{{2,}} )|【解析】"
    r"|(?i:please (?:solve|answer))\b"
    rf"|(?i:what|which|how)\b(?![^\n]*{_OWN_WORKING})[^\n]{{45,400}}\?)"
)


def find_field(text: str) -> Commitment | None:
    """The last answer tag or JSON field, which holds the whole answer."""
    fields = [*_tagged(text), *_json_fields(text)]
    filled = [item for item in fields if not _PLACEHOLDER.fullmatch(item.text)]
    return max(filled, key=lambda item: item.start, default=None)


def _tagged(text: str) -> list[Commitment]:
    """What follows each opening tag, up to the next tag. Its `end` is -1 if there is none."""
    if "<" not in text and "[" not in text:
        return []
    found = []
    tags = list(TAG.finditer(text))[-_MOST_EXAMINED:]
    for tag, following in zip_longest(tags, tags[1:]):
        is_closing = tag[1] or tag[2]
        if is_closing:
            continue
        content = text[tag.end() : following.start()] if following else text[tag.end() :]
        end = following.end() if following else -1
        found.append(Commitment("tag", content.strip(), tag.start(), end))
    return found


def _json_fields(text: str) -> list[Commitment]:
    found = []
    for key in list(_FIELD.finditer(text))[-_MOST_EXAMINED:]:
        # Only the field is read, so that faults elsewhere in the object do not matter.
        source = re.sub(r"""(?s),\s*["']\w+["'] ?:.*""", "}", "{" + text[key.start() :])
        with suppress(ValueError):
            [value] = read_json(next(objects_in(source), "")).values()
            content = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
            found.append(Commitment("json", plain_characters(content), key.start(), key.end()))
    return found


def find_commitments(text: str, *, tentative: bool = True) -> list[Commitment]:
    """Boxes and markers in order. Hedged ones ("perhaps ...") are left out unless `tentative`."""
    boxes = _boxes(text)
    found = list(boxes)
    markers = (_MARKER.match(text, start.start()) for start in _MAY_START.finditer(text.lower()))
    for marker in list(filter(None, markers))[-4 * _MOST_EXAMINED :]:
        tail = _PADDING.sub("", text[marker.end() : marker.end() + _LONGEST_TAIL])
        if tail and not any(box.start <= marker.start() < box.end for box in boxes):
            source = "pick" if marker["pick"] else "marker"
            found.append(Commitment(source, tail, marker.start(), marker.end()))

    def holds(item: Commitment) -> bool:
        before = text[max(item.start - 50, 0) : item.start]
        if item.source == "box" and re.match(r"\$?\?", text[item.end : item.end + 2]):
            return False
        return not _SUPPOSED.search(before) and (tentative or not _TENTATIVE.search(before))

    found = sorted(filter(holds, found), key=lambda item: item.start)[-_MOST_EXAMINED:]
    # "The answer is not C" commits to nothing, so it cannot replace an earlier answer.
    return [item for item in found if not re.match(r"not [($]*\w\b", item.text)] or found


def since_last_retraction(text: str, commitments: list[Commitment]) -> list[Commitment]:
    """Without the declarations that were taken back before a later one was made."""
    for n in reversed(range(1, len(commitments))):
        if retraction_in(text[commitments[n - 1].end : commitments[n].start]):
            return commitments[n:]
    return commitments


def retraction_in(after: str) -> re.Match[str] | None:
    """Where the text after an answer takes it back."""
    for found in list(_RETRACTS.finditer(after))[:_MOST_EXAMINED]:
        # "This is wrong" may be said of an answer that a later sentence ascribes to others.
        points_back = re.match("(?i)th|这", found[0])
        since = after_first_sentence(after[: found.start()], r"[.。\n]")
        if not points_back or not re.search(OF_OTHERS, since) or re.search(DOUBT, since):
            return found
    return None


def after_first_sentence(text: str, sentence_end: str) -> str:
    """The text after the first match of the pattern `sentence_end`, or nothing if it has none."""
    end = re.search(sentence_end, text)
    return text[end.end() :] if end else ""


def ends_inside_box(text: str) -> bool:
    """Whether a text was cut off before its last box closed."""
    opening = "\\boxed{"
    start = text.rfind(opening)
    return start >= 0 and "$" not in text[start:] and _closing(text, start + len(opening)) is None


def before_invented_question(text: str) -> str:
    """The text up to a new question that the model set itself after answering."""
    for heading in list(_NEW_QUESTION.finditer(text))[:_MOST_EXAMINED]:
        before = text[: heading.start()]
        # A marker that only heads the working, as in "Answer: Let us see", has not answered yet.
        answers = [
            item
            for item in find_commitments(before)
            if item.source == "box" or re.match(r"[^\n]{0,12}(?:\d|\b[A-J]\b)", item.text)
        ]
        # After a doubt, a question is part of the same reasoning.
        if find_field(before) or (answers and not re.search(DOUBT, before[answers[-1].end :])):
            return before
    return text


def _boxes(text: str) -> list[Commitment]:
    boxes: list[Commitment] = []
    position = 0
    for opening in list(_BOX.finditer(text))[-4 * _MOST_EXAMINED :]:
        bare = opening[1] or opening[2]
        end = opening.end() if bare else _closing(text, opening.end())
        if opening.start() < position or end is None:
            continue
        content = bare or text[opening.end() : end - 1]
        # Around another box, a box of sentences is only a frame.
        if _BOX.search(content) and has_words(flatten(content)):
            continue
        position = end
        if _PLACEHOLDER.fullmatch(content):
            continue
        content = " ".join(content.split()) + _unit_after(content, text[end : end + 40])
        gap = text[boxes[-1].end : opening.start()] if boxes else "\n"
        if len(gap) < 40 and "\n" not in gap and (join := _BETWEEN_BOXES.fullmatch(flatten(gap))):
            # "\boxed{3} or \boxed{5}" is one answer.
            last = boxes.pop()
            both = f"{last.text} {join[1].strip() or ','} {join[2]}{content}"
            boxes.append(Commitment("box", both, last.start, end))
        else:
            boxes.append(Commitment("box", content, opening.start(), end))
    return boxes


def _unit_after(content: str, after: str) -> str:
    if not content.rstrip()[-1].isdecimal():
        return ""
    after = flatten(after.partition("\n")[0])
    unit, end = read_unit(after)
    return " " + after[:end] if unit and after[:end] != "A" else ""


def _closing(text: str, start: int) -> int | None:
    """The position after the brace that closes a box whose content begins at `start`."""
    depth = 1
    for brace in _BRACE.finditer(text, start, start + _LONGEST_BOX):
        if brace[0] == "{":
            depth += 1
        elif brace[0] == "}":
            depth -= 1
        if depth == 0:
            return brace.end()
    return None
