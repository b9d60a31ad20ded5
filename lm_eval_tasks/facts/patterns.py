"""The notation in which the rules for English and Chinese are written.

In a pattern a space stands for an optional space, `<word|word>` for words that may be capitalised
(but LEG and ARC are triangles), and `{NAME}` for a fragment.
"""

import re

from lm_eval_tasks.facts import names
from lm_eval_tasks.facts.expressions import QUANTITY

SHAPES = {
    "parallelogram": "平行四边形|▱",
    "rectangle": "矩形|长方形",
    "rhombus": "菱形",
    "square": "正方形",
    "trapezoid": "trapezium|梯形",
    "kite": "筝形",
    "equilateral": "等边|正(?=△|三角形)",
    "isosceles": "等腰",
}
_SHAPE = "|".join(f"{name}|{others}" for name, others in SHAPES.items())
_KIND = "the|shaded|quadrilateral|polygon|right|四边形|△"
_NUMBER = r"-?(?:\d{1,9}(?:\.\d{1,9})?|√\d{1,6})(?:[√/]\d{1,6})?°?"
_FRAGMENTS = {
    "POINT": rf"{names.START}{names.POINT}{names.END}",
    "SEGMENT": names.START + names.SEGMENT,
    "POLYGON": names.START + names.POLYGON,
    "NAME": rf"{names.START}(?:{names.POINT}){{1,8}}{names.END}",
    "LINE": names.START + names.LINE,
    "ANGLE": names.ANGLE,
    "QUANTITY": QUANTITY,
    "THING": rf"(?>{QUANTITY}|△{names.POLYGON}|{names.START}{names.LINE})",
    "TERM": rf"(?:{QUANTITY}|{_NUMBER})",
    "NUMBER": _NUMBER,
    "FIGURE": rf"(?:(?![A-Z]{{2}})(?i:{_KIND}|{_SHAPE}) ?){{0,3}}",
    "SHAPE": f"(?i:{_SHAPE})",
    # What can start a value. The article "a" cannot.
    "VALUE": r"(?=[-+(]{0,3}(?:[\d√π]|[b-zα-ω](?![A-Za-z'])|a(?! ?[A-Za-z\d])))",
    "IS": r"(?:\b(?:is|are)\b(?: (?:also|therefore|thus|both|all|each))?|[都均]?[是为])",
    "AND": r"(?:, ?and\b|,|\band\b|[和与及])",
    "CIRCLE": r"(?:(?:the )?circle|⊙|圆)",
}


def listed(item: str, least: int = 2, most: int = 8) -> str:
    """The pattern of several items, joined by commas or "and"."""
    return rf"{item}(?: {{AND}} {item}){{{least - 1},{most - 1}}}"


def items(text: str) -> list[str]:
    """The items of a list that `listed` matches."""
    return re.split(r" ?(?:, ?and\b|,|\band\b|[和与及]) ?", text.strip())


def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern that is written in this module's notation."""
    # ␣ stands in for the spaces that must stay, while all others become optional.
    pattern = re.sub(
        r"(?<!\(\?)(?<!\(\?P)(?<!\[)<([^<>]+)>",
        lambda m: f"(?:(?![A-Z]{{2}})(?i:{m[1].replace(' ', '␣')}))",
        pattern,
    )
    pattern = pattern.replace("[ ]", "␣").replace(" -]", "␣-]")
    pattern = pattern.replace(" ", " ?").replace("␣", " ")
    pattern = re.sub(r"\{([A-Z]+)\}", lambda match: f"(?:{_FRAGMENTS[match[1]]})", pattern)
    # ASCII word boundaries, since Chinese text puts no space around a Latin word.
    return re.compile(pattern, re.ASCII)
