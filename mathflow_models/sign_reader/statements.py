"""Write signs down as facts. The generator of textbook diagrams states its own in the same way."""

import re
from collections.abc import Sequence


def subject(kind: str, letters: str) -> str:
    """The segment, angle or arc that a sign is on."""
    return f"{'arc ' * (kind == 'arc')}{'∠' * (len(letters) == 3)}{letters}"


def label_statement(kind: str, letters: str, spelling: str) -> str:
    value = re.sub(r"(?<=.)([+-])", r" \1 ", spelling)
    if kind != "length":
        value = f"({value})°" if " " in value else f"{value}°"
    return f"{subject(kind, letters)} = {value}"


def mark_statement(kind: str, parts: Sequence[str]) -> str:
    """`parts` bear the same mark, except that each right angle stands alone."""
    if kind == "right":
        return f"{parts[0][:2]} ⊥ {parts[0][1:]}"
    return (" ∥ " if kind.startswith("arrows") else " = ").join(subject(kind, p) for p in parts)


def spelling_of(value: str) -> str:
    return re.sub("[ ()°]", "", value)
