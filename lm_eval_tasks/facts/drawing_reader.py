"""Read what a text says is drawn: which points are joined, on one line, or on a circle.

A value says nothing of that, so `AB = 5` joins no points, and a misread value costs only once.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from lm_eval_tasks.facts import names
from lm_eval_tasks.facts.drawing import Drawing
from lm_eval_tasks.facts.notation import plain
from lm_eval_tasks.facts.patterns import SHAPES, compiled, items, listed
from lm_eval_tasks.facts.reader import read_facts

_CLAUSE_END = re.compile(r"[;\n]|\.(?!\d)|\bbut\b|但|,(?! ?(?:[A-Z△点]|and\b))")
_DENIED = re.compile(
    r"\b(?:[Nn]ot?|[Nn]either|cannot|[Ww]hether|[Ii]f|[Pp]rove|may|might)\b|n['′]t\b"
    r"|[不未]|没有|是否|无法|求证|可能"
)

_POINTS = "(" + listed("{POINT}", 1, 26) + ")"
_STROKE = rf"{names.START}(?:{names.POINT}){{2,12}}{names.END}"
_STROKES = "(" + listed(_STROKE, 1, 400) + ")"
_SEGMENTS = "(" + listed("{SEGMENT}", 1, 400) + ")"
_POLYGONS = "(" + listed("{POLYGON}", 1, 60) + ")"
_STRAIGHT = (
    r"(?:\b<(?:segment|side|line|ray|chord|edge|diagonal|leg|base|diameter|altitude|median|tangent"
    r"|secant)s?|hypotenuse|radius|radii>\b|线段|[直射切割中]线|对角线|[直半]径|(?<![等四五六多])边|弦)"
)
_CLOSED = (
    rf"(?:\b<(?:triangle|quadrilateral|polygon|pentagon|hexagon|trapezium|{'|'.join(SHAPES)})"
    r"(?:e?s)?>\b|△|▱|三角形|[四五六多]边形|[矩菱梯筝]形|[长正]方形)"
)
_LIES = r"(?:(?:\b<all|both> )?\b<lies?|is|are>(?: <all|both|located>)? on|[三四五]?点?[都均]?在)"
_CIRCLE = r"(?:\b<(?:the )?circle>|⊙|圆)"
_MEET = r"(?:\b<intersects?|meets?|cross(?:es)?>(?: each other)?|相?交)"


def _strokes(match: re.Match[str]) -> list[str]:
    return items(match[1])


def _sides(polygon: str) -> list[str]:
    corners = names.points(polygon)
    return [corners[index - 1] + corner for index, corner in enumerate(corners)]


def _polygons(match: re.Match[str]) -> list[str]:
    return [side for polygon in items(match[1]) for side in _sides(polygon)]


def _in_order(match: re.Match[str]) -> list[str]:
    return ["".join(match.groups())]


def _crossing(match: re.Match[str]) -> list[str]:
    """Two segments that pass through a point, or end there."""
    *segments, point = match.groups()
    ends = map(names.points, segments)
    return [a + b if point in (a, b) else a + point + b for a, b in ends]


_LINES: list[tuple[str, Callable[[re.Match[str]], list[str]]]] = [
    (
        _STRAIGHT
        + r" (?:\b(?:that )?are )?(?:drawn|shown)? (?:are|include|[有是为])? :? "
        + _STROKES,
        _strokes,
    ),
    (r"(?:\b<draw|join|connect>|连[接结]) " + _SEGMENTS, _strokes),
    (_SEGMENTS + r" {IS} (?:drawn|joined|connected|(?:an?|the|一条)? " + _STRAIGHT + ")", _strokes),
    (_CLOSED + " :? " + _POLYGONS, _polygons),
    (_POLYGONS + r" (?:{IS}|forms?) (?:an? |一个)?(?:[a-z]{4,12}[ ])?" + _CLOSED, _polygons),
    (r"({POINT}) is (?:joined|connected) (?:to|with) ({POINT})", _in_order),
    (r"({POINT}) {AND} ({POINT}) (?:are (?:joined|connected)|相连)", _in_order),
    (
        rf"(?:\b<(?:join|connect)(?:s|ing)?>|连[接结]|{_STRAIGHT} (?:is )?(?:drawn )?"
        r"(?:from|between)) ({POINT}) (?:to|with|and|[和与]) ({POINT})",
        _in_order,
    ),
    (
        rf"{_POINTS} (?:{_LIES} (?:(?:one|a|the same|the)? (?:straight )?line\b(?! {{NAME}})"
        r"|同?一条?直线|直线 [a-z])|are collinear|[三四五]?点?共线)",
        _in_order,
    ),
    (r"({SEGMENT}) {AND} ({SEGMENT}) " + _MEET + " (?:at|于) ({POINT})", _crossing),
    (rf"({{SEGMENT}}) (?:{_MEET}|⊥) {_STRAIGHT}? ({{SEGMENT}}) (?:at|于) ({{POINT}})", _crossing),
    (r"({SEGMENT}) is (?:extended|produced) to ({POINT})", _in_order),
    (rf"(?:\b<extend>|延长) {_STRAIGHT}? ({{SEGMENT}}) (?:to|[至到]) ({{POINT}})", _in_order),
    (
        rf"({{POINT}}) {_LIES} (?:the extension of {_STRAIGHT}? ({{SEGMENT}})"
        rf"|{_STRAIGHT}? ({{SEGMENT}}) (?:的延长线|produced|extended))",
        lambda match: [(match[2] or match[3]) + match[1]],
    ),
]
# Where no centre is named, the one circle of the text is meant, unless the group `none` matches.
_ON = rf"(?P<points>{_POINTS})"
_NAMED = _CIRCLE + "(?> (?P<centre>{POINT})?)"
_CIRCLES = [
    rf"{_ON} (?:{_LIES}|∈) (?:the circumference of )?{_NAMED}(?! [内外])",
    rf"{_ON} (?:{_LIES} (?:(?:one|a|the same) circle|同一个?圆)"
    r"|are concyclic|四?点?共圆)(?P<none>)",
    rf"{_NAMED} (?:passes through|经?过) {_ON}",
    rf"(?P<points>{{POLYGON}}) (?:is inscribed in (?:a )?|内接于){_NAMED}",
    rf"(?:\b<(?:chord|diameter)s?>|弦|直径) (?P<points>{_SEGMENTS})",
    rf"(?P<points>{_SEGMENTS}) {{IS}} (?:an?|the|{_NAMED} 的)? (?:chord|diameter|弦|直径)",
]
_REWORDINGS = [
    (r"(?:\b<points?|vertex|vertices>|点) (?={POINT})", " "),
    (
        r"(?:\ba )?\b<circle>,? (?:with|whose)? (?:the )?cent(?:er|re)e?d? (?:at|is)? (?={POINT})",
        " circle ",
    ),
]


@cache
def _pattern(pattern: str) -> re.Pattern[str]:
    return compiled(pattern)


def read_drawing(text: str) -> Drawing:
    """The strokes and circles that English or Chinese prose states. Denials and doubts do not."""
    clauses = dict.fromkeys(_CLAUSE_END.split(plain(text)))
    said = "\n".join(clause for clause in clauses if not _DENIED.search(clause))
    for pattern, wording in _REWORDINGS:
        said = re.sub(" {2,}", " ", _pattern(pattern).sub(wording, said))
    facts = read_facts(said)
    lines = [
        *(line for rule, read in _LINES for m in _pattern(rule).finditer(said) for line in read(m)),
        *(fact for fact in facts if fact.startswith("collinear(")),
    ]
    centres = {names.points(fact)[0] for fact in facts if fact.startswith("centre(")}
    centres.update(_pattern(_CIRCLE + " ({POINT})").findall(said))
    only = centres.pop() if len(centres) == 1 else ""
    strokes = {"".join(names.points(line)) for line in lines}
    return Drawing(tuple(sorted(strokes)), frozenset(_on_circles(said, only)))


def _on_circles(said: str, only_centre: str) -> Iterator[tuple[str, str]]:
    for pattern in _CIRCLES:
        for match in _pattern(pattern).finditer(said):
            groups = match.groupdict()
            centre = "" if "none" in groups else groups.get("centre") or only_centre
            yield from ((centre, point) for point in names.points(match["points"]))


def named_in(question: str) -> Drawing:
    """All that a question gives away: what it says is drawn, and the sides of what it names."""
    stated = read_drawing(question)
    sides = []
    for sign, name in _pattern(rf"(∠|⌒|弧|\barc|\bangle)? ({_STROKE})").findall(plain(question)):
        if not sign:
            sides += _sides(name)
        elif sign in ("∠", "angle"):
            sides += _sides(name)[1:]
    return Drawing((*stated.lines, *sides), stated.on_circles)
