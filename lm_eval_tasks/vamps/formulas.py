"""Find the formulas in a question that the plot tool can draw.

A wrong picture is worse than none, so a formula is drawn only if the plot tool accepts all of it.
One with an unknown parameter is left out.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from mathflow_models.plotting.functions import FUNCTION_NAMES
from mathflow_models.plotting.limits import MAX_EXPRESSIONS
from mathflow_models.plotting.request import Window
from mathflow_models.plotting.rows import Row, read_rows
from mathflow_models.plotting.spelling import inline_cases, plain_symbols
from mathflow_models.text import restore_commands

_MAX_CANDIDATES = 16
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


def maths_in(question: str) -> Iterator[tuple[str, str]]:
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


def candidates(pieces: Sequence[tuple[str, str]]) -> list[list[str]]:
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
                uses_a_function = re.search(r"\b[fgh]\(", text)
                group = stated if uses_a_function else mentioned
                group.append([f"y={text}"])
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


def drawable(groups: Sequence[Sequence[str]]) -> list[str]:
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


def stated_interval(pieces: Sequence[tuple[str, str]]) -> tuple[float, float] | None:
    """The range of x to which the question confines itself, if it names one."""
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
