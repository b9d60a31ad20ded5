"""Reads the tool's `arguments` object, refusing what it cannot read rather than guessing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mathflow_models.errors import suggestion
from mathflow_models.plotting import limits
from mathflow_models.plotting.arithmetic import Array
from mathflow_models.plotting.formula import Formula
from mathflow_models.plotting.grammar import branches, parse
from mathflow_models.plotting.limits import Budget, PlotError
from mathflow_models.plotting.meaning import Definitions, Reader
from mathflow_models.plotting.tokens import tokenise

CATEGORIES = ("intersections", "extrema", "intercepts", "zeros")
_KEYS = (
    *("rationale", "expressions", "bounds", "probe_points", "width", "height"),
    "hide_coordinates",
    *(f"label_{category}" for category in CATEGORIES),
)
_DEFAULT_BOUNDS = {"left": -10.0, "right": 10.0, "bottom": -10.0, "top": 10.0}


@dataclass(frozen=True)
class Window:
    """The part of the plane that is shown."""

    left: float
    right: float
    bottom: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def unit(self, points: Array) -> Array:
        """Rows of (x, y), rescaled so that the window is the unit square."""
        scaled: Array = (points - [self.left, self.bottom]) / [self.width, self.height]
        return scaled

    def contains(self, points: Array) -> Array:
        """For each row of (x, y), whether it lies in the window or on its edge."""
        return np.asarray((abs(self.unit(points) - 0.5) <= 0.5 + 1e-9).all(axis=-1))


@dataclass(frozen=True)
class PlotRequest:
    """The checked arguments of one call."""

    expressions: list[str]
    window: Window
    size: tuple[int, int]
    categories: list[str]
    """The kinds of point to mark."""
    coordinates: bool
    """Whether marked points are labelled with their coordinates."""
    probes: list[tuple[float, float]]
    warnings: list[str]


def read_request(arguments: object) -> PlotRequest:
    """Check the arguments and fill in their defaults. Raises PlotError."""
    if not isinstance(arguments, Mapping):
        raise PlotError("The arguments must be a JSON object.")
    warnings = [
        f"Unknown argument {key[:40]!r} was ignored.{suggestion(key[:40], _KEYS)}"
        for key in sorted(str(key) for key in arguments if key not in _KEYS)[:3]
    ]
    width = _pixels(arguments, "width", 1280, limits.MIN_SIZE[0], limits.MAX_SIZE[0])
    height = _pixels(arguments, "height", 720, limits.MIN_SIZE[1], limits.MAX_SIZE[1])
    return PlotRequest(
        expressions=_expressions(arguments.get("expressions")),
        window=_window(arguments.get("bounds")),
        size=(width, height),
        categories=[name for name in CATEGORIES if _is_on(arguments.get(f"label_{name}"))],
        coordinates=not _is_on(arguments.get("hide_coordinates")),
        probes=_probes(arguments.get("probe_points")),
        warnings=warnings,
    )


def _is_on(flag: object) -> bool:
    if isinstance(flag, str):
        return flag.strip().lower() in ("true", "1", "yes", "y", "on")
    return isinstance(flag, int | float) and bool(flag)


def _expressions(given: object) -> list[str]:
    example = 'such as [{"latex": "y=x^2"}]'
    if not isinstance(given, list | tuple) or not given:
        raise PlotError(f"expressions must be a non-empty list {example}.")
    if len(given) > limits.MAX_EXPRESSIONS:
        raise PlotError(f"Give at most {limits.MAX_EXPRESSIONS} expressions in one call.")
    texts = [item.get("latex") if isinstance(item, Mapping) else item for item in given]
    if not all(isinstance(text, str) for text in texts):
        raise PlotError(f"Each of the expressions needs a latex string, {example}.")
    return [str(text) for text in texts]


def _number(given: object, role: str) -> float:
    value = math.nan
    if isinstance(given, str):
        value = _arithmetic(given)
    elif isinstance(given, int | float) and not isinstance(given, bool) and abs(given) < 1e300:
        value = float(given)
    if not abs(value) <= limits.MAX_BOUND:
        raise PlotError(
            f'{role} must be a number, or arithmetic such as "2*pi", '
            f"no larger than {limits.MAX_BOUND:g} in size."
        )
    return value


def _arithmetic(text: str) -> float:
    """The value of a text such as `2*pi`, or NaN if it is not one number."""
    try:
        sides = [side for part in branches(parse(tokenise(text))) for side in branches(part)]
        value = Reader(Definitions(), Budget(limits.ROW_WORK // 100)).read(sides[0], {})
    except PlotError:
        return math.nan
    return value.value if isinstance(value, Formula) and len(sides) == 1 else math.nan


def _window(given: object) -> Window:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not set(given) <= set(_DEFAULT_BOUNDS):
        raise PlotError("bounds must be an object with the keys left, right, bottom and top.")
    edges = {
        key: default if given.get(key) is None else _number(given[key], f"bounds.{key}")
        for key, default in _DEFAULT_BOUNDS.items()
    }
    for low, high in (("left", "right"), ("bottom", "top")):
        if edges[low] >= edges[high]:
            raise PlotError(f"bounds.{low} must be less than bounds.{high}.")
        if edges[high] - edges[low] < limits.MIN_SPAN * max(1, abs(edges[low])):
            raise PlotError(f"bounds.{low} and bounds.{high} are too close together. Zoom out.")
    return Window(**edges)


def _pixels(arguments: Mapping[Any, Any], key: str, default: int, least: int, most: int) -> int:
    pixels = default if arguments.get(key) is None else round(_number(arguments[key], key))
    if not least <= pixels <= most:
        raise PlotError(f"{key} must be from {least} to {most} pixels. Leave it out for {default}.")
    return pixels


def _probes(given: object) -> list[tuple[float, float]]:
    given = [] if given is None else given
    if not isinstance(given, list | tuple) or not all(isinstance(p, Mapping) for p in given):
        raise PlotError('probe_points must be a list such as [{"x": 1, "y": 2}].')
    if len(given) > limits.MAX_PROBES:
        raise PlotError(f"Give at most {limits.MAX_PROBES} probe_points.")
    return [
        (_number(probe.get("x"), "A probe's x"), _number(probe.get("y"), "A probe's y"))
        for probe in given
    ]
