"""Compare equations and chains of inequalities."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from lm_eval_tasks.grading.reading.evaluation import constant_ratio, identical
from lm_eval_tasks.grading.reading.expressions import Expression, Operation, apply, parse, variables
from lm_eval_tasks.grading.reading.regions import MIRRORED
from lm_eval_tasks.grading.reading.values import Quantity, Relation, Value
from lm_eval_tasks.grading.verdict import all_true, any_true


class _Link(NamedTuple):
    """Two neighbouring sides of a chain, turned so that the sign is never `>` or `≥`."""

    sign: str
    left: Expression
    right: Expression


def relation_of(value: Value) -> Relation | None:
    """The relation that a value states: `y = x + 1` names a value, but is also an equation."""
    if value.name and isinstance(value, Quantity):
        left = parse(value.name)
        tree = parse(value.text) or value.tree
        if left is not None and tree is not None:
            return Relation(f"{value.name}={value.text}", (left, tree), ("=",))
    return value if isinstance(value, Relation) else None


def same_relation(answer: Relation, gold: Relation) -> bool | None:
    """Whether each link of either chain is a link of the other."""
    given, wanted = _links(answer), _links(gold)
    if len(given) != len(wanted):
        return None if "=" in answer.signs else False
    table = [[_same_link(a, b) for a in given] for b in wanted]
    columns = zip(*table, strict=True)
    return all_true(any_true(line) for line in (*table, *columns))


def _links(relation: Relation) -> list[_Link]:
    links = []
    for left, sign, right in zip(relation.sides, relation.signs, relation.sides[1:], strict=False):
        if sign in ">≥":
            links.append(_Link(sign.translate(MIRRORED), right, left))
        else:
            links.append(_Link(sign, left, right))
    return links


def _same_link(a: _Link, b: _Link) -> bool | None:
    if a.sign != b.sign:
        return False
    if identical(a.left, b.left) and identical(a.right, b.right):
        return True
    first, second = (apply("+", left, apply("negate", right)) for _, left, right in (a, b))
    if ratio := constant_ratio(first, second):
        return a.sign in "=≠" or ratio.real > 0
    # y = 1/x and xy = 1 differ by a factor that is not constant.
    for (sign, name, value), other in ((a, second), (b, first)):
        solved = sign == "=" and isinstance(name, str) and variables(value)
        if solved and identical(substituted(other, {str(name): value}), Fraction(0)):
            return None
    # So do AB/CD = EF/GH and AB·GH = CD·EF.
    quotients = [apply("*", left, apply("reciprocal", right)) for _, left, right in (a, b)]
    inverse = apply("reciprocal", quotients[1])
    crossed = a.sign == "=" and (identical(*quotients) or identical(quotients[0], inverse))
    return None if crossed else False


def substituted(tree: Expression, values: Mapping[str, Expression]) -> Expression:
    """An expression with some of its variables replaced."""
    if isinstance(tree, Operation):
        return apply(tree.name, *(substituted(part, values) for part in tree.operands))
    return values.get(tree, tree) if isinstance(tree, str) else tree
