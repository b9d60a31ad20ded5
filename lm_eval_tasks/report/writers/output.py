"""Write a document in the format that a file's name asks for."""

import logging
from collections.abc import Sequence
from pathlib import Path

from lm_eval_tasks.report.document import SIGNATURE, Chart, Document
from lm_eval_tasks.report.writers.browser import Browser
from lm_eval_tasks.report.writers.latex import latex
from lm_eval_tasks.report.writers.markdown import markdown
from lm_eval_tasks.report.writers.page import write_page
from lm_eval_tasks.report.writers.spreadsheet import is_our_spreadsheet, spreadsheet
from lm_eval_tasks.report.writers.tex import OTHER_SCRIPT
from lm_eval_tasks.runs.overwriting import check_replaceable, replacing
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

_TEXT_WRITERS = {".md": markdown, ".csv": spreadsheet, ".tex": latex}
TEXT_ENDINGS: tuple[str, ...] = tuple(_TEXT_WRITERS)
REPORT_ENDINGS: tuple[str, ...] = (".html", *TEXT_ENDINGS)
FIGURE_ENDINGS: tuple[str, ...] = (".pdf", ".svg", ".png")
_LARGEST_FIGURE = 2**24


def check_formats(paths: Sequence[Path], endings: Sequence[str] = REPORT_ENDINGS) -> None:
    """Refuse a path with another ending, or with a file that we did not write.

    Call it before the runs are read, which may take a while.
    """
    for path in paths:
        ending = path.suffix.lower()
        if ending not in endings:
            hint = " A figure needs --figure NAME." if ending in FIGURE_ENDINGS else ""
            raise UserError(
                f"{path} names no format for this. End --out with {', '.join(endings[:-1])} or "
                f"{endings[-1]}.{hint}"
            )
        check_replaceable(path, _is_ours)


def write_document(document: Document, browser: Browser, path: Path) -> None:
    """Write a document in any format. Only a page has the problem browser."""
    if path.suffix.lower() in TEXT_ENDINGS:
        write_as_text(document, path)
    else:
        exports = {ending: writer(document) for ending, writer in _TEXT_WRITERS.items()}
        write_page(document, browser, exports, path)


def write_figure(chart: Chart, path: Path) -> None:
    """Write a chart as PDF, SVG or PNG."""
    from lm_eval_tasks.report.writers.figures import draw

    with replacing(path) as draft:
        draft.write_bytes(draw(chart, path.suffix.lower().removeprefix(".")))


def write_as_text(document: Document, path: Path) -> None:
    """Write a document as Markdown, CSV or LaTeX."""
    ending = path.suffix.lower()
    text = _TEXT_WRITERS[ending](document)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")
    if ending == ".tex" and f"{OTHER_SCRIPT}{{" in text:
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
    first_line = start.partition("\n")[0].rstrip()
    return SIGNATURE in start[:200] or is_our_spreadsheet(first_line)
