"""Write a document in the format that a file's name asks for."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lm_eval_tasks.report.document import SIGNATURE, Chart, Document
from lm_eval_tasks.report.paper import sheet_of
from lm_eval_tasks.report.writers.browser import Browser
from lm_eval_tasks.report.writers.latex import latex
from lm_eval_tasks.report.writers.markdown import markdown
from lm_eval_tasks.report.writers.page import write_page
from lm_eval_tasks.report.writers.paper_latex import paper_latex
from lm_eval_tasks.report.writers.paper_text import CAVEATS, paper_markdown, paper_spreadsheet
from lm_eval_tasks.report.writers.spreadsheet import FIELDS, spreadsheet
from lm_eval_tasks.report.writers.tex import OTHER_SCRIPT
from lm_eval_tasks.runs.replacing import check_replaceable, replacing
from lm_eval_tasks.runs.scored import ScoredRun
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

_FORMATS = {".md": markdown, ".csv": spreadsheet, ".tex": latex}
_FOR_PAPERS = {".md": paper_markdown, ".csv": paper_spreadsheet, ".tex": paper_latex}
REPORT_ENDINGS, PAPER_ENDINGS = (".html", *_FORMATS), tuple(_FOR_PAPERS)
FIGURE_ENDINGS: tuple[str, ...] = (".pdf", ".svg", ".png")
_LARGEST_FIGURE = 2**24


def check_formats(paths: Sequence[Path], endings: Sequence[str] = REPORT_ENDINGS) -> None:
    """Before the runs are read, which may take a while."""
    for path in paths:
        if (ending := path.suffix.lower()) not in endings:
            raise UserError(
                f"{path} names no format for this. End --out with {', '.join(endings[:-1])} or "
                f"{endings[-1]}.{' A figure needs --figure NAME.' * (ending in FIGURE_ENDINGS)}"
            )
        check_replaceable(path, _is_ours)


def write_document(document: Document, browser: Browser, path: Path) -> None:
    if writer := _FORMATS.get(path.suffix.lower()):
        _write_text(writer(document), path)
    else:
        write_page(document, browser, {end: to(document) for end, to in _FORMATS.items()}, path)


def write_for_paper(document: Document, runs: Sequence[ScoredRun], path: Path) -> None:
    sheets = [sheet_of(table, runs) for table in document.tables]
    _write_text(_FOR_PAPERS[path.suffix.lower()](sheets), path)


def write_figure(chart: Chart, path: Path) -> None:
    from lm_eval_tasks.report.writers.figures import draw

    with replacing(path) as draft:
        draft.write_bytes(draw(chart, path.suffix.lower()[1:]))


def _write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
    if path.suffix.lower() == ".tex" and f"{OTHER_SCRIPT}{{" in text:
        logger.warning(
            "%s has text in another script, for which pdfLaTeX prints a placeholder. XeLaTeX and "
            "LuaLaTeX print it.",
            path,
        )


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        if path.suffix.lower() in FIGURE_ENDINGS:
            return SIGNATURE.encode() in file.read(_LARGEST_FIGURE)
        start = file.read(2**14).decode("utf-8-sig", errors="replace")
    headings = start.partition("\n")[0].rstrip()
    return (
        SIGNATURE in start[:200] or start.startswith(",".join(FIELDS)) or headings.endswith(CAVEATS)
    )
