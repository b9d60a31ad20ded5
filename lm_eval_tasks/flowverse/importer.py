"""Read FlowVerse responses that were collected with the authors' scripts.

No real response file has been seen, so responses are found by their field's name.
"""

import re

from lm_eval_tasks import catalog
from lm_eval_tasks.dataset import DataSet, refuse
from lm_eval_tasks.flowverse.benchmark import unhinted
from lm_eval_tasks.flowverse.data import load_flowverse, read_problem
from lm_eval_tasks.imported import Foreign, Imported
from lm_eval_tasks.kit import cot
from lm_eval_tasks.records import Attempt, Item, Record
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError, field_name
from mathflow_models.chat import Reply
from mathflow_models.errors import UserError

_FIELDS = ("responses", "response", "model_answer", "model_response", "output", "prediction")


def import_flowverse(file: Foreign) -> list[Imported]:
    file.takes("version", "data", "protocol")
    path, rows, source = file.path, file.rows, file.flags.get("data")
    protocol = file.flags.get("protocol", "script")
    versions = [task.variant for task in catalog.tasks("flowverse").values()]
    named = [name for name in versions if name in field_name(file.flags.get("version", path.stem))]
    if len(named) != 1:
        raise UserError(
            f"Cannot tell the version of {path}. Give --version: {', '.join(versions)}."
        )
    benchmark = unhinted(named[0])
    if not any(map(_responses, rows)):
        raise UserError(
            f"No responses in {path}: looked for {', '.join(_FIELDS)}, as a text, a list or "
            f"numbered fields. Its records have {', '.join(map(str, rows[0].fields))}."
        )
    problems = load_flowverse(source) if source else None
    if problems:
        refuse(problems.source, problems.faults)
    by_id = {problem.id: problem for problem in problems.problems} if problems else {}
    hinted = any(len(_responses(row)) > 1 for row in rows)
    data = DataSet[Record](str(path), Pictures([], []))

    def record(row: Row) -> Record | None:
        name = row.text("id") or row.key
        if not problems:
            if "answer" not in row:
                raise RowError("it holds no answer. Name the data set with --data")
            problem = read_problem(row, data.notes)
        else:
            problem = by_id.get(name or "")
            # One that the data set leaves out is named in its notes.
            if not problem and not any(name in ids for ids in problems.notes.values()):
                raise RowError(f"{source} has no problem {name}")
        if problem is None:
            return None
        data.sample |= problem.generated
        view = benchmark.view(problem)
        images = list(map(problems.pictures.load, view.images)) if problems else []
        item = benchmark.item(problem, view, images)
        hints = cot.hints(problem.steps, protocol) if hinted else []
        return Record(id=problem.id, item=item, attempts=_attempts(item, hints, _responses(row)))

    data.read(rows, record)
    refuse(str(path), data.faults)
    options = {"cot_steps": "all" if hinted else "none", "cot_protocol": protocol}
    notes = {note: ids for note, ids in data.notes.items() if note.startswith("left out")}
    return [Imported(f"flowverse_{named[0]}", data.problems, None, data.sample, options, notes)]


def _responses(row: Row) -> list[str | None]:
    """The unhinted response, then one for each step. None stands for a call that failed."""
    for name in _FIELDS:
        value = row.get(name)
        if isinstance(value, list):
            return [Row({name: entry}, row.where).literal(name) or None for entry in value]
        numbered = {
            int(found[1]): row.literal(key) or None
            for key in row.fields
            if (found := re.fullmatch(rf"{name}_?(\d{{1,3}})", field_name(key)))
        }
        if name in row:
            if 0 in numbered:
                raise RowError(f"both {name} and {name}_0 could be the unhinted response")
            numbered[0] = row.literal(name) or None
        if numbered:
            return [numbered.get(step) for step in range(min(min(numbered), 1), max(numbered) + 1)]
    return []


def _attempts(item: Item, hints: list[str], responses: list[str | None]) -> list[Attempt]:
    responses = responses or [None] * (len(hints) + 1)
    if len(responses) != len(hints) + 1:
        raise RowError(
            f"it has {len(responses)} responses, but needs {len(hints) + 1}: one without a hint, "
            "then one for each solution step"
        )
    missing = Reply(error="The imported file has no response here.")
    return [
        Attempt(
            step=step,
            hint_states_answer=step > 0 and cot.gives_away(hints[step - 1], item),
            reply=missing if text is None else Reply(text=text),
        )
        for step, text in enumerate(responses)
    ]
