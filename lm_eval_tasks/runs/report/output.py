"""Write a document in the format that a file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

from lm_eval_tasks.runs.replacing import check_replaceable, replacing
from lm_eval_tasks.runs.report.document import SIGNATURE, Document
from lm_eval_tasks.runs.report.latex import latex
from lm_eval_tasks.runs.report.markdown import markdown
from lm_eval_tasks.runs.report.page import write_page
from lm_eval_tasks.runs.report.problems import Browser
from lm_eval_tasks.runs.report.spreadsheet import FIELDS, spreadsheet
from mathflow_models.errors import UserError

_FORMATS = {".md": markdown, ".csv": spreadsheet, ".tex": latex}


def check_formats(paths: Sequence[Path]) -> None:
    """Before the runs are read, which may take a while."""
    for path in paths:
        if path.suffix.lower() not in (".html", *_FORMATS):
            raise UserError(f"{path} names no format. End --out with .html, .md, .csv or .tex.")
        check_replaceable(path, _is_ours)


def write_document(document: Document, browser: Browser, path: Path) -> None:
    if writer := _FORMATS.get(path.suffix.lower()):
        with replacing(path) as draft:
            draft.write_text(writer(document), encoding="utf-8", errors="replace")
    else:
        write_page(document, browser, {end: to(document) for end, to in _FORMATS.items()}, path)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(200).decode("utf-8-sig", errors="replace")
    return SIGNATURE in start or start.startswith(",".join(FIELDS))
