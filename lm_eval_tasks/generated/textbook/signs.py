"""The record of all that is written or marked on a diagram. A sign enters it once it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from lm_eval_tasks.generated.textbook.figure import Edge, Figure
from lm_eval_tasks.generated.textbook.page import Box, Page
from lm_eval_tasks.generated.textbook.style import TextbookStyle
from mathflow_models.sign_reader.statements import Sign, Structure

# Signs of these kinds state nothing. A `name` is a numbered angle, a question mark or a line's
# small letter, and a `plain arc` only shows which angle a label is in.
_SILENT = ("letter", "name", "plain arc", "clutter")


class DrawnSign(NamedTuple):
    """A sign, where it is, and the place that it points to."""

    sign: Sign
    box: Box
    anchor: complex


@dataclass
class Annotations:
    """A diagram that is being drawn, with the letters, labels and marks that it has so far."""

    page: Page
    figure: Figure
    letters: dict[int, str]
    style: TextbookStyle
    drawn: list[DrawnSign] = field(default_factory=list)

    def add(
        self,
        kind: str,
        points: Sequence[int],
        box: Box,
        spelling: str = "",
        anchor: complex | None = None,
    ) -> None:
        sign = Sign(kind, tuple(points), spelling)
        self.drawn.append(DrawnSign(sign, box, box.centre if anchor is None else anchor))

    @cached_property
    def stops(self) -> list[list[int]]:
        """The points of each line at which a measured part may end."""
        passed = self.figure.tips.keys() | self.figure.crossings - self.letters.keys()
        return [[point for point in line if point not in passed] for line in self.figure.lines]

    @cached_property
    def sides(self) -> list[Edge]:
        """The segments from each stop to the next."""
        return [side for line in self.stops for side in pairwise(line)]

    def signs_on(self, points: Sequence[int]) -> list[Sign]:
        """The signs that a segment or an angle has."""
        either_way = tuple(points), tuple(points)[::-1]
        return [sign for sign, _, _ in self.drawn if sign.points in either_way]

    def kinds_on(self, points: Sequence[int]) -> set[str]:
        return {sign.kind for sign in self.signs_on(points)}

    def values_equal_to(self, points: Sequence[int]) -> list[str]:
        """The values of the parts that share ticks or arcs with this one."""
        kinds = {kind for kind in self.kinds_on(points) if kind.startswith(("ticks", "arcs"))}
        equal = [sign.points for sign, _, _ in self.drawn if sign.kind in kinds]
        return [sign.spelling for part in equal for sign in self.signs_on(part) if sign.spelling]

    def structure(self) -> Structure:
        figure = self.figure
        return Structure(self.letters, figure.lines, list(map(figure.ring, figure.circles)))

    def statements(self) -> list[str]:
        signs = (sign for sign, _, _ in self.drawn if sign.kind not in _SILENT)
        return self.structure().facts(signs)
