"""Compare answers that hold `=`, `≈` or an inequality."""

import re
from fractions import Fraction

from lm_eval_tasks.grading.evaluation import constant_ratio, identical, real_value
from lm_eval_tasks.grading.expressions import Expression, Operation, apply, parse, variables
from lm_eval_tasks.grading.notation import compact, split
from lm_eval_tasks.grading.units import read_quantity
from lm_eval_tasks.grading.values import Match, all_of, any_of
from lm_eval_tasks.grading.words import has_words

EQUALS = re.compile("[=≈]")
_SIGN = re.compile("[<>≤≥≠=]")
_NAME = re.compile(
    r"(?:m?[∠△]|\\?(?:sin|cos|tan))? ?(?:[A-Z ]+|[a-zα-ω]|\d(?<=[∠ ]\d))'*"
    r"(?:_.+|\^\{?-1\}?)?(?:\(.+\))?|\|.+\||\\[a-z]+\{[A-Z ]+\}"
)


def is_name(text: str) -> bool:
    """Whether a left-hand side only names what is asked: `x`, `S_{10}`, `f(x)`, `∠A`, `Area`."""
    return not re.search(r"[+=]|.-", re.sub(r"\(.*\)|\{.*\}", "", text)) and bool(
        _NAME.fullmatch(text) or has_words(text)
    )


def chain_results(text: str) -> list[str]:
    """What a chain ends on: its last member, and those before it that it merely rounds."""
    members, signs = split(EQUALS, text)
    if len(members) == 1:
        return members
    values = [members[-1]]
    last = real_value(parse(read_quantity(members[-1]).value))
    for member, sign in zip(members[-2::-1], signs[::-1], strict=True):
        value = real_value(parse(read_quantity(member).value))
        rounds = sign == "≈" or "." in members[-1]
        if last is None or value is None or not rounds or abs(value - last) > 0.05 * abs(last):
            break
        values.append(member)
    return values


def compare_relations(answer: str, gold: str) -> Match:
    """Compare equations or chains of inequalities, link by link."""
    given, wanted = _links(answer), _links(gold)
    if given is None or wanted is None:
        return Match(None, "unreadable")
    if len(given) != len(wanted):
        return Match(False, "relation")
    same = all_of(
        [
            any_of([_compare_links(a, b) for a in ours])
            for ours, theirs in ((given, wanted), (wanted, given))
            for b in theirs
        ]
    )
    return Match(same, "relation")


def _links(text: str) -> list[tuple[str, Expression, Expression]] | None:
    sides, signs = split(_SIGN, text)
    trees = [tree for side in sides if (tree := parse(side)) is not None]
    if len(trees) < len(sides):
        return None
    if set(signs) == {"="} and is_name(sides[0]) and variables(trees[-1]):
        trees, signs = [trees[0], trees[-1]], ["="]
    return [
        ("<≤"[">≥".index(sign)], right, left) if sign in ">≥" else (sign, left, right)
        for left, sign, right in zip(trees, signs, trees[1:], strict=False)
    ]


def _compare_links(
    a: tuple[str, Expression, Expression], b: tuple[str, Expression, Expression]
) -> Match:
    if a[0] != b[0]:
        return Match(False, "relation")
    first, second = (apply("+", left, apply("negate", right)) for _, left, right in (a, b))
    if identical(a[1], b[1]) and identical(a[2], b[2]):
        return Match(True, "relation")
    if ratio := constant_ratio(first, second):
        return Match(a[0] in "=≠" or ratio.real > 0, "relation")
    # y = 1/x and xy = 1 differ by a factor that is not constant.
    for (sign, name, value), other in ((a, second), (b, first)):
        if sign != "=" or not isinstance(name, str) or not variables(value):
            continue
        if identical(_substituted(other, name, value), Fraction(0)):
            return Match(None, "relation")
    return Match(False, "relation")


def _substituted(tree: Expression, name: str, value: Expression) -> Expression:
    if isinstance(tree, Operation):
        return apply(tree.name, *(_substituted(part, name, value) for part in tree.operands))
    return value if tree == name else tree


def names_conflict(first: str, second: str) -> bool:
    """`x = 3` is not `y = 3`, but `f(x)`, `y`, `V` and `Volume` may name one thing."""
    names = {compact(first), compact(second)}
    return len(names) == 2 and all(re.fullmatch("[a-z]|∠[A-Z]", name) for name in names)
