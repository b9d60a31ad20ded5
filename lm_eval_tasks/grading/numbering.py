"""Cut a text at the numbers of its parts, such as `(1)`, `(II)`, `第二问` and `(2)(i)`."""

import re

from lm_eval_tasks.grading.language import either
from mathflow_models.spellings import CIRCLED

_SERIES = [
    "123456789",
    "一二三四五六",
    ["I", "II", "III", "IV", "V"],
    ["i", "ii", "iii", "iv", "v"],
    "abcde",
    CIRCLED,
]
_NUMBERS = {name: number for series in _SERIES for number, name in enumerate(series, 1)}
_MAIN = "([1-9一二三四五六]|I{1,3}|IV)"
_OPENS = r"(?:^|(?<=[=+-][\dx])|(?<=\dx)|(?<=[\n;,.。:])"
_OPENS += r"|(?<=[^由据合同入用见和与及在 ] )(?<!from )(?<!by )(?<!in )(?<!of ))"
# "(1)式" and "(1)+(2)" refer to an equation, as does a number that ends a line of mathematics.
_REFERS = r"(?! ?(?:[知得式中可代和与及、+*/^=)]|的结[论果]|-? ?\(\d\)))"
_HEADING = either(
    rf"\( ?{_MAIN} ?\)",
    rf"(?:对于)?第 ?\(?{_MAIN}\)? ?(?:小?[问题]|部分)",
    rf"【?(?:小问|问题|(?i:part|question)) ?\(?{_MAIN}(?![\w.])\)?",
    r"【小问([1-9])详解】",
)
_STYLES = [
    re.compile(rf"{_OPENS} ?{style}[:.]?")
    for style in (
        _HEADING + _REFERS,
        r"(?:(?i:part) )?\( ?(i{1,3}|iv|[a-e]) ?\)" + _REFERS,
        rf"([{CIRCLED}])(?![ {CIRCLED}]*(?:$|[-+,;、和式得{CIRCLED}]|正确|错误))",
        r"(?<![^\n;])([1-9a-e])(?:\)|\.(?= ))",
    )
]


def sections(text: str, depth: int = 0) -> list[tuple[int, str]]:
    """Each part's number and text, in order of appearance; at depth 1, the parts within a part."""
    for style in _STYLES[depth : len(_STYLES) - depth]:
        marks = [mark for mark in style.finditer(text) if not _tags_an_equation(mark)]
        if marks:
            ends = [mark.start() for mark in marks[1:]] + [len(text)]
            return [
                (_NUMBERS[mark[mark.lastindex or 1]], text[mark.end() : end].strip())
                for mark, end in zip(marks, ends, strict=True)
            ]
    return []


def _tags_an_equation(mark: re.Match[str]) -> bool:
    """As in `x + y = 3 (1)`, where nothing follows on the line."""
    line = mark.string[mark.string.rfind("\n", 0, mark.start() + 1) + 1 : mark.start()]
    return "=" in line and mark.string[mark.end() : mark.end() + 1] in ("", "\n", "$")


def starts_numbered(text: str) -> bool:
    return any(style.match(text) for style in _STYLES)


def passages(text: str, number: tuple[int, ...]) -> list[str]:
    """Every passage on one part, as a solution may work through a part and then sum it up."""
    for depth, wanted in enumerate(number):
        found = [passage for n, passage in sections(text, depth) if n == wanted and passage]
        text = "\n".join(found)
    return found
