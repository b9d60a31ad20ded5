"""The record of a diagram's signs. A fact enters it only once it has been drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from lm_eval_tasks.generated.textbook.page import Box, Page
from lm_eval_tasks.generated.textbook.sketch import Sketch
from lm_eval_tasks.generated.textbook.style import TextbookStyle
from mathflow_models.sign_reader.statements import label_statement, mark_statement, spelling_of


@dataclass(frozen=True)
class Sign:
    """A label or mark, and the segment, angle or arc that it is on."""

    kind: str
    letters: str
    box: Box
    value: str = ""


@dataclass
class Annotations:
    """A diagram that is being drawn, with the labels and marks that it has so far."""

    page: Page
    sketch: Sketch
    names: str
    style: TextbookStyle
    groups: list[list[Sign]] = field(default_factory=list)
    """The signs of each statement."""

    @property
    def signs(self) -> list[Sign]:
        return [sign for group in self.groups for sign in group]

    def name(self, points: Iterable[int]) -> str:
        return "".join(self.names[point] for point in points)

    def kinds_on(self, points: Sequence[int]) -> set[str]:
        """The kinds of the signs that a segment or an angle has."""
        name = self.name(points)
        return {sign.kind for sign in self.signs if sign.letters in (name, name[::-1])}

    def marked_equal_to(self, points: Sequence[int]) -> set[str]:
        """The names, read either way, of the parts that share ticks or arcs with this one."""
        for group in self.groups:
            names = {name for sign in group for name in (sign.letters, sign.letters[::-1])}
            if group[0].kind.startswith(("ticks", "arcs")) and self.name(points) in names:
                return names
        return set()

    def statements(self) -> list[str]:
        return sorted(map(_statement, self.groups))


def _statement(signs: Sequence[Sign]) -> str:
    kind = signs[0].kind
    parts = sorted(min(s.letters, s.letters[::-1]) for s in signs)
    if signs[0].value:
        return label_statement(kind, parts[0], spelling_of(signs[0].value))
    return mark_statement(kind, parts)
