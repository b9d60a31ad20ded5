"""Give a length on a dimension line or at a brace, outside the figure."""

from itertools import combinations
from random import Random

from lm_eval_tasks.generated.drawing import beside, unit
from lm_eval_tasks.generated.textbook.figure import Edge
from lm_eval_tasks.generated.textbook.page import Box, arrowhead
from lm_eval_tasks.generated.textbook.placing import Placer, reading_turn
from lm_eval_tasks.generated.textbook.signs import Annotations

# Half of a brace from its end to its cusp, along and away from the segment.
_BRACE = ((0, -1), (0.02, -0.3), (0.08, 0), (0.42, 0), (0.48, 0.3), (0.5, 1))


def write_dimension(
    annotations: Annotations, placer: Placer, text: str, segment: Edge, rng: Random
) -> Box | None:
    """Returns the label's box, or None if there is no room or the line could mean another part."""
    figure, page, style = annotations.figure, annotations.page, annotations.style
    start, span = figure.points[segment[0]], figure.span(segment)
    rims = [circle.at(circle.sweep * n / 8) for circle in figure.circles for n in range(9)]
    offsets = [((place - start) / unit(span)).imag for place in figure.points + rims]
    side = 1 if max(offsets) < -min(offsets) else -1
    overhang = max(side * offset for offset in offsets)
    if overhang > 1 and (rng.random() > 0.35 or _has_twin(annotations, segment)):
        return None
    along = unit(span)
    out = along * side * 1j
    gap = overhang + style.text * (rng.uniform(0.6, 1.5) + (1.2 if style.letters else 0))
    for _ in range(2):  # It may have to go outside another dimension line.
        way = (Box(start + out * gap + span * n / 10, style.text * (0.3 + 0.3j)) for n in range(11))
        if all(map(page.is_clear, way)):
            break
        gap += style.text * 2
    else:
        return None
    [manner] = rng.choices(
        ("in a gap", "beside", "brace"), (9, 1, 0) if style.stamps else (4, 4, 2)
    )
    middle = start + span / 2 + out * gap
    turn = reading_turn(span) if placer.turns_text else 0

    def places(half: complex) -> list[complex]:
        if manner == "in a gap":
            fits = abs(beside(0, along, half, style.text)) < abs(span) / 2
            return [middle] if fits else []
        apart = style.text * (0.6 if manner == "brace" else 0.25)
        return [middle + out * (half.imag + apart) if turn else beside(middle, out, half, apart)]

    if not (box := placer.write(text, places, turn)):
        return None
    width = style.width * rng.uniform(0.5, 0.5 if style.stamps else 1.3)
    has_arrows, has_bars = rng.choices(((True, True), (True, False), (False, True)), (7, 2, 1))[0]
    reach = rng.choice(
        (style.text / 2 + overhang * 0.6, gap - style.text * rng.uniform(0, 1.3), gap)
    )
    overshoot = rng.choice((0.4, rng.uniform(0, 1)))
    for end, heading in ((start, -along), (start + span, along)):
        tip = end + out * gap
        if manner == "brace":
            half = [tip - heading * abs(span) * x + out * style.text * 0.4 * y for x, y in _BRACE]
            page.line(half, style.ink, width)
            continue
        clearance = box.half.real if turn else abs(beside(0, heading, box.half, 0))
        page.line(
            [middle + heading * (clearance + 4) * (manner == "in a gap"), tip], style.ink, width
        )
        if has_bars:
            page.line(
                [tip - out * max(reach, 4), tip + out * style.text * overshoot], style.ink, width
            )
        if has_arrows:
            arrowhead(page, tip, heading, max(6, style.text * 0.6, width * 4), style.ink)
    return box


def _has_twin(annotations: Annotations, segment: Edge) -> bool:
    """Whether another segment runs exactly alongside this one."""
    figure = annotations.figure
    for other in (pair for line in figure.lines for pair in combinations(line, 2)):
        low, high = sorted(figure.relative(figure.points[end], *segment).real for end in other)
        is_parallel = abs((figure.span(other) / figure.span(segment)).imag) < 0.05
        if set(other) != set(segment) and is_parallel and abs(low) + abs(high - 1) < 0.05:
            return True
    return False
