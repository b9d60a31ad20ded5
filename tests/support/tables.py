"""A small table, and what the reader of tables makes of a file that should hold it."""

from lm_eval_tasks.sources.discovery import read_table

HEADER = ["question", "answer"]
CLEAN = [("求面积", "2.5"), ("Half; or, less", "1/2")]


def rows_of(source):
    return read_table(str(source), "data", HEADER)[0]


def values(source):
    return [(row.text("question"), row.text("answer")) for row in rows_of(source)]
