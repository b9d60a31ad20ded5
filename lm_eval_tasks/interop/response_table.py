"""Import a table that has only ids and responses, for any task. `--data` holds the problems."""

from lm_eval_tasks.cot_e import Hinted
from lm_eval_tasks.dataset import Notes
from lm_eval_tasks.interop.formats import ExternalFile, Imported
from lm_eval_tasks.interop.matching import Matcher
from lm_eval_tasks.interop.result_files import RESPONSE_FIELDS, EvalTool
from lm_eval_tasks.sources.rows import Row, RowError

NAME = "a table of responses"
_ID_FIELDS = ("pid", "problem_index", "id", "question_id")


def fits(file: ExternalFile) -> bool:
    """Whether the file gives responses by id."""
    return _is_one_object_of_texts(file) or bool(_response_field(file) and _has_ids(file))


def read(file: ExternalFile, task: str) -> Imported:
    """Each response with the problem of its id. An `answer` in the table must be the data's."""
    if _is_one_object_of_texts(file):
        entries = file.rows[0].fields.items()
        rows = [Row({"response": text}, f"{file.path.name}, {key}", key) for key, text in entries]
        file = ExternalFile(file.path, rows, file.flags)
    matcher = Matcher(file, EvalTool(NAME, (str(_response_field(file)),)), task)

    def problem(row: Row, _: Notes) -> object:
        ids = (row.label(field) for field in _ID_FIELDS)
        name = next(filter(None, ids), row.key)
        if not name:
            raise RowError("it has no id")
        # A column of floats writes the id 7 as 7.0.
        found = matcher.named(name if name in matcher.by_id else name.removesuffix(".0"))
        if row.get("answer") is not None:
            matcher.check_gold(found, row.literal("answer"))
        return found

    part = matcher.imported(problem)
    part.model = file.rows[0].label("model") or file.path.stem
    if isinstance(matcher.benchmark, Hinted):
        part.options = {"cot_steps": "none"}
    return part


def _response_field(file: ExternalFile) -> str | None:
    return next(filter(file.has, RESPONSE_FIELDS), None)


def _has_ids(file: ExternalFile) -> bool:
    return any(map(file.has, _ID_FIELDS)) or file.rows[0].key is not None


def _is_one_object_of_texts(file: ExternalFile) -> bool:
    """Whether it is like `{"1": "It is 12.", "2": "B"}`, which is read as a single record."""
    if len(file.rows) > 1 or _response_field(file) or _has_ids(file):
        return False
    return all(isinstance(value, str | None) for value in file.rows[0].fields.values())
