"""Solids and their nets, with the letters, lengths and marks that plane diagrams have too."""

from cmath import rect
from collections.abc import Sequence
from itertools import pairwise, product
from math import pi, tau

from lm_eval_tasks.generated.other_pictures.pen import Pen, circle, mix, rectangle, regular
from lm_eval_tasks.generated.textbook.page import Colour, arc


def polyhedron(pen: Pen) -> None:
    """A box, prism, pyramid or frustum."""
    rng = pen.rng
    taper = rng.choices((1, 0, rng.uniform(0.4, 0.7)), (60, 34, 6))[0]
    base, lift = _pose(pen, taper)
    lettered = pen.chance(0.68)
    fill = _shade(pen, 0.12 if lettered else 0.55)
    # Without its dashed edges, a lettered solid could as well be a plane figure.
    hidden = lettered or len(base) == 3 or pen.chance(0.4 if fill else 0.75)
    base, top = _draw_faces(pen, base, lift, taper, fill, hidden)
    middle = lift * (0.5 if taper else 0.3)
    if not taper and pen.chance(0.45):
        _draw_height(pen, 0, lift, (base[0] + base[1]) / 2)
        if lettered:
            pen.label("O", 0, 1j)
    if lettered:
        _cut(pen, base, top, middle, taken=_letter(pen, base, top, middle))
    if pen.chance(0.4 if lettered else 0.85):
        ruled = pen.chance(0.3)
        front = max(range(len(base)), key=lambda corner: base[corner].imag + base[corner].real / 9)
        right = max(range(len(base)), key=lambda corner: base[corner].real)
        edges = [(base[front], base[(front + step) % len(base)]) for step in (1, -1)]
        for start, end in rng.sample([*edges, (base[right], top[right])], rng.randint(1, 3)):
            pen.length(start, end, (start + end) / 2 - middle, ruled)
    if pen.chance(0.15):
        pen.right_angle(base[0], base[1], rng.choice((base[-1], top[0])))
    elif pen.chance(0.08):
        pen.angle(base[0], base[1], top[0])


def round_solid(pen: Pen) -> None:
    """A cylinder, cone, frustum or sphere, or a pipe, or a cylinder with a cap."""
    rng = pen.rng
    radius, lift = rng.uniform(55, 125), -1j * rng.uniform(100, 270)
    flat, fill = rng.uniform(0.2, 0.45), _shade(pen, 0.3)
    taper = rng.choices((1, 0, rng.uniform(0.4, 0.7)), (55, 35, 10))[0]
    lying = pen.chance(0.3 if taper == 1 else 0.1)
    if lying:
        lift *= rect(1.3, rng.choice((pi / 2, pi + rng.uniform(0.5, 1.2))))
        radius, flat = radius * 0.7, rng.uniform(0.3, 1 if taper == 1 else 0.5)
    across = radius * 1j * lift / abs(lift)
    if pen.chance(0.15):
        radius, across, lift, taper = 130, 130, -130j, 0
        pen.shape(circle(0, radius), fill)
        _draw_rim(pen, 0, across, flat)
    else:
        _draw_round(pen, 0, across, lift, taper, flat, fill)
        if taper and pen.chance(0.5 if lying else 0.08):
            pen.shape(_ellipse(lift, across * taper * 0.6, flat, 0, tau), pen.tint())
        elif taper and pen.chance(0.2):
            _draw_round(pen, lift, across * taper, lift * rng.uniform(0.5, 0.8), 0, flat, fill)
        elif pen.chance(0.2):
            _draw_rim(pen, lift / 2, across * (1 + taper) / 2, flat)
    if pen.chance(0.3 if taper else 0.75):
        _draw_height(pen, 0, lift, across)
    if pen.chance(0.75):
        centre = lift if taper and pen.chance(0.6) else 0
        rim = centre + across * (taper if centre else 1)
        pen.line([centre, rim], dashed=pen.chance(0.4))
        pen.dot(centre)
        pen.length(centre, rim, lift, pen.chance(0.15))
        ruled = pen.chance(0.4)
        pen.length(across, lift + across * (1 if ruled else taper), across, ruled)
    if pen.chance(0.35):
        places = [-across, across, *dict.fromkeys(lift + across * taper * s for s in (1, -1))]
        if pen.chance(0.5):
            places.append(_ellipse(0, across, flat, rng.uniform(0.7, 2.4), 0)[0])
            pen.line([places[0], places[-1], places[2]], dashed=pen.chance(0.5))
        pen.line([-across, across], dashed=True)
        for name, place in zip(pen.names(5), places, strict=False):
            pen.label(name, place, place - lift / 2)
        pen.label("O", 0, -lift)


def several_solids(pen: Pen) -> None:
    """Solids in a row, or one upon another."""
    rng, place, depth = pen.rng, 0j, _depth(pen)
    stacked, hidden, fill = pen.chance(0.4), pen.chance(0.4), _shade(pen, 0.5)
    for number in range(rng.randint(2, 3)):
        half = 120 * 0.65**number if stacked else rng.uniform(35, 65)
        lift = -1j * rng.uniform(50, 130)
        taper = rng.choice((1, 1, 0)) if not stacked else 1
        if pen.chance(0.55):
            base = [place + half * z for z in (-1 - depth, 1 - depth, 1 + depth, depth - 1)]
            _draw_faces(pen, base, lift, taper, fill or pen.style.paper, hidden)
        else:
            _draw_round(pen, place, half, lift, taper, 0.3, fill or pen.style.paper)
        if pen.chance(0.5):
            pen.length(place + half, place + half + lift, 1, pen.chance(0.3))
        if not stacked:
            pen.write("ABC"[number], place + 35j, 1j)
        place += lift if stacked else 210


def cubes(pen: Pen, place: complex = 0, size: float = 220) -> None:
    """A stack of unit cubes."""
    rng, count = pen.rng, pen.rng.randint(2, 3)
    right, depth = (1, _depth(pen)) if pen.chance(0.6) else (rect(1, 0.45), rect(0.9, -0.55))
    edge, fill = size / count, _shade(pen, 0.6) or pen.style.paper
    for row, column in product(reversed(range(count)), range(count)):
        for level in range(rng.randint(row > 0, min(count, row + 1))):
            foot = place + edge * (column * right + row * depth - level * 1j) - size * (0.7 - 0.4j)
            base = [foot + edge * z for z in (0, right, right + depth, depth)]
            _draw_faces(pen, base, -1j * edge, 1, fill, hidden=False)


def net(pen: Pen, place: complex = 0, size: float = 320) -> None:
    """The net of a cube or a box."""
    rng, fill, named = pen.rng, _shade(pen, 0.3), size > 200 and pen.chance(0.6)
    width, depth, height = (size / 4 * rng.choice((1, 1, 1, 0.6, 1.4)) for _ in range(3))
    lefts = [place - size / 2 + x for x in (0, width, width + depth, 2 * width + depth)]
    faces = [(lefts[n], complex((width, depth)[n % 2], height)) for n in range(4)]
    for up in (True, False):
        n = rng.randrange(4)
        flap = complex(width, depth) if n % 2 == 0 else complex(depth, width)
        faces.append((lefts[n] + 1j * (-flap.imag if up else height), flap))
    for (corner, extent), name in zip(faces, rng.choice(("ABCDEF", "142635")), strict=True):
        pen.shape(rectangle(corner, extent), fill)
        if named:
            pen.write(name, corner + extent / 2)
    if size > 200 and not named:
        pen.length(lefts[0], lefts[0] + 1j * height, -1, pen.chance(0.5))


def _pose(pen: Pen, taper: float) -> tuple[list[complex], complex]:
    """A base and a lift, chosen so that no side is seen edge-on and two faces show."""
    rng, corners = pen.rng, pen.rng.choices((3, 4, 5, 6), (33, 57, 4, 6))[0]
    for _ in range(30):
        size = complex(rng.uniform(1, 2.2), rng.uniform(1, 1.8))
        plan = rectangle(-size / 2, size) if corners == 4 else regular(corners, rng.uniform(0, tau))
        depth, turn = _depth(pen), 1 + 0j
        if pen.chance(0.4):
            depth, turn = -1j * rng.uniform(0.3, 0.58), rect(1, rng.uniform(0.25, 1.3))
        base = [120 * ((z * turn).real + (z * turn).imag * depth) for z in reversed(plan)]
        lift = -1j * rng.uniform(90 if taper else 150, 250)
        if taper == 1 and corners != 4 and pen.chance(0.35):
            base = [90 * z for z in regular(corners, -tau / 4)]
            lift = -_depth(pen) * rng.uniform(250, 450)
        elif pen.chance(0.12 if taper else 0.4):
            lift += rng.uniform(-80, 80) if taper else rng.choice(base).real
        areas = [_area(side) for side in _raise(base, lift, taper)[1]]
        is_deep = min(map(abs, areas)) > max(areas) / (1.5 * corners)
        if is_deep and (taper or sum(area > 0 for area in areas) > 1):
            break
    return base, lift


def _raise(
    base: list[complex], lift: complex, taper: float
) -> tuple[list[complex], list[list[complex]]]:
    """The top, which is the base lifted and shrunk by `taper`, and the sides."""
    centre = sum(base) / len(base)
    top = [centre + lift + (z - centre) * taper for z in base]
    return top, [[base[n - 1], base[n], top[n], top[n - 1]] for n in range(len(base))]


def _depth(pen: Pen) -> complex:
    """Where a step away from the viewer leads, in an oblique projection."""
    return rect(pen.rng.uniform(0.4, 0.65), -pen.rng.uniform(0.5, 0.95))


def _shade(pen: Pen, share: float) -> Colour | None:
    return (pen.style.fill or pen.tint()) if pen.chance(share) else None


def _edges(face: Sequence[complex]) -> list[tuple[complex, complex]]:
    return list(pairwise([*face, face[0]]))


def _area(face: Sequence[complex]) -> float:
    """Signed, so that it tells whether a face is turned to the viewer."""
    return sum((a.conjugate() * b).imag for a, b in _edges(face)) / 2


def _draw_faces(
    pen: Pen,
    base: list[complex],
    lift: complex,
    taper: float,
    fill: Colour | None,
    hidden: bool,
) -> tuple[list[complex], list[complex]]:
    """Draw a solid, and return its base and its top."""
    base = base if _area(base) > 0 else base[::-1]
    top, sides = _raise(base, lift, taper)
    seen = [face for face in (*sides, top) if _area(face) > 1]
    for number, face in enumerate(seen if fill else []):
        pen.page.fill(face, mix(fill or pen.style.paper, pen.style.ink, 0.1 * (number % 3)))
    outline = [edge for face in seen for edge in _edges(face)]
    if hidden:
        for a, b in (*_edges(base), *zip(base, top, strict=True)):
            if (a, b) not in outline and (b, a) not in outline:
                pen.line([a, b], dashed=True)
    for face in seen:
        pen.shape(list(dict.fromkeys(face)))
    return base, top


def _cut(
    pen: Pen, base: list[complex], top: list[complex], middle: complex, taken: list[str]
) -> None:
    """Add diagonals and sections, some of which end at points on the edges."""
    rng = pen.rng
    spare = [name for name in rng.choice(("MNKTUX", "EFGXYZ")) if name not in taken]
    for name in spare[: rng.choice((0, 0, 1, 1, 2, 3))]:
        first, second, third = rng.sample(range(len(base)), 3)
        place = top[first]
        if pen.chance(0.5):
            place = (place + base[first]) / 2
            pen.label(name, place, place - middle)
        if pen.chance(0.15):
            pen.page.fill([base[second], place, base[third]], pen.tint())
        for end in (second, third)[: rng.randint(1, 2)]:
            pen.line([place, base[end]], pen.hue() if pen.chance(0.2) else None, 1, pen.chance(0.6))


def _letter(pen: Pen, base: list[complex], top: list[complex], middle: complex) -> list[str]:
    count, dotted = len(base), pen.chance(0.15)
    names = list(pen.names(2 * count))
    if top[0] == top[1]:
        top, names[count] = top[:1], pen.rng.choice([n for n in "PPSVDE" if n not in names[:count]])
    elif pen.chance(0.55):
        suffix = pen.rng.choice(("′", "_1", "_1"))
        names[count:] = [name + suffix for name in names[:count]]
    for name, place in zip(names, base + top, strict=False):
        pen.label(name, place, place - middle)
        if dotted:
            pen.dot(place)
    return names[: count + len(top)]


def _draw_height(pen: Pen, foot: complex, apex: complex, side: complex) -> None:
    pen.line([apex, foot, side], dashed=pen.chance(0.8))
    if pen.chance(0.6):
        pen.right_angle(foot, apex, side)
    if pen.chance(0.5):
        pen.length(foot, apex, side)


def _ellipse(
    centre: complex, across: complex, flat: float, start: float, sweep: float
) -> list[complex]:
    return [centre + across * complex(z.real, z.imag * flat) for z in arc(0, 1, start, sweep)]


def _draw_rim(pen: Pen, centre: complex, across: complex, flat: float) -> None:
    """A circle round a solid, whose far half is hidden."""
    pen.line(_ellipse(centre, across, flat, 0, pi))
    if pen.chance(0.85):
        pen.line(_ellipse(centre, across, flat, pi, pi), dashed=pen.chance(0.75))


def _draw_round(
    pen: Pen,
    foot: complex,
    across: complex,
    lift: complex,
    taper: float,
    flat: float,
    fill: Colour | None,
) -> None:
    top = _ellipse(foot + lift, across * taper, flat, 0, tau) if taper else [foot + lift]
    left, right = (foot + lift + across * taper * side for side in (-1, 1))
    if fill:
        pen.page.fill([*_ellipse(foot, across, flat, 0, pi), left, right], fill)
    _draw_rim(pen, foot, across, flat)
    pen.line([foot - across, left])
    pen.line([foot + across, right])
    if taper:
        pen.shape(top, fill and mix(fill, pen.style.paper, 0.4))
