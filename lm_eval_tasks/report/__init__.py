"""Reports: `contents` makes a document of tables and findings, and `writers` write it."""

from lm_eval_tasks.report.contents import comparison_of, report_of
from lm_eval_tasks.report.writers.browser import Browser
from lm_eval_tasks.report.writers.output import check_formats, write_document
from lm_eval_tasks.report.writers.terminal import print_document

__all__ = [
    "Browser",
    "check_formats",
    "comparison_of",
    "print_document",
    "report_of",
    "write_document",
]
