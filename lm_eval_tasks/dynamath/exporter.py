"""DynaMath's own table of results, and the responses behind it."""

from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from lm_eval_tasks.core.records import Record
from lm_eval_tasks.dynamath.data import members, their_type
from lm_eval_tasks.dynamath.importer import COLUMNS, MARKS, SEED
from lm_eval_tasks.interop.exporting import BenchmarkExport, ExportFile, response_text
from lm_eval_tasks.runs.escaping import cell_text, csv_text
from mathflow_models.errors import UserError


def files(export: BenchmarkExport) -> Iterator[ExportFile]:
    """The table of marks, and a file of the responses."""
    for records in export.records.values():
        yield ExportFile(
            f"{export.stem}-result.csv", csv_text(_marks(records)), ["These marks are ours."]
        )
        note = "The authors' scripts read no file of responses, so this is VLMEvalKit's layout."
        rows = [_response(index, record) for index, record in enumerate(records, 1)]
        yield ExportFile.json(f"{export.stem}_DynaMath.json", rows, note)


def _marks(records: Sequence[Record]) -> Iterator[list[object]]:
    by_id = {record.id: record for record in records}
    words = {is_correct: word for word, is_correct in MARKS.items()}
    yield [SEED, *COLUMNS, "# of correct per question", "Topic", "Difficulty Level"]
    seeds = []
    for names in dict.fromkeys(tuple(members(name)) for name in by_id):
        if lacking := [name for name in names if name not in by_id]:
            raise UserError(
                f"DynaMath's table needs every variant, and the run lacks {lacking[0]}."
            )
        marks = [by_id[name].attempts[0].correct for name in names]
        seeds.append(marks)
        about = (cell_text(by_id[names[0]].item.tags[tag]) for tag in ("subject", "level"))
        seed = f"Q{names[0].rpartition('-')[0]}"
        yield [seed, *(words[mark] for mark in marks), sum(marks), *about]
    counts = list(map(sum, zip(*seeds, strict=True)))
    yield ["# of correct per variant", *counts, "", "", ""]
    yield ["A_avg", *(f"{100 * count / len(seeds):.2f}" for count in counts), "", "", ""]


def _response(index: int, record: Record) -> dict[str, object]:
    item = record.item
    seed, _, variant = record.id.rpartition("-")
    options = " ".join(f"({ascii_uppercase[n]}) {text}" for n, text in enumerate(item.choices))
    return {
        "index": index,
        "qid": int(seed) if seed.isdecimal() else seed,
        "varid": int(variant),
        "question": f"{item.question} Choices: {options}" if options else item.question,
        "answer": item.gold,
        "answer_type": their_type(item.tags["answer_type"]),
        "subject": item.tags["subject"],
        "knowledge_level": item.tags["level"],
        "prediction": response_text(record.attempts[0]),
    }
