"""The expression panel: each expression as it was understood, with its value or a warning sign."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from mathflow_models.plotting.canvas import Canvas, Outline, outline
from mathflow_models.plotting.notation import computed
from mathflow_models.plotting.rows import Row
from mathflow_models.plotting.typeset import typeset

_GUTTER = 44
_ICON_X = 27
_MARGIN = 10
_SIZES = (21, 18, 15, 13, 11, 9, 7)
_SMALLEST_MATHS = 10
_MAX_TYPESET_TOKENS = 360
_MAX_NESTED_GROUPS = 9


@dataclass(frozen=True)
class _TextLine:
    text: Outline
    size: float
    colour: str = "#000000"

    @property
    def ascent(self) -> float:
        return (max(self.text.top, 0.8) + 0.15) * self.size

    @property
    def height(self) -> float:
        return self.ascent + (max(-self.text.bottom, 0.2) + 0.15) * self.size


def draw_panel(
    canvas: Canvas, rows: Sequence[Row], colours: Mapping[int, str], width: int, height: int
) -> None:
    """Draw the rows down the left of the canvas. `colours` are those of their curves, by number."""
    size, blocks = _layout(rows, width - _GUTTER - 2 * _MARGIN, height)
    canvas.clip = (0, 0, width, height)
    canvas.rectangle((0, 0, _GUTTER, height), "#eeeeee")
    top = float(height)
    for row, block in zip(rows, blocks, strict=False):
        block_height = _block_height(block, size)
        middle = top - block_height / 2
        radius = min(10, block_height / 3)
        canvas.text(outline(str(row.number)), 2, top - 11, 10, "#666666")
        if row.error:
            _draw_warning_sign(canvas, _ICON_X, middle, radius)
        elif row.number in colours:
            canvas.dot(_ICON_X, middle, radius, colours[row.number])
        y = top - 0.45 * size
        for line in block:
            canvas.text(line.text, _GUTTER + _MARGIN, y - line.ascent, line.size, line.colour)
            y -= line.height
        top -= block_height
        canvas.line([(0, top), (width, top)], "#d0d0d0", 1, snap=True)
    canvas.line([(width - 1, 0), (width - 1, height)], "#999999", 1, snap=True)


def _draw_warning_sign(canvas: Canvas, x: float, y: float, radius: float) -> None:
    canvas.polygon([(x - radius, y - radius), (x + radius, y - radius), (x, y + radius)], "#e66b3c")
    canvas.text(outline("!"), x - 0.3 * radius, y - 0.8 * radius, 1.4 * radius, "#ffffff")


def _layout(rows: Sequence[Row], room: float, height: int) -> tuple[int, list[list[_TextLine]]]:
    """The size of the text, and the lines of each row that shows.

    Text shrinks until every row fits, since a value that is cut off cannot be read.
    """
    pieces = _typeset_rows(rows)
    for size in _SIZES:
        blocks, heights = [], []
        for row in rows:
            block = _lines(row, pieces.get(row.number, []), size, room)
            blocks.append(block)
            heights.append(_block_height(block, size))
            if sum(heights) > height:
                break
        if sum(heights) <= height:
            break
    return size, blocks


def _block_height(block: Sequence[_TextLine], size: float) -> float:
    return sum(line.height for line in block) + 0.9 * size


def _typeset_rows(rows: Sequence[Row]) -> dict[int, list[str]]:
    """The mathtext of the rows, by number. It is slow, so past a total length rows get none."""
    typeset_rows = {}
    tokens_left = _MAX_TYPESET_TOKENS
    for row in rows:
        if row.syntax is not None and len(row.tokens) <= tokens_left:
            pieces = typeset(row.syntax)
            if max(map(_nesting, pieces)) <= _MAX_NESTED_GROUPS:
                typeset_rows[row.number] = pieces
                tokens_left -= len(row.tokens)
    return typeset_rows


def _lines(row: Row, pieces: Sequence[str], size: float, room: float) -> list[_TextLine]:
    lines = _maths(pieces, size, room) if pieces else None
    if lines is None:
        source = "".join(c if " " <= c <= "~" else "?" for c in row.latex[:400])
        lines = _plain(source, 0.75 * size, room, "#888888" if row.error else "#000000", 4)
    numbers = [computed(*number) for number in row.shapes.numbers]
    # Under `a=2`, a line `= 2` would add nothing.
    right_side = [token.type for token in row.tokens[2:] if token != "-"]
    is_literal = bool(row.defines) and right_side == ["NUMBER"]
    if numbers and not is_literal:
        shown = numbers[0] if len(numbers) == 1 else f"[{', '.join(numbers)}]"
        lines += _plain(f"= {shown}", size, room, "#1a4f8b", 12)
    return lines


def _plain(text: str, size: float, room: float, colour: str, most: int) -> list[_TextLine]:
    columns = max(6, int(room / (0.6 * size)))
    lines = map(outline, textwrap.wrap(text, columns, max_lines=most, placeholder=" …") or [" "])
    return [_TextLine(line, min(size, room / max(line.width, 1)), colour) for line in lines]


def _maths(pieces: Sequence[str], size: float, room: float) -> list[_TextLine] | None:
    """The lines of typeset maths, or None if it cannot be set at a legible size."""
    try:
        whole = outline("".join(pieces), math=True)
        lines = [whole] if whole.width * size * 0.85 <= room else _wrap(pieces, room / size)
    except (ValueError, RecursionError):
        return None
    fitted = [_TextLine(line, min(size, room / max(line.width, 1))) for line in lines]
    return None if min(line.size for line in fitted) < min(size, _SMALLEST_MATHS) * 0.9 else fitted


def _wrap(pieces: Sequence[str], ems: float) -> list[Outline]:
    lines = [""]
    used = 0.0
    for piece in pieces:
        width = outline(piece, math=True).width + 0.1
        if used and used + width > ems:
            lines.append("")
            used = 0.0
        lines[-1] += piece
        used += width
    return [outline(line, math=True) for line in lines]


def _nesting(mathtext: str) -> int:
    """How deeply its groups nest.

    Mathtext recurses deeply, and whether it overflows would depend on the caller's stack.
    """
    braced = mathtext.replace(r"\left", "{").replace(r"\right", "}")
    steps = (1 if character == "{" else -1 for character in braced if character in "{}")
    return max(accumulate(steps, initial=0))
