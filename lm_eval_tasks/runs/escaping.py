"""Escape untrusted text for Markdown and CSV, for reports, cards and leaderboards alike."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

BYTE_ORDER_MARK = "\ufeff"
"""At the start of a CSV file, it lets spreadsheets read Chinese and Persian."""

# Control codes could drive a terminal, and direction overrides could reorder the figures nearby.
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>&|~$#!@]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # Inside a word, an underscore is plain.
    r"|:(?=[^\s\d]|\d+:)|(?<=www)\."  # Links and emoji.
    r"|^[-+=]|(?<=\d)[.)](?= )"  # Lists and headings.
)


def one_line(text: str) -> str:
    """The text with one space for each stretch of blanks and control codes."""
    return _UNPRINTABLE.sub(" ", text).strip()


def markdown_text(value: object) -> str:
    """One line that Markdown shows as it is."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(str(value)))


def cell_text(text: str) -> str:
    """One line that a spreadsheet shows as it is."""
    text = one_line(text)
    # A cell that starts like a formula is run, unless an apostrophe comes first.
    return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text


def csv_text(rows: Iterable[Iterable[object]], **dialect: Any) -> str:
    """Rows as CSV. Any untrusted text among the cells must have been through `cell_text`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()
