"""Decide whether a fact follows from others by adding and scaling equations."""

from collections.abc import Iterable
from contextlib import suppress

from lm_eval_tasks.facts.algebra import Monomial, Polynomial, UnreadableExpression, collect
from lm_eval_tasks.facts.equations import is_quantity
from lm_eval_tasks.facts.expressions import parse
from lm_eval_tasks.facts.structure import FigureStructure, definitions


class Knowledge:
    """Normalised facts, with the linear consequences of the equations among them."""

    def __init__(self, structure: FigureStructure, facts: Iterable[str]) -> None:
        self._structure = structure
        self._facts: set[str] = set()
        self._rows: dict[Monomial, Polynomial] = {}
        for fact in (*facts, *structure.equations()):
            self._add(fact)
            if len(ways := definitions(fact)) == 1:
                for part in ways[0]:
                    self._add(structure.normalise(part))

    def __contains__(self, fact: str) -> bool:
        return (
            fact in self._facts
            or any(not self._reduce(row) for row in self._equations(fact))
            or any(
                all(self._structure.normalise(part) in self for part in way)
                for way in definitions(fact)
            )
        )

    def _add(self, fact: str) -> None:
        self._facts.add(fact)
        for equation in self._equations(fact):
            row = self._reduce(equation)
            # A row with no symbol left is a contradiction, from which anything would follow.
            if pivot := max((m for m in row if m.symbols not in ((), ("π",))), default=None):
                self._rows[pivot] = {m: value / row[pivot] for m, value in row.items()}

    def _reduce(self, row: Polynomial) -> Polynomial:
        for pivot, known in self._rows.items():
            if factor := row.get(pivot):
                row = collect([*row.items(), *((m, -factor * v) for m, v in known.items())])
        return row

    def _equations(self, fact: str) -> list[Polynomial]:
        rows = []
        for equation in [f"{angle} = 90" for angle in self._structure.right_angles(fact)] or [fact]:
            left, equals, right = equation.partition(" = ")
            with suppress(UnreadableExpression):
                zero = parse(left) - parse(right) if equals else None
                # The equations of two graphs do not hold together, except where the graphs cross.
                if zero and ("y" not in zero.symbols or any(map(is_quantity, zero.symbols))):
                    rows.append(zero.top)
        return rows
