"""Read geometric statements and bearings, whose meaning no arithmetic can give."""

import re
from fractions import Fraction

from lm_eval_tasks.grading.expressions import POINT, figure_name
from lm_eval_tasks.grading.language import either, words
from lm_eval_tasks.grading.values import Statement

_SIGNS = {
    "∥": either("//", words("is parallel to", "平行于?")),
    "⊥": words("is perpendicular to", "垂直于?"),
    "≌": words("is congruent to", "全等于?"),
    "∽": words("is similar to", "相似于?"),
    "⊙": words("circle", "圆"),
    "△": words("triangle", "三角形"),
    "": either(words("line|segment|point", "直线|线段|点|Rt|的"), " "),
}
_LINES = re.compile(rf"((?:{POINT}){{2}}|[a-z](?:_?\d)?)([∥⊥])((?:{POINT}){{2}}|[a-z](?:_?\d)?)")
_TRIANGLES = re.compile(rf"△((?:{POINT}){{3}})([≌∽])△((?:{POINT}){{3}})")
_POSITION = re.compile(rf"({POINT})在([⊙△](?:{POINT})+)([内上外])[部面]?")
_MAY_BE_STATEMENT = re.compile("[∥⊥≌∽在]|//|平行|垂直|全等|相似| to ")

_POLES = {"N": 0, "北": 0, "E": 90, "东": 90, "S": 180, "南": 180, "W": 270, "西": 270}
_POLE = r"(?:[NESW](?:orth|ast|outh|est)?|[nesw](?:orth|ast|outh|est)|[北东南西])"
_DEGREES = r"(?P<angle>\d{1,2}(?:\.\d{1,9})?) ?(?:°|度|degrees)?"
_BEARINGS = [
    re.compile(rf"(?P<start>{_POLE}) ?{_DEGREES} ?(?P<towards>{_POLE})"),
    re.compile(rf"(?P<start>{_POLE})偏(?P<towards>{_POLE}) ?{_DEGREES}(?:的?方向上?)?"),
    re.compile(rf"{_DEGREES} (?P<towards>{_POLE}) of (?P<start>{_POLE})"),
]


def read_statement(text: str) -> Statement | None:
    """`AB ∥ CD`, `△ABC ≌ △DEF` or `点E在⊙O内`."""
    if not _MAY_BE_STATEMENT.search(text):
        return None
    plain = text
    for sign, spellings in _SIGNS.items():
        plain = re.sub(spellings, sign, plain)
    if lines := _LINES.fullmatch(plain):
        return Statement(text, (lines[2], *sorted(map(figure_name, (lines[1], lines[3])))))
    if triangles := _TRIANGLES.fullmatch(plain):
        # What is said is which corner goes with which.
        first, second = sorted((re.findall(POINT, triangles[n]) for n in (1, 3)), key=sorted)
        return Statement(text, (triangles[2], *sorted(zip(first, second, strict=True))))
    if position := _POSITION.fullmatch(plain):
        return Statement(text, (position[3], position[1], figure_name(position[2])))
    return None


def read_bearing(text: str) -> Statement | None:
    """`N 34° W`, `北偏西34°` or `56° north of west`, as degrees clockwise from north."""
    for form in _BEARINGS:
        if bearing := form.fullmatch(text):
            start, towards = (_POLES[bearing[pole][0].upper()] for pole in ("start", "towards"))
            if turn := {90: 1, 270: -1}.get((towards - start) % 360):
                return Statement(
                    text, ("bearing", (start + turn * Fraction(bearing["angle"])) % 360)
                )
    return None
