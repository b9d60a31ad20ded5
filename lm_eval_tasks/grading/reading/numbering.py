"""Cut a text at the numbers of its parts, such as `(1)`, `(II)`, `第二问` and `(2)(i)`."""

import re
from functools import lru_cache

from lm_eval_tasks.grading.language import AND, THEREFORE, either
from lm_eval_tasks.grading.notation import trim
from mathflow_models.text import CIRCLED

#: A part's place among the parts, and then among its sub-parts: (2)(i) is `(2, 1)`.
PartNumber = tuple[int, ...]

_MOST_NUMBERS = 30
_MOST_PARTS = 9
_ROMAN = ["i", "ii", "iii", "iv", "v"]
_SERIES = ["123456789", "一二三四五六", _ROMAN, "abcde", CIRCLED]
_NUMBERS = {name: number for series in _SERIES for number, name in enumerate(series, 1)}
_MAIN = "([1-9一二三四五六]|I{1,3}|IV)"
_AFTER_SPACE = r"(?<=[^由据合同入用见和与及在 ] )(?<!from )(?<!by )(?<!in )(?<!of )"
_OPENS = rf"(?:^|(?<=[\n;,.。:?解】])|(?<=证明)|(?<=\(\d\))|{_AFTER_SPACE})"
# A gold runs its parts together, as in "(1)y=4x(2)5", where only a function's name says otherwise.
_IN_GOLD = r"(?<![fghFPE√'_^由])(?<!ln)"
# "(1)式" and "(1)+(2)" refer to an equation, as does a number that ends a line of mathematics.
_REFERS = r"(?! ?(?:[知得式中代和与及、+*/^=)]|可[知得]|的结[论果]|已(?![知证])|-? ?\(\d\)))"
# From the most to the least explicit.
_HEADINGS = [
    rf"(?:对于|解答?|【)?(?:第 ?\(?{_MAIN}\)? ?(?:小?[问题]|部分)】?"
    r"|【?(?:小问|问题|(?i:part|question))"
    rf" ?\(?{_MAIN}(?![A-Za-z\d.])\)?(?:(?:详解)?】)?){_REFERS}",
    rf"\( ?{_MAIN} ?\){_REFERS}",
    rf"(?:(?i:part) |第 ?)?\( ?(i{{1,3}}|iv|[a-e]) ?\)(?: ?小?问)?{_REFERS}",
    rf"([{CIRCLED}])(?![ {CIRCLED}]*(?:$|[-+,;、和或式得{CIRCLED}]|不?正确|错误))",
    r"(?<![^\n;])([1-9a-e])(?:[)、]|\.(?= ))",
]
# A look-ahead for speed. A new heading is never found unless its start is listed here too.
_FIRST_CHARACTER = rf" ?(?:[(【对解第小问PpQq{CIRCLED}]|[1-9a-e][)、.])"
_STYLES = [re.compile(rf"(?={_FIRST_CHARACTER}){_OPENS} ?{heading}[:.]?") for heading in _HEADINGS]
_GOLD_STYLES = [re.compile(rf"{_IN_GOLD}{heading}[:.]?") for heading in _HEADINGS]
_NAMES_ANSWERS = either(
    "答案|结论|结果|总结|汇总|综上(?:所述)?|答|更正|重新.{0,4}", "(?i:answers?|summary)"
)
_ASKS = re.compile("求|证明|判断|(?i:find|prove|show)")
_OUTLINE = re.compile(
    r"[^\n]{0,10}(?:思路|分析|(?i:plan|outline))[^\n]{0,4}\n+(?:[第(][^\n]{1,80}\n){2,}"
)
_FIRST_PART = re.compile(r"(?m)^\([1I]\)")
_SUMS_UP = re.compile(
    rf"{_NAMES_ANSWERS}(?:为|是|如下)?[】:,]?[^(第1]{{0,30}}?(?=\([1Ia一]\)|第|小问|问题|1\. )"
)


def part_name(number: PartNumber) -> str:
    """A part's number as it is shown, such as `(2)(i)`."""
    return f"({number[0]})" + "".join(f"({'i' * n})" for n in number[1:])


def sections(
    text: str, styles: list[re.Pattern[str]] = _STYLES, most: int = _MOST_PARTS
) -> dict[int, str]:
    """The text of each part, in the first style that numbers `most` parts, or else several."""
    found = ([x for x in style.finditer(text) if not _tags_an_equation(x)] for style in styles)
    enough = max(most, 2) if most < _MOST_PARTS else 2
    marks = max(found, key=lambda marks: min(len({_number(mark) for mark in marks}), enough))
    headings = _headings_among(marks, text, most)
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    pairs = zip(headings, ends, strict=False)
    return {_number(heading): text[heading.end() : end].strip() for heading, end in pairs}


def _headings_among(marks: list[re.Match[str]], text: str, most: int) -> list[re.Match[str]]:
    """The marks that open a part, and do not number a restated problem or the steps of a part."""
    numbers = [_number(mark) for mark in marks]
    kept: dict[int, re.Match[str]] = {}
    for position, (number, mark) in enumerate(zip(numbers, marks, strict=True)):
        # Numbers that start again follow the restated problem, or else are steps within a part.
        if number == 1 and 1 in kept and _only_asks(text[kept[1].end() : mark.start()]):
            kept = {}
        follows_a_step = kept and marks[position - 1] not in kept.values()
        counts_on = follows_a_step and numbers[position - 1] < number
        is_step = counts_on and (number > most or number in numbers[position + 1 :])
        if number not in kept and not is_step:
            kept[number] = mark
    return list(kept.values())


def _only_asks(text: str) -> bool:
    return not re.search(either(THEREFORE, "解得|boxed"), text) and bool(_ASKS.search(text))


def _number(mark: re.Match[str]) -> int:
    return _NUMBERS[mark[mark.lastindex or 1].lower()]


def _tags_an_equation(mark: re.Match[str]) -> bool:
    """Whether a number ends the line of an equation, as in `x + y = 3 (1)`."""
    line = mark.string[mark.string.rfind("\n", 0, mark.start() + 1) + 1 : mark.start()]
    return "=" in line and bool(re.match(r"\$*(?:\n|$)", mark.string[mark.end() : mark.end() + 4]))


def numbered_parts(text: str, *, is_inner: bool = False) -> dict[PartNumber, str]:
    """The parts of a text that is nothing but numbered answers, in rising order."""
    styles = _GOLD_STYLES[2:4] if is_inner else _GOLD_STYLES
    style = next((style for style in styles if style.match(text)), None)
    if not style or len(style.findall(text)) > _MOST_NUMBERS:
        return {}
    found = sections(text, [style])
    is_plainly_numbered = len(found) > 1 or re.match(r"\([\di]+\)", text)
    if not is_plainly_numbered or not all(map(trim, found.values())):
        return {}
    parts: dict[PartNumber, str] = {}
    for number, part in found.items():
        inner = {}
        if not is_inner:
            inner = numbered_parts(part.replace(f"({number})(", "("), is_inner=True)
        for path, piece in (inner or {(): part}).items():
            parts[(number, *path)] = re.sub(rf"{AND} *$", "", piece)
    return parts


def passages(text: str, number: PartNumber, most: int = _MOST_PARTS) -> list[str]:
    """The working on one part, and then what a summary says of it."""
    found = [half.get(number[0], "") for half in _working_and_summary(text, most)]
    for inner in number[1:]:
        found = [sections(_unrepeated(part, number), _STYLES[2:]).get(inner, "") for part in found]
    return [passage for passage in found if passage]


def _unrepeated(text: str, number: PartNumber) -> str:
    """Without the (2) of each (2)(i) and (2)(ii)."""
    return re.sub(rf"\({number[0]}\) ?(?=\()", "", text)


def _after_outline(text: str) -> str:
    """Without an opening plan that has a line for each part."""
    outline = _OUTLINE.match(text)
    return text[outline.end() :] if outline and 1 in sections(text[outline.end() :]) else text


@lru_cache(maxsize=8)
def _working_and_summary(text: str, most: int) -> list[dict[int, str]]:
    """The sections of a text, and then those of its closing summary, if it has one."""
    text = _after_outline(text)
    for heading in reversed(list(_SUMS_UP.finditer(text))[-_MOST_NUMBERS:]):
        halves = [sections(x, most=most) for x in (text[: heading.start()], text[heading.end() :])]
        if halves[0] and 1 in halves[1]:
            return halves
    # A summary may have no heading, and only count through the same parts again.
    for start in reversed(list(_FIRST_PART.finditer(text))[-2:]):
        halves = [sections(x, most=most) for x in (text[: start.start()], text[start.start() :])]
        if len(halves[0]) > 1 and halves[0].keys() == halves[1].keys():
            return halves
    return [sections(text, most=most)]
