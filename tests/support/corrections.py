"""Four problems, and tables that correct them."""

import json

from tests.support.datasets import mathvision_record, write, write_mathvision
from tests.support.judging import GOLD

TASK = "mathvision_testmini"
CHOICES = ["40", "41", "42", "43"]


def write_problems(folder):
    """The golds are 42, 7, the option A and a sentence."""
    changes = [{}, {"answer": "7"}, {"answer": "A", "options": CHOICES}, {"answer": GOLD}]
    records = [mathvision_record(n, **own) for n, own in enumerate(changes, 1)]
    return write_mathvision(folder, records)


def table(folder, *rows):
    lines = (json.dumps({"task": TASK, "reason": "checked"} | row) + "\n" for row in rows)
    return write(folder / "fix.jsonl", "".join(lines))
