"""Read the facts that a text states."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

from lm_eval_tasks.facts import names
from lm_eval_tasks.facts.algebra import Quotient, UnreadableExpression
from lm_eval_tasks.facts.equations import is_quantity, perpendicular, spell_equation, spell_quotient
from lm_eval_tasks.facts.expressions import Token, parse, parse_tokens, runs
from lm_eval_tasks.facts.names import END, LINE, POINT, POLYGON, START
from lm_eval_tasks.facts.notation import plain
from lm_eval_tasks.facts.patterns import SHAPES
from lm_eval_tasks.facts.wording import in_symbols

MAX_SIDES = 8

_PARALLEL = re.compile(rf"{START}{LINE}(?: ?∥ ?{LINE}){{1,{MAX_SIDES}}}")
_PERPENDICULAR = re.compile(rf"{START}({LINE}) ?⊥ ?(?=({LINE}))")
_CORRESPONDING = re.compile(rf"{START}({POLYGON}) ?([∽≌]) ?△?(?=({POLYGON}))")
_PREDICATE = re.compile(rf"({'|'.join(SHAPES)}|tangent|centre|collinear)\(((?:{POINT}){{1,12}})\)")
_ON_CIRCLE = re.compile(rf"{START}({POINT}) ?∈ ?⊙({POINT}){END}")
_COORDINATE = r"((?:[^(),;\n]|\((?:[^(),;\n]|\([^(),;\n]{0,20}\)){0,20}\)){1,30})"
_COORDINATES = re.compile(rf"{START}({POINT})\({_COORDINATE},{_COORDINATE}\)")


def read_facts(text: str) -> frozenset[str]:
    """The facts stated in English or Chinese prose, Markdown, LaTeX or Unicode, in canonical form.

    Spellings of one fact give one string: `BA = 5.50 cm` and `AB = 11/2` are both `AB = 5.5`, and
    `∠CBA = 90°` is `AB ⊥ BC`. A canonical fact reads as itself. What cannot be read is left out,
    and so is everything after the first 50,000 characters.
    """
    # A model that loops repeats whole lines, which need reading only once.
    text = in_symbols("\n".join(dict.fromkeys(plain(text).split("\n"))))
    return frozenset(read_symbols(text))


def read_symbols(text: str) -> Iterator[str]:
    """The facts in a text that is already written in plain symbols."""
    for match in _PARALLEL.finditer(text):
        lines = sorted({names.segment(line.strip()) for line in match[0].split("∥")})
        yield from map(" ∥ ".join, combinations(lines, 2))
    for first, second in _PERPENDICULAR.findall(text):
        yield perpendicular(first, second)
    for first, sign, second in _CORRESPONDING.findall(text):
        count = len(names.points(first))
        if count == len(names.points(second)):
            prefix = "△" if count == 3 else ""
            yield f" {sign} ".join(prefix + name for name in names.corresponding(first, second))
    for predicate, name in _PREDICATE.findall(text):
        ordered = names.angle(name)[1:] if predicate == "collinear" else names.polygon(name)
        yield f"{predicate}({ordered})"
    for point, centre in _ON_CIRCLE.findall(text):
        yield f"{point} ∈ ⊙{centre}"
    for point, x, y in _COORDINATES.findall(text):
        with suppress(UnreadableExpression):
            yield f"{point}({spell_quotient(parse(x))}, {spell_quotient(parse(y))})"
    for run in dict.fromkeys(map(tuple, runs(_COORDINATES.sub(";", text)))):
        yield from _equations(_sides(run))


def _sides(run: Sequence[Token]) -> list[Quotient]:
    """The distinct readable sides of a chain of equalities."""
    pieces: list[list[Token]] = [[]]
    for token in run:
        if token.text == "=":
            pieces.append([])
        else:
            pieces[-1].append(token)
    if len(pieces) == 1:
        return []
    pieces[0] = _head(pieces[0])
    pieces[-1] = _tail(pieces[-1])
    in_degrees = any(token.text == "°" for token in pieces[-1])
    sides: list[Quotient] = []
    for piece in pieces[:MAX_SIDES]:
        if in_degrees and len(piece) == 1 and re.fullmatch(POINT, piece[0].text):
            piece = [Token("quantity", f"∠{piece[0].text}")]
        with suppress(UnreadableExpression):
            side = parse_tokens(piece)
            if side not in sides:
                sides.append(side)
    return sides


def _inside_brackets(tokens: list[Token], stop: str) -> list[Token]:
    """The tokens up to a bracket of the prose around them, as in "(so AB = 5)"."""
    depth = 0
    for index, token in enumerate(tokens):
        if token.text in "()":
            depth += -1 if token.text == stop else 1
        if depth < 0:
            return tokens[:index]
    return tokens


def _head(tokens: list[Token]) -> list[Token]:
    """The first side, less whatever lies before a bracket that the prose has opened."""
    backwards = _inside_brackets(tokens[::-1], "(")
    return backwards[::-1]


def _tail(tokens: list[Token]) -> list[Token]:
    """The last side, less the bracket or dash that opens a remark: "AB = 5(given)"."""
    tokens = _inside_brackets(tokens, ")")
    return tokens[:-1] if tokens and tokens[-1].text in "(-" else tokens


def _equations(sides: Sequence[Quotient]) -> Iterator[str]:
    """Pair the sides of a chain, without making facts of the working between name and value."""
    named = [side for side in sides if _is_name(side)]
    subjects = [side for side in named if _measures(side)] or named
    for left, right in combinations(sides, 2):
        # A side such as AB + BC is paired with the first subject only, and a value with each.
        is_compound = any(_measures(side) and side not in subjects for side in (left, right))
        partners = subjects[:1] if is_compound else subjects
        if subjects and left not in partners and right not in partners:
            continue
        with suppress(UnreadableExpression):
            if equation := spell_equation((left - right).top):
                yield equation


def _is_name(side: Quotient) -> bool:
    """Whether a side is one symbol and nothing else, other than π."""
    spelling = spell_quotient(side)
    return side.symbols == {spelling} and spelling != "π"


def _measures(side: Quotient) -> bool:
    return any(map(is_quantity, side.symbols))
