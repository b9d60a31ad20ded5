"""Word a problem as a record in FlowVerse's layout."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from lm_eval_tasks.facts import read_facts, score_facts
from lm_eval_tasks.generated.catalog import SUBJECTS, all_families
from lm_eval_tasks.generated.checks import FalseProblem
from lm_eval_tasks.generated.exact import exact
from lm_eval_tasks.generated.language import Statement, Text, reletter, sentence, statement
from lm_eval_tasks.generated.problems import GENERATOR_VERSION, GeneratedProblem, Split

if TYPE_CHECKING:
    from PIL.Image import Image

FORMAT = 1
ABSENT = "None"
IMAGES = ("img_1", "img_5", "img_6")

_GIVEN = Text("It is given that", "已知")
_DERIVED = Text("It can be shown that", "可以推得")


def record(problem: GeneratedProblem, index: int, seed: int, split: Split) -> dict[str, Any]:
    """The problem as it is stored. Its images are named here, and written by the caller."""
    draft, language, letters = problem.draft, problem.language, problem.letters
    family = all_families()[problem.family]
    name = f"{split}-{seed}-{index:05}"
    description = reletter(draft.description[language], letters)
    ei = reletter(sentence(_GIVEN, list(map(statement, draft.given)), language), letters)
    rp = reletter(sentence(_DERIVED, list(map(statement, draft.derived)), language), letters)
    question = reletter(_question(problem), letters)
    steps = [reletter(step[language], letters) for step in draft.steps]
    unit = "°" if draft.goal.scale == "angle" else ""
    answer = exact(draft.answer)
    options = problem.options
    return {
        "id": name,
        "question": f"{description} {ei} {question}",
        "fully_question": f"{description} {ei} {question}",
        "DI": description,
        "IP": rp,
        "EC1": ei,
        "EC2": ABSENT,
        "only_question": question,
        "choices": [f"{option}{unit}" for option in options] if options else [ABSENT],
        "question_type": "multi_choice" if options else "free_form",
        "answer": "ABCD"[options.index(answer)] if options else f"{answer}{unit}",
        "analyse": " ".join(steps),
        "solution": steps,
        **{field: f"images/{name}_{field[-1]}.png" for field in IMAGES},
        "language": language,
        "subject": SUBJECTS[family.subject],
        "subfield": family.subfield,
        "generated": {
            "format": FORMAT,
            "generator": GENERATOR_VERSION,
            "family": problem.family,
            "seed": seed,
            "split": split,
        },
        "facts": _facts(problem),
        "statements": {
            part: [reletter(statement(item).fact, letters) for item in items]
            for part, items in (("ei", draft.given), ("rp", draft.derived))
        },
    }


def diagram_record(
    seed: int, split: Split, number: int
) -> tuple[dict[str, Any], dict[str, "Image"]]:
    """The fields that `mathflow_perception` reads of a textbook diagram, and its picture."""
    from lm_eval_tasks.generated.textbook import diagrams as textbook

    diagram = textbook.draw_diagram(seed, split, number)
    name = f"{split}-{seed}-{number:05}"
    structure = diagram.layout.structure
    made = {"generator": textbook.VERSION, "style": "textbook", "seed": seed, "split": split}
    fields = {
        "id": name,
        "only_question": textbook.QUESTION,
        "img_5": f"images/{name}_5.png",
        "language": "en",
        "generated": {"format": FORMAT, **made},
        "facts": diagram.facts,
        "drawn_lines": structure.drawn_lines(),
        "drawn_circles": [{"centre": c, "points": on} for c, on in structure.drawn_circles()],
    }
    return fields, {"img_5": diagram.picture}


def _question(problem: GeneratedProblem) -> str:
    goal = problem.draft.goal
    form = Text("What is {}?", "{}是多少？") if problem.options else Text("Find {}.", "求{}。")
    parts = [goal.setting[problem.language]] if goal.setting else []
    parts.append(form[problem.language].format(goal.name[problem.language]))
    return (" " if problem.language == "en" else "").join(parts)


def _facts(problem: GeneratedProblem) -> dict[str, list[str]]:
    """The gold facts for EI and RP, and the `neutral` ones.

    Those are true as well, and so cost a model nothing: the figure's structure and the steps'
    results.
    """
    draft = problem.draft

    def lettered(facts: Iterable[str]) -> str:
        return reletter("; ".join(facts), problem.letters)

    def canonical(items: Iterable[str | Statement]) -> frozenset[str]:
        read = {item: read_facts(lettered([statement(item).fact])) for item in items}
        if lost := [item for item, facts in read.items() if not facts]:
            raise FalseProblem(f"{lost} in the letters {problem.letters} cannot be read as facts")
        return frozenset().union(*read.values())

    ei, rp = canonical(draft.given), canonical(draft.derived)
    structure = read_facts(lettered(draft.figure.structure()))
    found = [step.result for step in draft.steps]
    if draft.goal.scale == "angle":
        found += draft.figure.whole_angles()
    # Only what does not already follow from the gold facts, which must stay worth their credit.
    results = score_facts(lettered(found), ei | rp, structure).extra
    return {"ei": sorted(ei), "rp": sorted(rp), "neutral": sorted({*structure, *results})}
