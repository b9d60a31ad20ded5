"""Find the segment or angle that a value belongs to, where the two do not stand side by side.

"AJ is a diameter with length 15" becomes "AJ is a diameter; AJ = 15". These are rules of
`wording`, which run once angles, arcs and triangles have their signs.
"""

import re
from collections.abc import Callable

from lm_eval_tasks.facts import names

Replacement = str | Callable[[re.Match[str]], str]
Rule = tuple[str, Replacement]

# Only these words may stand between a name and its value. Any other could be a new subject, as
# in "AB is a chord of an arc measuring 80°".
_STRAIGHT = (
    "line segment|segment|line|side|edge|leg|base|hypotenuse|diagonal|chord|radius|diameter"
    "|tangent|secant|altitude|height|median|midsegment|apothem|bisector|perpendicular"
)
_QUALITY = (
    r"(?:\b(?:(?:long|short)e(?:r|st)|other|common|vertical|horizontal|dashed|dotted|slant|top"
    r"|bottom|left|right|upper|lower|acute|obtuse|central|inscribed|exterior|interior|vertex|base"
    r"|minor|major|angle|perpendicular|tangent)[ ]){0,2}"
)
_OWNER = (
    r"\b(?:of|in|to) (?:the|this|an?)? "
    r"(?:{CIRCLE} {POINT}?|{FIGURE}(?:{POLYGON}|{SHAPE}|triangle|quadrilateral|figure))"
)
_TARGET = r"\b(?:to|on|onto) (?:the )?(?:side|base|chord|hypotenuse)? {SEGMENT}"
_PLACE = (
    r"(?:the )?(?:(?:cent(?:er|re)|mid-?point|vertex|vertices|foot) )?(?:points? )?({POINT})"
    r"(?: of (?:the )?circle)?"
)
_PART = r"({SEGMENT}|{ANGLE}|arc\({NAME}\))"
_SIZE = r"(?:an? )?(?:length|measure|value)(?: of)?"
_LABELLED = r"(?:labell?ed|marked)(?: as| with)?"
_HAS = rf"(?:has {_SIZE}|measures|equals|is(?: {_LABELLED}| equal to)?)"
_AND_IT = rf"(?:and (?:it )?{_HAS}|(?:and its|whose) (?:length|measure) is)"
_BEFORE_VALUE = rf"(?= (?:{_HAS}|[=:]) {{VALUE}})"

_NUMBERED = r"∠\d{1,2}(?![\d°]|\.\d)"
_LETTERED = rf"∠(?:{names.POINT}){{1,3}}{names.END}"
_TWO_NAMES = rf"(?={_NUMBERED}[^∠]{{1,30}}{_LETTERED}|{_LETTERED}[^∠]{{1,30}}{_NUMBERED})"
_ASIDE = re.compile(
    rf"{_TWO_NAMES}({names.ANGLE})(?: ?\((?:or |i\.e\.,? |即)?|, (?:which is|that is,?|or) )"
    rf"({names.ANGLE})(?:\)|,|(?=[.;]|$))"
)


def _without_asides(line: re.Match[str]) -> str:
    """Move the naming in "∠1 (∠ABE) + ∠2 = 90°" to the end, so that the statement is whole."""
    namings = "".join(f"; {one} = {other}" for one, other in _ASIDE.findall(line[0]))
    return _ASIDE.sub(lambda match: max(match.groups()) + " ", line[0]) + namings


def _from_ends(match: re.Match[str]) -> str:
    """Name a segment or an arc that is given as "from A to B"."""
    kind = (match[1] or "").lower()
    name = match[2] + match[3]
    if kind.endswith("arc"):
        return f"{'arclength' if kind.startswith('length') else 'arc'}({name})"
    return f"{kind} {name}" if kind in ("diameter", "tangent") else name


def _restated(match: re.Match[str]) -> str:
    """End a statement about a segment or an angle, and start one of its value."""
    measure = match[1].replace("arc", "arclength") if re.search("length|长", match[0]) else match[1]
    return f"{match[1]} {match[2]}; {measure} = "


_NAMINGS: list[Rule] = [
    (r"(?m)^(?=.*∠\d).*", _without_asides),
    (
        _TWO_NAMES + r"({ANGLE}) (?:is(?: (?:also )?(?:labell?ed|marked|called|named|denoted)"
        r"(?: as| by)?)?|refers to|denotes|stands for|:|即|就?是|表示|[记标][为作]|为) "
        r"({ANGLE})(?! [的′':]| = [^,;\n=]{1,12}:)",
        r"\1 = \2",
    ),
    # A single digit without a degree sign numbers an angle.
    (
        rf"({_LETTERED}) (?:is (?:{_LABELLED}|numbered)(?: the number)?|标注?[为有]) "
        r"([1-9])(?= (?:[,;)\n]|\.(?!\d)|and\b|$))",
        r"\1 = ∠\2",
    ),
]

REFERENCES: list[Rule] = [
    *_NAMINGS,
    (
        rf"(?:\b(<distance|length|(?:length of the )?(?:minor |major )?arc|{_STRAIGHT}>) "
        r"(?:drawn |running )?"
        rf"(?:from|between|joining|connecting)|\bFrom) {_PLACE} (?:to|and|with) {_PLACE}",
        _from_ends,
    ),
    # "The distance from O to AB is 3" gives no length of AB.
    (
        r"\b<distance|altitude|height|median|perpendicular(?! to)> ({SEGMENT})? (?:drawn )?"
        r"(?:from (?:the )?(?:cent(?:er|re)|point|vertex)? {POINT}? )?" + _TARGET + _BEFORE_VALUE,
        lambda match: f"{match[1] or '¦'} ",
    ),
    (
        rf"\b<angle|{_STRAIGHT}> (?:drawn )?(?:from|opposite(?: to)?) (?:the )?"
        r"(?:point|vertex|side)? ∠?{NAME}" + _BEFORE_VALUE,
        "¦",
    ),
    (rf"{_PART} {_OWNER}{_BEFORE_VALUE}", r"\1 "),
    (r"\b<height> (?={SEGMENT})", ""),
    (
        rf"{_PART} (is (?:the|an?)[ ]{_QUALITY}(?:{_STRAIGHT}|angle|arc)(?: {_OWNER})?),? "
        rf"(?:{_AND_IT}|(?:which|that) {_HAS}|(?:with|of|having) {_SIZE}|measuring|{_LABELLED}"
        r"|of(?= [\d(])(?! \d{1,9}[ ][a-z]{2,12}s\b)) {VALUE}",
        _restated,
    ),
    (
        rf"({{SEGMENT}}) (is (?:the|an?) (?:altitude|height|median) (?:from {{POINT}} )?{_TARGET}"
        rf"|is tangent {_OWNER}(?: at (?:point )?{{POINT}})?),? "
        rf"(?:{_AND_IT}|with {_SIZE}) {{VALUE}}",
        _restated,
    ),
    (
        r"({SEGMENT}) (is (?:parallel|perpendicular) to {SEGMENT}|[∥⊥] {SEGMENT}|bisects {ANGLE})"
        rf",? {_AND_IT} {{VALUE}}",
        _restated,
    ),
    (rf"(mid-?point of (?:side|segment)? ({{SEGMENT}})), which {_HAS} {{VALUE}}", r"\1; \2 = "),
    (
        _PART + r" ([是为][^,;.\n=是为]{0,12}(?:[直半]径|弦|[切割中分角]线|线段|高|[斜底角]边"
        r"|圆[周心]角|[锐钝外]角|[优劣]弧)), "
        r"[且其]?(?:它的)?(?:长度?|度数|大小)(?:[是为]|等于)? {VALUE}",
        _restated,
    ),
    (r"({SEGMENT}) [是为](?:一条)?长度?[是为](?=[^,;\n的]{1,12}的(?:弦|线段|[直半]径))", r"\1 = "),
    (r"({SEGMENT}) 的?长度? {VALUE}", r"\1 = "),
    # The value comes first.
    (
        r"((?<![∠\d])\d{1,9}°?|(?<![A-Za-z])[a-z]°?|\)°?) (?:is the (?:length|measure) of"
        r"|is (?:written|marked|labell?ed|shown) (?:on|along|beside|next to)) (?:the )?"
        rf"(?:{_STRAIGHT})? {_PART}",
        r"\1 = \2;",
    ),
    (
        rf"\b<an?>[ ]({{NUMBER}})(?: long)? (?:(?:{_STRAIGHT}) (?={{SEGMENT}})|(?<=°[ ])(?=∠|arc))"
        + _PART,
        r"; \2 = \1; \2",
    ),
    (
        rf"\b<angle|arc|{_STRAIGHT}> (?:{_LABELLED}|measuring|(?:of|with) {_SIZE}) "
        r"({NUMBER}|[a-z]°?) is " + _PART + r"(?= (?:[,;.\n]|and\b|$))",
        r"; \2 = \1",
    ),
]
