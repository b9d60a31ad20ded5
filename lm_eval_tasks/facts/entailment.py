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
        # The equations in echelon form, each under the monomial that it eliminates.
        self._rows: dict[Monomial, Polynomial] = {}
        for fact in (*facts, *structure.equations()):
            self._add(fact)
            ways = definitions(fact)
            if len(ways) == 1:
                for part in ways[0]:
                    self._add(structure.normalise(part))

    def __contains__(self, fact: str) -> bool:
        """Whether a fact is known, follows from the equations, or names a shape that they make."""
        if fact in self._facts:
            return True
        if any(not self._reduce(row) for row in self._equations(fact)):
            return True
        return any(
            all(self._structure.normalise(part) in self for part in way)
            for way in definitions(fact)
        )

    def _add(self, fact: str) -> None:
        self._facts.add(fact)
        for equation in self._equations(fact):
            row = self._reduce(equation)
            unknowns = [monomial for monomial in row if not monomial.is_constant]
            # A row with no symbol left is a contradiction, from which anything would follow.
            if unknowns:
                pivot = max(unknowns)
                self._rows[pivot] = {m: value / row[pivot] for m, value in row.items()}

    def _reduce(self, row: Polynomial) -> Polynomial:
        """What is left of an equation once the known ones are subtracted: nothing if it follows."""
        for pivot, known in self._rows.items():
            if factor := row.get(pivot):
                row = collect([*row.items(), *((m, -factor * v) for m, v in known.items())])
        return row

    def _equations(self, fact: str) -> list[Polynomial]:
        """The polynomials that a fact says are zero."""
        rows = []
        right_angles = [f"{angle} = 90" for angle in self._structure.right_angles(fact)]
        for equation in right_angles or [fact]:
            left, equals, right = equation.partition(" = ")
            if not equals:
                continue
            with suppress(UnreadableExpression):
                zero = parse(left) - parse(right)
                # The equations of two graphs do not hold together, except where the graphs cross.
                is_a_graph = "y" in zero.symbols and not any(map(is_quantity, zero.symbols))
                if not is_a_graph:
                    rows.append(zero.top)
        return rows
