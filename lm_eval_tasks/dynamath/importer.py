"""Read DynaMath results by other tools, and the authors' table of marks."""

from statistics import fmean

from lm_eval_tasks.core.records import Attempt, Item, Record, StoredVerdict
from lm_eval_tasks.dataset import Notes
from lm_eval_tasks.dynamath.benchmark import DynaMath, DynaMathOptions
from lm_eval_tasks.dynamath.data import VARIANTS, DynaMathProblem, read_problem
from lm_eval_tasks.interop.formats import ExternalFile, Format, Imported
from lm_eval_tasks.interop.matching import Matcher
from lm_eval_tasks.interop.result_files import LMMS_EVAL, VLMEVALKIT, EvalTool
from lm_eval_tasks.scoring.scores import with_bundle_scores
from lm_eval_tasks.sources.rows import Row, RowError
from mathflow_models.errors import UserError

SEED, MARKS = "Question ID", {"correct": True, "fail": False}
COLUMNS = [f"Variant {number}" for number in VARIANTS]


def _read(file: ExternalFile, tool: EvalTool) -> list[Imported]:
    matcher = Matcher(file, tool, "dynamath")
    if not file.has("qid", "varid"):
        return [matcher.imported(None)]
    # Ours count from 1, as the authors' do.
    shifts = {name: any(row.label(name) == "0" for row in file.rows) for name in ("qid", "varid")}

    def problem(row: Row, notes: Notes) -> DynaMathProblem:
        if not all(value.isdecimal() for value in row.require(*shifts)):
            raise RowError("its qid and varid should be whole numbers")
        seed, variant = (int(row.text(name)) + shift for name, shift in shifts.items())
        return read_problem(row.but(seed=seed, variant=variant), notes)

    return [matcher.imported(problem)]


def scores_of_marks(rows: list[Row]) -> dict[str, float]:
    """Our metrics, from the authors' `<model>-result.csv`."""
    records = []
    for row in (row for row in rows if row.label(SEED).removeprefix("Q").isdecimal()):
        for number, column in enumerate(COLUMNS, 1):
            if (mark := row.label(column)) not in MARKS:
                raise UserError(f"{row.where}: {column} should be correct or fail, not {mark!r}.")
            verdict = StoredVerdict(status="correct" if MARKS[mark] else "wrong", rule="published")
            name, item = f"{row.label(SEED)}-{number}", Item(question="", gold="")
            records.append(Record(id=name, item=item, attempts=[Attempt(verdict=verdict)]))
    benchmark = DynaMath("all", DynaMathOptions())
    scores = with_bundle_scores(benchmark, records, map(benchmark.scores, records))
    names = ("acc", "acc_worst") if scores else ()
    return {name: fmean(row[name] for row in scores if name in row) for name in names}


def _only_marks(file: ExternalFile) -> list[Imported]:
    said = " and ".join(f"{name} {value:.1%}" for name, value in scores_of_marks(file.rows).items())
    raise UserError(
        f"{file.path} holds DynaMath marks but no responses, so there is nothing to grade. Its "
        f"marks give {said or 'no score'}."
    )


FORMATS = [
    *(tool.format("dynamath", _read, "qid", "varid") for tool in (VLMEVALKIT, LMMS_EVAL)),
    Format(
        "DynaMath's scripts", lambda file: file.has(SEED, *COLUMNS), lambda _: True, _only_marks
    ),
]
