"""Read FlowVerse responses: the three files of the authors' scripts, or any records with some."""

import re

from lm_eval_tasks import catalog, cot_e
from lm_eval_tasks.core.records import Attempt, Item, Record
from lm_eval_tasks.dataset import DataSet, refuse, refuse_import
from lm_eval_tasks.flowverse.benchmark import FlowVerse, unhinted
from lm_eval_tasks.flowverse.data import FlowVerseProblem, read_problem
from lm_eval_tasks.flowverse.options import FlowVerseOptions
from lm_eval_tasks.harness.loading import load_identified
from lm_eval_tasks.interop.formats import ExternalFile, Format, Imported
from lm_eval_tasks.interop.matching import NO_IMAGE, ODD
from lm_eval_tasks.interop.result_files import RESPONSE_FIELDS, mark_in, reply_in
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError, field_name, is_absent
from mathflow_models.chat import Message, Reply
from mathflow_models.errors import UserError

_FIELDS = ("responses", *RESPONSE_FIELDS)
_STEP = "response_step"
_FAILED = Reply(error="The imported file has no response here.")


def _named(file: ExternalFile) -> list[str]:
    """The authors' scripts call the raw problems `v7`."""
    said = field_name(file.flags.get("version") or file.variant or file.path.stem)
    versions = [task.variant for task in catalog.tasks("flowverse").values()]
    found = [version for version in versions if version != "raw" and version in said]
    return found or ["raw"] * bool(re.search(r"(?<![a-z])raw|(?<![a-z])v7$", said))


def _tells(file: ExternalFile) -> bool:
    fields = file.has("only_question") or file.has(f"{_STEP}0")
    return fields or "version" in file.flags or file.is_named("flowverse") or bool(_named(file))


def _fits(file: ExternalFile) -> bool:
    """Another tool's columns rule it out, unless the user says otherwise."""
    others = file.has("doc_id", "filtered_resps") or file.has("index", "prediction")
    return not others or file.has("id") or bool(file.flags.keys() - {"data"})


def import_flowverse(file: ExternalFile) -> list[Imported]:
    path, rows, source = file.path, file.rows, file.flags.get("data")
    protocol = file.flags.get("protocol", "script")
    if len(named := _named(file)) != 1:
        versions = ", ".join(task.variant for task in catalog.tasks("flowverse").values())
        raise UserError(f"Cannot tell the version of {path}. Give --version: {versions}.")
    benchmark, model = unhinted(named[0]), None
    if file.has(f"{_STEP}0"):
        # Their scripts write a record many times, and read the last.
        rows = list({row.label("id") or row.key or row.where: row for row in rows}.values())
        mode = "(?:(?:extract|score)_)?(?:(?:text|vision)_[a-z]+|v7)"
        model = found[1] if (found := re.fullmatch(f"(?i)(.+?)_{mode}", path.stem)) else None
    if not any(map(_responses, rows)):
        raise UserError(
            f"No responses in {path}: looked for {', '.join(_FIELDS)}, as a text, a list or "
            f"numbered fields. Its records have {', '.join(map(str, rows[0].fields))}."
        )
    problems = _load(source, named[0]) if source else None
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
                if len(data.notes.get(ODD, ())) >= len(problems.odd):
                    raise RowError(f"{source} has no problem {name}")
                data.notes[ODD].append(str(name))
        if problem is None:
            return None
        data.sample |= problem.generated
        view = benchmark.view(problem)
        found = list(filter(problems.pictures.has, view.images)) if problems else []
        if lacking := bool(problems) and len(found) < len(view.images):
            data.notes[NO_IMAGE].append(problem.id)
        images = list(map(problems.pictures.load, found)) if problems else []
        item = benchmark.item(problem, view, images)
        hints = cot_e.hints(problem.steps, protocol) if hinted else []
        attempts = _attempts(item, hints, _responses(row))
        return Record(id=problem.id, item=item, attempts=attempts, lacks_images=lacking)

    data.read(rows, record)
    refuse_import(data)
    options = {"cot_steps": "all" if hinted else "none", "cot_protocol": protocol}
    notes = {note: ids for note, ids in data.notes.items() if note.leaves_out or note == NO_IMAGE}
    return [Imported(f"flowverse_{named[0]}", data.problems, model, data.sample, options, notes)]


def _load(source: str, version: str) -> DataSet[FlowVerseProblem]:
    data = load_identified(FlowVerse(version, FlowVerseOptions(flowverse_data=source))).excused()
    refuse(data.source, data.faults)
    return data


def _responses(row: Row) -> list[Attempt]:
    """The unhinted response, then one for each step."""
    if f"{_STEP}0" in row or "solution_step" in row:
        return _by_their_scripts(row)
    for name in _FIELDS:
        value = row.get(name)
        if isinstance(value, list):
            return [Attempt(reply=_reply(Row({name: entry}, row.where), name)) for entry in value]
        numbered = _numbered(row, name)
        if name in row:
            if 0 in numbered:
                raise RowError(f"both {name} and {name}_0 could be the unhinted response")
            numbered[0] = name
        if numbered:
            steps = range(min(min(numbered), 1), max(numbered) + 1)
            return [Attempt(reply=_reply(row, numbered.get(step, ""))) for step in steps]
    return []


def _numbered(row: Row, name: str) -> dict[int, str]:
    found = ((re.fullmatch(rf"{name}_?(\d{{1,3}})", field_name(key)), key) for key in row.fields)
    return {int(number[1]): key for number, key in found if number}


def _by_their_scripts(row: Row) -> list[Attempt]:
    """Their `solution` starts with an empty step for the unhinted question."""
    count = max(_numbered(row, _STEP), default=0) + 1
    solution = row.entries("solution")
    steps = list(range(count))
    if solution and is_absent(solution[0]):
        # They also ask with an entry that is no step, which we do not.
        asked = (n for n in range(1, len(solution)) if not is_absent(solution[n]))
        steps = [0, *asked, *range(len(solution), count)]
    return [
        Attempt(
            prompt=[Message.of("user", query).to_json()]
            if (query := row.label(f"query_{n}"))
            else [],
            reply=_reply(row, f"{_STEP}{n}"),
            their_mark=mark_in(row, [f"score_step{n}"], [f"extraction_step{n}"]),
        )
        for n in steps
    ]


def _reply(row: Row, name: str) -> Reply:
    """The authors' client answers `None` once its retries are spent."""
    return _FAILED if row.get(name) is None else reply_in(row, name)


def _attempts(item: Item, hints: list[str], responses: list[Attempt]) -> list[Attempt]:
    responses = responses or [Attempt(reply=_FAILED) for _ in range(len(hints) + 1)]
    if len(responses) != len(hints) + 1:
        raise RowError(
            f"it has {len(responses)} responses, but needs {len(hints) + 1}: one without a hint, "
            "then one for each solution step"
        )
    for step, (attempt, hint) in enumerate(zip(responses[1:], hints, strict=True), 1):
        attempt.step, attempt.hint_states_answer = step, cot_e.gives_away(hint, item)
    return responses


FORMATS = [
    Format("FlowVerse's scripts", _fits, _tells, import_flowverse, ("version", "data", "protocol"))
]
