"""Plots drawn from the formulas in a question, for items that come without a visualization.

A wrong picture is worse than none, so a formula is drawn only if the plot tool accepts all of it.
One with an unknown parameter is left out.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, Literal, get_args

import numpy as np

from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.plotting.curves import Path, Trace
from mathflow_models.plotting.features import find_features
from mathflow_models.plotting.functions import FUNCTION_NAMES
from mathflow_models.plotting.limits import MAX_EXPRESSIONS
from mathflow_models.plotting.request import CATEGORIES, Window
from mathflow_models.plotting.rows import Row, read_rows
from mathflow_models.plotting.spelling import inline_cases, plain_symbols
from mathflow_models.text.spellings import restore_commands
from mathflow_models.tool_loop.screenshots import take_screenshot

Level = Literal["curves", "marked", "labelled"]

_MAX_CANDIDATES = 16
_MAX_LANDMARKS = 11
_ASPECT = 1.26
_SEARCH = Window(-30, 30, -30, 30)

_OPERATORS = frozenset("+-=^*/<>")
_SPOKEN_OPERATORS = frozenset({"plus", "minus", "times", "divided", "squared", "cubed"})
_ALSO_ENGLISH = frozenset(
    {"a", "A", "I", "floor", "sign", "round", "min", "max", "and", "or", "is", "are", "for", "if"}
    | {"If", "at", "to", "of", "on", "in", "by", "has", "Let", "let", "the", "The", "For"}
)
_DELIMITED = re.compile(r"\$\$(.+?)\$\$|\$(.+?)\$|\\\((.+?)\\\)|(?<!\\)\\\[(.+?)\\\]", re.DOTALL)
_FUNCTIONS = "|".join(sorted({*FUNCTION_NAMES, "sqrt", "pi", "lim"} - {"total", "mean", "length"}))
_MATHS_WORD = re.compile(
    rf"[a-z]?(?:(?:{_FUNCTIONS})[xy]?)+|[abckm]?(?:xy?|yx)e?|[fgh]o[fgh]|d[xt]"
)
_COMPARISON = re.compile(r"<=|>=|[<>=]|\\(?:[lg]eq?(?:slant)?|neq?|[lg]t)(?![a-z])")
_LIMIT = re.compile(r"\\?lim\s*(?:\\limits)?_\s*\{(?:[^{}]|\{[^{}]*\})*\}")
_INTRODUCES_DOMAIN = re.compile(
    r"[\s,(]*(?:for|where|with|when|برای|با شرط|به ?ازای|با دامنه\S*)?\s*"
)
_INTRODUCES_INTERVAL = re.compile(r"(?:interval|\bon|\bin|بازه\S*(?: ی)?|فاصله\S*)\s*$")
_INTRODUCES_LINE = re.compile(r"(?:lines?|خط|خطوط)\s*$")
_INTERVAL = re.compile(r"(?:x\s*(?:\\in|∈)\s*)?[\[(]([^,]+),([^,]+)[\])]")


def plot_arguments(question: str, level: Level) -> dict[str, Any] | None:
    """Arguments with which the plot tool draws the question's formulas, or None if it has none."""
    if level not in get_args(Level):
        raise UserError(f"The level must be one of {', '.join(get_args(Level))}, not {level!r}.")
    pieces = list(_pieces(question))
    with np.errstate(all="ignore"):
        expressions = _drawable(_candidates(pieces))
        window = _choose_window(expressions, _stated_interval(pieces)) if expressions else None
    if window is None:
        return None
    return {
        "expressions": [{"latex": latex} for latex in expressions],
        "bounds": {key: getattr(window, key) for key in ("left", "right", "bottom", "top")},
        **{f"label_{category}": level != "curves" for category in CATEGORIES},
        "hide_coordinates": level == "marked",
    }


def draw_question(question: str, level: Level) -> Image | None:
    """A picture of the question's curves: alone, with points marked, or with points labelled."""
    arguments = plot_arguments(question, level)
    if arguments is None:
        return None
    shot = take_screenshot(arguments)
    return Image(shot.image) if shot.image and shot.graphed else None


def _pieces(question: str) -> Iterator[tuple[str, str]]:
    """Each piece of maths, with the prose just before it."""
    text = inline_cases(restore_commands(question))
    prose, position = "", 0
    runs: list[tuple[bool, str]] = []
    for match in _DELIMITED.finditer(text):
        runs += _split_prose(text[position : match.start()])
        maths = plain_symbols(next(filter(None, match.groups())))
        for index, part in enumerate(re.split(r"\\text\s*\{([^{}]*)\}|\\q?quad", maths)):
            runs.append((index % 2 == 0, part or ""))
        position = match.end()
    for is_maths, run in [*runs, *_split_prose(text[position:])]:
        if not is_maths:
            prose += run
            continue
        for part in _split_commas(re.sub(r"\\[,;:! ]|\\displaystyle|~", " ", run)):
            if part := _trim(part):
                yield prose, part
                prose = ""


def _split_prose(text: str) -> list[tuple[bool, str]]:
    """Undelimited text as runs of maths (True) and of prose."""
    text = plain_symbols(text)
    runs: list[tuple[bool, str]] = []
    depth = 0
    for match in re.finditer(r"\\?[A-Za-z]+|\.(?!\d)|.", text, re.DOTALL):
        token = match[0]
        depth = max(0, depth + (token == "{") - (token == "}"))
        continues = bool(runs) and runs[-1][0]
        if depth:
            is_maths = True
        elif token.isalpha():
            before = runs[-1][1] if continues else ""
            is_maths = token.isascii() and _is_maths_word(token, before, text[match.end() :])
        elif token.isspace():
            is_maths = token != "\n" and continues
        else:
            is_maths = token not in '.?؟؛:«»"“”'
        if runs and runs[-1][0] == is_maths:
            runs[-1] = (is_maths, runs[-1][1] + token)
        else:
            runs.append((is_maths, token))
    return runs


def _is_maths_word(word: str, maths_before: str, rest: str) -> bool:
    """In doubt a word joins the formula, which is then rejected whole instead of cut short."""
    before, after = maths_before.rstrip()[-1:], rest.lstrip()[:1]
    if before in _OPERATORS or maths_before[-1:].isdigit() or word in _SPOKEN_OPERATORS:
        return True
    if word in _ALSO_ENGLISH:
        return rest.startswith("(") or (len(word) == 1 and not after.isalpha())
    is_product = len(word) <= 3 and after in _OPERATORS
    return len(word) == 1 or is_product or bool(_MATHS_WORD.fullmatch(word))


def _split_commas(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character in ",;" and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts


def _trim(text: str) -> str:
    """Drops punctuation, and a bracket that belongs to the sentence."""
    text = text.strip(" \n\t.:?")
    unclosed = sum(map(text.count, "([")) - sum(map(text.count, ")]"))
    if unclosed > 0:
        return text.removeprefix("(").removesuffix("(").strip()
    return text.removesuffix(")").strip() if unclosed < 0 else text


def _respell(text: str) -> str:
    """From the notation of exam papers, in which [x] is the floor, to the tool's."""
    text = re.sub(r"\\left(?=[\[(])|\\right(?=[\])])", "", _LIMIT.sub("", text))
    for _ in range(3):
        text = re.sub(r"(?<!\\sqrt)\[([^\[\],]*x[^\[\],]*)\]", r"\\lfloor \1\\rfloor ", text)
    composition = r"\(?\s*\b([fgh])\s*(?:\\circ|o)\s*([fgh])\b\s*\)?(?:\(x\))?"
    text = re.sub(composition, r"\1(\2(x))", text)
    return re.sub(r"^y\s*=\s*(?=[a-z]\(x\)\s*=)", "", text.strip())


def _candidates(pieces: Sequence[tuple[str, str]]) -> list[list[str]]:
    """Groups of expressions that the question may mean. A group is drawn whole or not at all."""
    stated: list[list[str]] = []
    mentioned: list[list[str]] = []
    defined: set[str] = set()
    follows_function = False
    for prose, piece in pieces:
        text = _respell(piece)
        symbols, sides = _sides(text)
        is_equation = symbols == ["="]
        is_function = is_equation and (
            sides[0] == "y"
            or (_is_call(sides[0]) and sides[0] not in defined and _mentions(sides[1], "x"))
        )
        inverse = re.search(r"\b([fgh])\s*\^\s*\{?\(?-1", text)
        if inverse:
            stated.append([f"x={inverse[1]}(y)"])
        elif is_function:
            stated.append(["=".join(sides)])
            defined.add(sides[0])
        elif not symbols:
            if derivative := re.match(r"[fgh]'+(?=\(|$)", text):
                stated.append([f"y={derivative[0]}(x)"])
            elif _mentions(text, "x") and text != "x" and not _is_call(text):
                (stated if re.search(r"\b[fgh]\(", text) else mentioned).append([f"y={text}"])
        elif _mentions(text, "y") or not _mentions(text, "x"):
            stated.append([text])
        elif [side for side in sides if _mentions(side, "x")] != ["x"]:
            # Drawing an equation in x as its solutions would be the answer, not a picture.
            stated.append([f"y={side}" for side in sides if side != "0" and side not in defined])
        elif is_equation and _INTRODUCES_LINE.search(prose):
            stated.append([text])
        elif not is_equation and follows_function and _INTRODUCES_DOMAIN.fullmatch(prose):
            stated[-1][0] += rf"\{{{text}\}}"
        follows_function = is_function and not inverse
    has_curve = any(_mentions(text, "x") for group in stated for text in group)
    return (stated if has_curve else stated + mentioned)[:_MAX_CANDIDATES]


def _sides(text: str) -> tuple[list[str], list[str]]:
    """The comparison signs of a statement, and what stands between them."""
    signs = list(_COMPARISON.finditer(_without_blocks(text)))
    cuts = [0, *(end for sign in signs for end in sign.span()), len(text)]
    sides = [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
    return [sign[0] for sign in signs], sides


def _is_call(text: str) -> bool:
    return bool(re.fullmatch(r"[a-zA-Z](_\{?\w\}?)?\(x\)", text))


def _without_blocks(text: str) -> str:
    """The text with everything in braces blanked, so that a condition is not taken for a side."""
    depths = accumulate((c == "{") - (c == "}") for c in text)
    return "".join(" " if depth > 0 else c for c, depth in zip(text, depths, strict=True))


def _mentions(text: str, name: str) -> bool:
    return name in re.sub(r"\\[A-Za-z]+|exp|max", "", text)


def _drawable(groups: Sequence[Sequence[str]]) -> list[str]:
    """The valid graphs, and the parameters that they use. Lines of constants are not enough."""
    rows = read_rows(list(dict.fromkeys(text for group in groups for text in group)), _SEARCH)
    rejected = {row.latex for row in rows if row.error}
    whole = {text for group in groups if rejected.isdisjoint(group) for text in group}
    rows = [row for row in rows if row.latex in whole][:MAX_EXPRESSIONS]
    graphs = [row for row in rows if row.shapes.is_graph and not row.shapes.dots]
    if not any(map(_is_curve, graphs)):
        return []
    used = {str(token) for row in rows for token in row.tokens[1:]}
    return [row.latex for row in rows if row in graphs or row.defines in used]


def _is_curve(row: Row) -> bool:
    return any(token in ("x", "y", "theta") for token in row.tokens[4 if row.parameters else 1 :])


def _stated_interval(pieces: Sequence[tuple[str, str]]) -> tuple[float, float] | None:
    for prose, piece in pieces:
        text = re.sub(r"\\left|\\right", "", piece)
        match = _INTERVAL.fullmatch(text)
        ends = (
            match.groups()
            if match and (text[0] == "x" or _INTRODUCES_INTERVAL.search(prose))
            else ()
        )
        if not ends and len(sides := _COMPARISON.split(text)) == 3 and sides[1].strip() == "x":
            ends = (sides[0], sides[2])
        values = [value for row in read_rows(ends, _SEARCH) for value, _ in row.shapes.numbers]
        if len(values) == 2 and values[1] - values[0] > 1e-3 and max(map(abs, values)) < 1e6:
            return values[0], values[1]
    return None


def _traces(expressions: Sequence[str], window: Window) -> list[Trace]:
    traces = [trace for row in read_rows(expressions, window) for trace in row.shapes.traces]
    # The edge of a strict inequality shapes the picture as much as any curve.
    return [Trace(t.curve, t.points, t.parameters) for t in traces if t.is_visible(window)]


def _is_function_graph(trace: Trace) -> bool:
    return isinstance(trace.curve, Path) and trace.curve.parameter == "x"


def _survey(
    expressions: Sequence[str], left: float, right: float
) -> tuple[list[Trace], list[tuple[float, float]], bool]:
    """The curves in a range of x, the points worth framing, and whether shape matters."""
    reach = max(30, abs(left), abs(right))
    search = Window(left, right, -reach, reach)
    traces = _traces(expressions, search)
    others = [trace.points[:, 0] for trace in traces if not _is_function_graph(trace)]
    is_geometric = any(np.nanmax(xs) > np.nanmin(xs) for xs in others)
    if not is_geometric:
        search = Window(left, right, -100 * reach, 100 * reach)
        traces = _traces(expressions, search)
    points = [(f.x, f.y) for f in find_features(traces, search, CATEGORIES).features]
    return traces, points + [p for t in traces for p in _landmarks(t, search)], is_geometric


def _choose_window(expressions: Sequence[str], stated: tuple[float, float] | None) -> Window | None:
    """Frames the points of interest, poles and ends of domains that are nearest the origin."""
    traces, points, is_geometric = _survey(expressions, *(stated or (-30, 30)))
    if not stated and len({round(x, 3) for x, _ in points}) < 4:
        wider = _survey(expressions, -1000, 1000)
        if not traces or any(abs(x) > 30 and math.isfinite(y) for x, y in wider[1]):
            traces, points, is_geometric = wider
    if not traces:
        return None

    nearest = sorted({round(abs(x), 3) for x, _ in points})[: None if stated else _MAX_LANDMARKS]
    if len(nearest) == _MAX_LANDMARKS and not is_geometric:
        # Probably periodic: a few periods read better than many.
        nearest = [x for index, x in enumerate(nearest) if x <= 6.3 or index < 4]
    points = [(x, y) for x, y in points if round(abs(x), 3) in nearest]
    left, right = _padded(stated, 0.06, 0) if stated else _padded([x for x, _ in points], 0.3, 6)

    heights = [y for _, y in points if math.isfinite(y)]
    limit = max([6, *(1.5 * abs(y) for y in heights)])
    for trace in filter(_is_function_graph, traces):
        xs, ys = trace.points[~np.isnan(trace.points[:, 0])].T
        # Evenly spaced, because the samples crowd round poles.
        even = np.linspace(max(left, xs[0]), min(right, xs[-1]), 101)
        heights += np.clip(np.percentile(np.interp(even, xs, ys), [8, 92]), -limit, limit).tolist()
    bottom, top = _padded([0, *heights], 0.2, 3)
    if is_geometric:
        # Circles should look round, and an inverse like a mirror image.
        width = max(right - left, (top - bottom) * _ASPECT)
        left, right = (left + right - width) / 2, (left + right + width) / 2
        bottom, top = (bottom + top - width / _ASPECT) / 2, (bottom + top + width / _ASPECT) / 2
    return Window(*(round(float(edge), 4) for edge in (left, right, bottom, top)))


def _landmarks(trace: Trace, search: Window) -> list[tuple[float, float]]:
    """Where strokes end inside the search, without a height at a pole; a closed curve's extent."""
    drawn = np.pad(~np.isnan(trace.points[:, 0]), 1)
    if _is_function_graph(trace):
        ends = trace.points[drawn[1:-1] & ~(drawn[:-2] & drawn[2:])]
        inside = ends[(search.left < ends[:, 0]) & (ends[:, 0] < search.right)]
        # Where an exponential overflows, the stroke ends but the function does not.
        inside = inside[abs(inside[:, 1]) < 1e200]
        return [(x, y if abs(y) < 20 else math.nan) for x, y in inside.tolist()]
    points = trace.points[drawn[1:-1]]
    chosen = [int(np.hypot(*points.T).argmin())]
    if search.contains(points).all():
        chosen += [*points.argmin(axis=0), *points.argmax(axis=0)]
    elif isinstance(trace.curve, Path):
        chosen += [end for end in (0, -1) if abs(points[end]).max() < 20]
    return [(x, y) for x, y in points[chosen].tolist()]


def _padded(values: Sequence[float], share: float, least: float) -> tuple[float, float]:
    low, high = min(values, default=0), max(values, default=0)
    margin = max((high - low) * share, (least - (high - low)) / 2)
    return low - margin, high + margin
