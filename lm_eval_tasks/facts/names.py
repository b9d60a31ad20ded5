"""One spelling for each segment, angle and polygon."""

import re

POINT = r"[A-Z][₀-₉]?′?"
# A name starts and ends at a word boundary, so that the T of "The" is no point.
START = r"(?<![A-Za-z])"
END = r"(?![A-Za-z₀-₉′])"
SEGMENT = rf"(?:{POINT}){{2}}{END}"
POLYGON = rf"(?:{POINT}){{3,8}}{END}"
ANGLE = rf"∠(?:(?:{POINT}){{3}}{END}|{POINT}{END}|\d{{1,2}}(?![\d°]|\.\d)|[α-ω])"
LINE = rf"(?:{SEGMENT}|[a-z][₀-₉]?{END})"


def points(name: str) -> list[str]:
    """The points in a name, in their order."""
    return re.findall(POINT, name)


def segment(name: str) -> str:
    """AB for AB and BA. A line named by a small letter keeps its name."""
    return "".join(sorted(points(name))) or name


def angle(name: str) -> str:
    """∠ABC for ABC and CBA. The vertex stays in the middle."""
    letters = points(name)
    return "∠" + ("".join(min(letters, letters[::-1])) or name.removeprefix("∠"))


def walks(count: int) -> list[list[int]]:
    """Every way round a polygon, from any vertex and in either direction."""
    return [
        [(start + direction * step) % count for step in range(count)]
        for start in range(count)
        for direction in (1, -1)
    ]


def polygon(name: str) -> str:
    """ABCD for BCDA and DCBA, but not for ACBD, which is another polygon."""
    letters = points(name)
    return min(("".join(letters[i] for i in walk) for walk in walks(len(letters))), default="")


def corresponding(first: str, second: str) -> tuple[str, str]:
    """One spelling of two polygons that keeps which vertex corresponds to which."""
    one, other = points(first), points(second)
    return min(
        ("".join(a[i] for i in walk), "".join(b[i] for i in walk))
        for a, b in ((one, other), (other, one))
        for walk in walks(len(one))
    )
