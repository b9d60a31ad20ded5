"""Read MathVerse results: the authors' records with a `model_answer`, and those of other tools."""

from collections import Counter
from collections.abc import Iterator

from lm_eval_tasks.dataset import Note, Notes
from lm_eval_tasks.grading.options import options_named_in
from lm_eval_tasks.interop.formats import ExternalFile, Imported
from lm_eval_tasks.interop.matching import Matcher
from lm_eval_tasks.interop.result_files import LMMS_EVAL, VLMEVALKIT, EvalTool, object_in
from lm_eval_tasks.mathverse.data import (
    VERSIONS,
    MathVerseProblem,
    questions_in,
    read_problem,
    version_of,
)
from lm_eval_tasks.sources.rows import Row
from mathflow_models.errors import UserError

AUTHORS = EvalTool(
    "MathVerse's scripts", ("model_answer", "problem_version"), ("judgement",), ("extraction",)
)


def _read(file: ExternalFile, tool: EvalTool) -> list[Imported]:
    # The authors' first layout numbered its records, and not its problems.
    whole = tool is AUTHORS and file.has("problem_index")
    rows = file.rows if whole else list(_as_records(file))
    if stray := next((row for row in rows if version_of(row) not in VERSIONS), None):
        raise UserError(
            f"{stray.where}: cannot tell its version. Give --task, such as mathverse_text_lite."
        )
    worded = questions_in(rows)

    def problem(row: Row, notes: Notes) -> MathVerseProblem:
        if not file.has("problem_index"):
            notes[Note("numbered by their order, as the file has no problem_index")] += [
                row.text("problem_index")
            ]
        # What was asked plays no part in grading.
        row = row.but(query_cot="unknown", metadata=object_in(row, "metadata", "category"))
        return read_problem(row, worded, notes, has_image=False)

    return [
        Matcher(file, tool, f"mathverse_{version}").imported(problem, own)
        for version in VERSIONS
        if (own := [row for row in rows if version_of(row) == version])
    ]


def _as_records(file: ExternalFile) -> Iterator[Row]:
    named = file.variant or next(filter(file.is_named, VERSIONS), "")
    counts = Counter[str]()
    for row in file.rows:
        version = version_of(row) if row.get("problem_version") else named
        counts[version] += 1
        prompt = row.text("question").partition("Question:")
        # Vision Only's prompt holds only instructions.
        question = row.text("question_for_eval") or (
            "" if version == "vision_only" else (prompt[2] or prompt[0]).strip()
        )
        is_choice = options_named_in(question, row.literal("answer"))
        yield row.but(
            problem_version=version,
            problem_index=row.get("problem_index") or counts[version],
            question=question,
            question_type=row.get("question_type")
            or ("multi-choice" if is_choice else "free-form"),
        )


FORMATS = [
    tool.format("mathverse", _read, "problem_version") for tool in (AUTHORS, VLMEVALKIT, LMMS_EVAL)
]
