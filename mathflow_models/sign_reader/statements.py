"""Write signs down as facts. The generator of textbook diagrams states its own in the same way."""

import re
from collections.abc import Sequence


def subject(kind: str, letters: str) -> str:
    """The segment, angle or arc that a sign is on."""
    if kind == "arc":
        return f"arc {letters}"
    return f"∠{letters}" if len(letters) == 3 else letters


def label_statement(kind: str, letters: str, spelling: str) -> str:
    """The fact that a label states, such as `∠ABC = (2x + 5)°`."""
    value = re.sub(r"(?<=.)([+-])", r" \1 ", spelling)
    if kind != "length":
        value = f"({value})°" if " " in value else f"{value}°"
    return f"{subject(kind, letters)} = {value}"


def mark_statement(kind: str, parts: Sequence[str]) -> str:
    """The fact that these parts bear the same mark. A right angle stands alone."""
    if kind == "right":
        return f"{parts[0][:2]} ⊥ {parts[0][1:]}"
    relation = " ∥ " if kind.startswith("arrows") else " = "
    return relation.join(subject(kind, part) for part in parts)


def spelling_of(value: str) -> str:
    """A value as the network spells it: without spaces, brackets and the degree sign."""
    return re.sub("[ ()°]", "", value)
