"""Read a FormalGeo folder, so that its problems cannot be solved without their diagrams.

FormalGeo's statements repeat what the diagram shows, so the question is rebuilt from the facts
that a diagram cannot show.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lm_eval_tasks.core.drawn import Drawn, DrawnCircle
from lm_eval_tasks.facts import POINT, points, read_facts
from lm_eval_tasks.grading.notation import split
from lm_eval_tasks.sources.rows import RowError
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError

_LISTS = ("construction_cdl", "text_cdl", "image_cdl")
_MAX_ANNOTATION = 500

# Relations with a standard mark. The annotators also list the others as visible, though nothing
# is drawn for them, so those are always stated in the question and never asked for.
_MARKED = {
    "Equal": "{} = {}",
    "PerpendicularBetweenLine": "{} ⊥ {}",
    "ParallelBetweenLine": "{} ∥ {}",
    "IsMidpointOfLine": "{} is the midpoint of {}",
    "IsBisectorOfAngle": "{} bisects ∠{}",
    "RightTriangle": "∠{} = 90°",
}
_UNMARKED = {
    "IsCentreOfCircle": "{0} is the centre of the circle",
    "IsTangentOfCircle": "{0} is tangent to the circle",
    "IsDiameterOfCircle": "{0} is a diameter",
    "SimilarBetweenTriangle": "△{} ∽ △{}",
    "SimilarBetweenQuadrilateral": "{} ∽ {}",
    "CongruentBetweenTriangle": "△{} ≌ △{}",
    "CongruentBetweenQuadrilateral": "{} ≌ {}",
    "EquilateralTriangle": "△{} is equilateral",
    "IsoscelesTriangle": "△{} is isosceles",
    **{
        shape: f"{{}} is a {shape.lower()}"
        for shape in ("Parallelogram", "Rectangle", "Rhombus", "Square", "Trapezoid", "Kite")
    },
}
_TERMS = {
    "LengthOfLine": "{}",
    "MeasureOfAngle": "∠{}",
    "MeasureOfArc": "arc {}",
    "LengthOfArc": "the length of arc {}",
    "AreaOfSector": "the area of sector {}",
    "RadiusOfCircle": "the radius",
    "DiameterOfCircle": "the diameter",
    **{
        f"{measure}Of{shape}": f"the {measure.lower()} of {{}}"
        for measure in ("Area", "Perimeter", "Height")
        for shape in ("Triangle", "Quadrilateral")
    },
    **{name: f"{name.lower()}({{}})" for name in ("Sin", "Cos", "Tan")},
}
_OPERATORS = {"Add": " + ", "Sub": " - ", "Mul": "·", "Div": "/"}


@dataclass(frozen=True)
class DiagramProblem:
    """An annotated diagram, as a test of perception.

    `question` is all the text that the model may see.
    `ei` holds the facts to be read from the diagram, and may be empty. `given` holds those that
    the question states, and the figure's make-up (`collinear(BDC)`), which the scorer needs to
    recognise other names of an angle. `skipped` holds annotations with no canonical form.
    `source` is the collection that it comes from, and `origin` what must therefore be said of a
    model that is trained on it.
    To solve it, `has_goal` says whether the question asks for anything, `answer` is the gold or
    empty, and `layout` says in sentences which lines and circles are drawn.
    `drawn` is the gold structure, or None where the file does not say which points are joined.
    """

    id: str
    image: Path
    question: str
    ei: tuple[str, ...]
    given: tuple[str, ...]
    skipped: tuple[str, ...]
    origin: str | None = None
    source: str = ""
    has_goal: bool = False
    answer: str = ""
    layout: tuple[str, ...] = ()
    drawn: Drawn | None = None


def formalgeo_folder(place: Path) -> Path | None:
    """`place` if it holds `problems`, or else its one subfolder that does, as in an archive."""
    if (place / "problems").is_dir():
        return place
    inside = [path.parent for path in place.glob("*/problems") if path.is_dir()]
    inside = [folder for folder in inside if (folder / "diagrams").is_dir()]
    return inside[0] if len(inside) == 1 else None


def read_formalgeo(folder: Path, faults: list[str] | None = None) -> list[DiagramProblem]:
    """Every problem in `folder/problems`, in numerical order, with its image in `diagrams`.

    A problem that cannot be read is an error, unless `faults` is given to collect such.
    """
    files = sorted((folder / "problems").glob("*.json"), key=lambda p: (len(p.stem), p.stem))
    files = [path for path in files if not path.name.startswith(".")]
    if not files:
        raise UserError(
            f"{folder} has no problems/*.json. "
            "Name the FormalGeo folder that holds problems/ and diagrams/."
        )
    problems = []
    for path in files:
        try:
            problems.append(_problem(path, folder / "diagrams"))
        except UserError as error:
            if faults is None:
                raise
            faults.append(str(error))
    return problems


def _problem(path: Path, diagrams: Path) -> DiagramProblem:
    row = _load(path)
    image = diagrams / Path(row["problem_img"]).name
    if not image.is_file():
        raise UserError(f"{path} names the diagram {image}, which is missing. Copy it there.")

    facts = {a: read_facts(_sentence(a) or "") for a in (*row["image_cdl"], *row["text_cdl"])}
    drawn = [a for a in row["image_cdl"] if _call(a)[0] in _MARKED]
    ei = {fact for a in drawn for fact in facts[a] if not fact.startswith("collinear")}
    # Compared as facts, since the text may spell a drawn fact the other way round.
    stated = [a for a in facts if a not in drawn and facts[a] and not facts[a] & ei]
    given = {fact for annotation in facts for fact in facts[annotation]} - ei
    goal, arguments = _call(row["goal_cdl"])
    wanted = _term(arguments[0]) if goal == "Value" and len(arguments) == 1 else None
    opening = "".join(f", {_sentence(annotation)}" for annotation in stated)
    answer = row.get("problem_answer")
    try:
        structure = Drawn.in_row(row.get) or _constructed(row)
    except RowError as error:
        raise UserError(f"{path}: {error}.") from error
    return DiagramProblem(
        id=path.stem,
        image=image,
        question=(f"In the diagram{opening}." if stated else "Look at the diagram.")
        + (f" Find {wanted}." if wanted else ""),
        ei=tuple(sorted(ei)),
        given=tuple(sorted(given | _structure(row))),
        skipped=tuple(annotation for annotation in facts if not facts[annotation]),
        source=str(row.get("source") or ""),
        has_goal=bool(wanted),
        answer=str(answer) if isinstance(answer, str | int | float) else "",
        layout=_layout(row),
        drawn=structure,
    )


def _load(path: Path) -> dict[str, Any]:
    fix = "Restore the file from the FormalGeo release."
    text = read_text(path)
    try:
        row = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({error}). {fix}") from error
    if not isinstance(row, dict):
        raise UserError(f"{path} does not hold one problem as a JSON object. {fix}")
    for key in ("problem_img", "goal_cdl"):
        if not isinstance(row.get(key), str):
            raise UserError(f"{path} needs a string in {key}. {fix}")
    for key in _LISTS:
        if not (isinstance(row.get(key), list) and all(isinstance(a, str) for a in row[key])):
            raise UserError(f"{path} needs a list of strings in {key}. {fix}")
    return row


def _call(annotation: str) -> tuple[str, list[str]]:
    """The name and arguments of `Name(a,b)`, or no name for anything else."""
    match = re.fullmatch(r"([A-Z][a-z]\w*)\((.*)\)", annotation.replace(" ", ""))
    if not match or len(annotation) > _MAX_ANNOTATION:
        return "", []
    return match[1], split(re.compile(","), match[2])[0]


def _term(text: str) -> str | None:
    name, arguments = _call(text)
    if not name:
        return text
    if name in ("MeasureOfArc", "LengthOfArc"):
        # The first letter names the circle.
        arguments = [argument[1:] for argument in arguments]
    elif name == "AreaOfSector":
        arguments = [argument[1:2] + argument[:1] + argument[2:] for argument in arguments]
    terms = [term for term in map(_term, arguments) if term]
    if len(terms) < len(arguments):
        return None
    if name in _OPERATORS:
        return "(" + _OPERATORS[name].join(t if t.isalnum() else f"({t})" for t in terms) + ")"
    return _TERMS[name].format(*terms) if name in _TERMS else None


def _sentence(annotation: str) -> str | None:
    name, arguments = _call(annotation)
    template = (_MARKED | _UNMARKED).get(name)
    terms = list(map(_term, arguments))
    if template is None or None in terms or len(terms) < template.count("{"):
        return None
    return template.format(*terms)


def _layout(row: dict[str, Any]) -> tuple[str, ...]:
    segments: set[str] = set()
    sentences = []
    for name, arguments in map(_call, row["construction_cdl"]):
        if name == "Shape":  # An edge of three letters is an arc.
            segments |= {"".join(sorted(edge)) for edge in arguments if len(edge) == 2}
        elif name == "Collinear":
            sentences.append(f"{', '.join(arguments[0])} lie on one line, in this order.")
        elif name == "Cocircular" and (points := "".join(arguments[1:])):
            order = ", in this order" if len(points) > 3 else ""
            sentences.append(f"Circle {arguments[0]} passes through {', '.join(points)}{order}.")
    drawn = [f"The segments are {', '.join(sorted(segments))}."] if segments else []
    return (*drawn, *sentences)


def _constructed(row: dict[str, Any]) -> Drawn | None:
    """The structure in `construction_cdl`. Without a `Shape`, it leaves plain segments out."""
    calls = list(map(_call, row["construction_cdl"]))
    if not any(name == "Shape" for name, _ in calls):
        return None
    lines, circles = [], []
    for name, arguments in calls:
        # Some annotators put a full stop for a comma.
        names = [points(text) for text in re.findall(f"(?:{POINT})+", ",".join(arguments))]
        if name == "Shape":  # An edge of three letters is an arc.
            lines += ["".join(sorted(edge)) for edge in names if len(edge) == 2]
        elif name == "Collinear":
            lines += ["".join(line) for line in names if len(line) > 1]
        elif name == "Cocircular" and len(names) == 2:
            # A circle goes by the letter at its centre.
            circles.append(DrawnCircle(centre=names[0][0], points="".join(names[1])))
    return (
        Drawn(drawn_lines=sorted(set(lines)), drawn_circles=circles) if lines or circles else None
    )


def _structure(row: dict[str, Any]) -> frozenset[str]:
    """The straight lines, and the points on each circle whose centre has a letter."""
    centres = {
        arguments[-1]: arguments[0]
        for name, arguments in map(_call, row["text_cdl"])
        if name == "IsCentreOfCircle"
    }
    parts = []
    for name, arguments in map(_call, row["construction_cdl"]):
        if name == "Collinear":
            parts.append(f"collinear({arguments[0]})")
        elif name == "Cocircular" and arguments[0] in centres:
            parts += [f"{point} ∈ ⊙{centres[arguments[0]]}" for point in "".join(arguments[1:])]
    return read_facts("; ".join(parts))
