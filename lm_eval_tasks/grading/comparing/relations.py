"""Compare equations and chains of inequalities."""

from collections.abc import Mapping
from fractions import Fraction

from lm_eval_tasks.grading.reading.evaluation import constant_ratio, identical
from lm_eval_tasks.grading.reading.expressions import Expression, Operation, apply, parse, variables
from lm_eval_tasks.grading.reading.values import Quantity, Relation, Value
from lm_eval_tasks.grading.verdict import all_true, any_true

_Link = tuple[str, Expression, Expression]


def relation_of(value: Value) -> Relation | None:
    """The relation that a value states: `y = x + 1` names a value, but is also an equation."""
    if value.name and isinstance(value, Quantity):
        left, tree = parse(value.name), parse(value.text) or value.tree
        if left is not None and tree is not None:
            return Relation(f"{value.name}={value.text}", (left, tree), ("=",))
    return value if isinstance(value, Relation) else None


def same_relation(answer: Relation, gold: Relation) -> bool | None:
    """Whether each link of either chain is a link of the other."""
    given, wanted = _links(answer), _links(gold)
    if len(given) != len(wanted):
        return None if "=" in answer.signs else False
    table = [[_same_link(a, b) for a in given] for b in wanted]
    return all_true(map(any_true, (*table, *zip(*table, strict=True))))


def _links(relation: Relation) -> list[_Link]:
    return [
        ("<≤"[">≥".index(sign)], right, left) if sign in ">≥" else (sign, left, right)
        for left, sign, right in zip(
            relation.sides, relation.signs, relation.sides[1:], strict=False
        )
    ]


def _same_link(a: _Link, b: _Link) -> bool | None:
    if a[0] != b[0]:
        return False
    if identical(a[1], b[1]) and identical(a[2], b[2]):
        return True
    first, second = (apply("+", left, apply("negate", right)) for _, left, right in (a, b))
    if ratio := constant_ratio(first, second):
        return a[0] in "=≠" or ratio.real > 0
    # y = 1/x and xy = 1 differ by a factor that is not constant.
    for (sign, name, value), other in ((a, second), (b, first)):
        solved = sign == "=" and isinstance(name, str) and variables(value)
        if solved and identical(substituted(other, {str(name): value}), Fraction(0)):
            return None
    # So do AB/CD = EF/GH and AB·GH = CD·EF.
    quotients = [apply("*", left, apply("reciprocal", right)) for _, left, right in (a, b)]
    inverse = apply("reciprocal", quotients[1])
    crossed = a[0] == "=" and (identical(*quotients) or identical(quotients[0], inverse))
    return None if crossed else False


def substituted(tree: Expression, values: Mapping[str, Expression]) -> Expression:
    if isinstance(tree, Operation):
        return apply(tree.name, *(substituted(part, values) for part in tree.operands))
    return values.get(tree, tree) if isinstance(tree, str) else tree
