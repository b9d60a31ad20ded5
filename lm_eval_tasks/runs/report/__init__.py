"""Reports: `contents` makes a document of tables and findings, and `output` writes it."""

from lm_eval_tasks.runs.report.contents import comparison_of, report_of
from lm_eval_tasks.runs.report.output import check_formats, write_document
from lm_eval_tasks.runs.report.problems import Browser
from lm_eval_tasks.runs.report.terminal import print_document

__all__ = [
    "Browser",
    "check_formats",
    "comparison_of",
    "print_document",
    "report_of",
    "write_document",
]
