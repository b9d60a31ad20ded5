"""Find the places where a response declares its answer: tags, JSON fields, boxes and markers."""

import re
from typing import NamedTuple

from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.units import read_unit


class Commitment(NamedTuple):
    #: `tag`, `json` and `box` enclose the answer; `marker` and `pick` (of an option) precede it.
    source: str
    text: str
    start: int
    end: int


ENCLOSING = ("tag", "json", "box")
_MOST_EXAMINED = 12
_TAIL = 1500
_TAG = re.compile(r"(?is)<(answer|final_answer|final)>((?:(?!<\1>).){0,4000}?)(?:</\1>|$)")
_FIELD = re.compile(
    r"""(?i)["'](?:(?:final|short)[_ ]?)?(?:answer|selected_option|答案)["'] ?:\s?"""
    r"""(?:"((?:[^"\\]|\\.){0,2000}+)"|'([^'\n]{0,500})'|\[([^\[\]]{0,200})\]|([^\s,}"']{1,50}))"""
)
_BOX = re.compile(r"\\(?:boxed|fbox|framebox) ?(?:\{|(?<= )([\w.-]+))")
_BRACE = re.compile(r"\\.|[{}]")
_PLACEHOLDER = re.compile(
    r"(?i)[\s.?]*|(?:\\text\{)?[<\[]?(?:your |final )*(?:answer|letter|答案)[>\]}]?"
)
_BETWEEN_BOXES = re.compile(
    r"[ ,;、]*(?:(?:and|or|和|或|与|و|یا) ?)?(?:[A-Za-zα-ω](?:_\{?\w\}?)? ?= ?)?"
)
_MARKER = re.compile(
    # Trying every alternative only where one can start makes the scan several times faster.
    r"(?=[#【\[答最选پجگ]|\b[AaBbCcFfIiMmOoRrSsWw])(?:"
    r"(?i:(?<!this )(?<!that )(?<!your )\banswers?(?: (?:to|for) (?:the|this"
    r"|your) (?:question|problem))?"
    r"(?: ?[:=]|\$?\}?:| (?:is|are|would be|should be|must be|will be)\b:?))"
    r"|(?im:^(?:final )?answer$|^ans\.?:"
    r"|\bfinal (?:value|result)(?: is:?|:))|(?m:^#### (?=[-\d][\d,./]*$))"
    r"|【答案】|\[答案\]|答案(?:应该?|就|可能)?(?:[是为]:?|:|(?=选|\n"
    r"| ?[A-J(]))|(?<![解回])答:|最终结果[是为:]"
    r"|(?:پاسخ|جواب)(?: (?:نهایی|صحیح|درست))?(?: ?:| برابر(?: است)? با| (?=[\d$]|گزینه)|\n)"
    r"|(?P<pick>(?i:\b(?:correct|right|best|closest|final|matching|selected) (?:option|choice)s?"
    r"(?: letter)?(?: ?:| (?:is|are|would be|should be)\b:?)|\boption letter(?: is|:)"
    r"|\b(?:I|we)(?: would| will|'d|'ll)? (?:choose|select|pick|go with)\b"
    r"|\b(?:corresponds? to|corresponding to|matches|matching) (?=(?:answer )?(?:option|choice)))"
    r"|(?<![不能可所筛挑入任被人])选择?(?![项取出择]):?(?= ?(?:\$|\\|\(?[A-J]|选项))"
    r"|选项(?:应该?)?[是为]:?|گزینه(?: ی)? (?:صحیح|درست)(?: ?:)?(?= ?[\d(گ]))"
    r")"
)
_FILLER = re.compile(r"^(?:[ :,\n]|(?:therefore|thus|then|clearly|simply|indeed|actually)\b)+")
_SUPPOSED = re.compile(
    r"(?i)(?:\b(?:if|whether|suppose|assume|assuming|unless)(?: that)?(?: the)?(?: correct)?"
    r"|\bnot|n't be|如果|假设|若|不是|而非|اگر)[ $(\\]*$"
)
_TENTATIVE = re.compile(r"(?i)(?:perhaps|maybe|might be|could be|可能是|也许|شاید)[^.\n]{0,25}$")
_NEW_QUESTION = re.compile(
    r"(?im)^[\[【]?(?:(?:new |next )?(?:question|problem)|q|human|user|问题|题目|سوال|سؤال)"
    r" ?[:\]】]|^【解析】|^please (?:solve|answer)\b"
    # A long question, unless the model is asking itself whether it was right.
    r"|^(?![^\n]*\b(?:I|we|me|you|wait|but|hmm|why|answer|correct|right|really|sure)\b)"
    r"(?:what|which|how)\b[^\n]{45,400}\?"
)
RETRACTION = re.compile(
    r"(?i)\b(?:(?:that|this)(?:'s| is| was) (?:wrong|incorrect|not right|a mistake)"
    r"|I made an? (?:mistake|error)|wait,? no\b|scratch that|correction:"
    r"|actually,? (?=it(?: is|'s| should)|(?:option|choice) ))|(?<![A-J项也都])不对[,。!]|我算错了"
)


def find_commitments(text: str, *, tentative: bool = True) -> list[Commitment]:
    """Commitments in order. Hedged ones ("perhaps ...") are left out unless `tentative`."""
    found = [
        Commitment("tag", tag[2], tag.start(), tag.end()) for tag in _TAG.finditer(text) if tag[2]
    ]
    for field in _FIELD.finditer(text):
        value = next(group for group in field.groups() if group is not None)
        value = re.sub(r"\\\\(?=[A-Za-z(){}\[\]%])", r"\\", value).replace('"', "")
        value = re.sub(r"\\u([0-9a-c][0-9a-f]{3})", lambda code: chr(int(code[1], 16)), value)
        found.append(Commitment("json", value, field.start(), field.end()))
    found = [item for item in found if not _PLACEHOLDER.fullmatch(item.text)]
    if found:
        return sorted(found, key=lambda item: item.start)
    found = _boxes(text)
    for marker in _MARKER.finditer(text):
        tail = _FILLER.sub("", text[marker.end() : marker.end() + _TAIL])
        if tail and not any(
            box.start <= marker.start() < box.end for box in found[:_MOST_EXAMINED]
        ):
            source = "pick" if marker["pick"] else "marker"
            found.append(Commitment(source, tail, marker.start(), marker.end()))

    def holds(item: Commitment) -> bool:
        before = text[max(item.start - 40, 0) : item.start]
        return not _SUPPOSED.search(before) and (tentative or not _TENTATIVE.search(before))

    found = sorted(filter(holds, found), key=lambda item: item.start)[-_MOST_EXAMINED:]
    # "The answer is not C" commits to nothing, so it cannot replace an earlier answer.
    return [item for item in found if not re.match(r"not [($]*\w\b", item.text)] or found


def ends_inside_box(text: str) -> bool:
    start = text.rfind("\\boxed{")
    return start >= 0 and "$" not in text[start:] and _closing(text, start + 7) is None


def before_invented_question(text: str) -> str:
    """The text up to a new question that the model set itself after answering."""
    for count, heading in enumerate(_NEW_QUESTION.finditer(text, 1)):
        if count == _MOST_EXAMINED:
            break
        # A marker that only heads the working, as in "Answer: Let us see", has not answered yet.
        if any(
            item.source in ENCLOSING or re.match(r"[^\n]{0,12}(?:\d|\b[A-J]\b)", item.text)
            for item in find_commitments(text[: heading.start()])
        ):
            return text[: heading.start()]
    return text


def _boxes(text: str) -> list[Commitment]:
    boxes: list[Commitment] = []
    position = 0
    for opening in list(_BOX.finditer(text))[-4 * _MOST_EXAMINED :]:
        end = opening.end() if opening[1] else _closing(text, opening.end())
        if opening.start() < position or end is None:
            continue
        content, position = opening[1] or text[opening.end() : end - 1], end
        if _PLACEHOLDER.fullmatch(content):
            continue
        content = " ".join(content.split())
        gap = text[boxes[-1].end : opening.start()] if boxes else ""
        if boxes and len(gap) < 40 and "\n" not in gap and _BETWEEN_BOXES.fullmatch(flatten(gap)):
            # "\boxed{3} or \boxed{5}" is one answer.
            last = boxes.pop()
            join = flatten(gap) if flatten(gap)[:1] not in ("", *"xyz") else ", " + flatten(gap)
            boxes.append(Commitment("box", f"{last.text} {join} {content}", last.start, end))
        else:
            boxes.append(Commitment("box", content, opening.start(), end))
    return [box._replace(text=box.text + _unit_after(text, box)) for box in boxes]


def _unit_after(text: str, box: Commitment) -> str:
    after = flatten(text[box.end : box.end + 40].partition("\n")[0])
    unit, end = read_unit(after)
    return " " + after[:end] if unit and box.text[-1].isdecimal() and after[:end] != "A" else ""


def _closing(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, start + 4000):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.end()
    return None
