"""Models whose scores are known in advance, and ways to read what reports say of them."""

import csv
import json
import re

from tests.support.judging import verdict, with_judge
from tests.support.running import mathflow
from tests.support.server import completion, failure
from tests.support.vamps import final, report, tool

HOSTILE = "=1+1 <script>window.hacked=1</script> <img src=//x.invalid/a> [red]|*a*_b & 100% #{~^\\x"
PERSIAN = "$f(x)=x^2$ را رسم کنید و مقدار x = -3 را بیابید"


def solve(request):
    if request.model == "eyes":
        return completion("点 $D$ 在 $BC$ 上", tokens=3)
    if "<<FINAL>>" in request.text:
        return solve_vamps(request)
    if not (number := re.search(r"\[(?:only_|fully_)?question (\d+)\]", request.text)):
        return "Answer: B" if "Find x" in request.text else "Answer: 42"
    return solve_flowverse(int(number[1]), request.text)


def solve_flowverse(number, text):
    """Of 12 problems, 10 are right with EI in the text and 2 without. The last hint mends all."""
    has_ei = any(field in text for field in ("[EC1", "[fully_question", "[question"))
    if "STEP-d" in text or number <= (10 if has_ei else 2):
        return r"So \(x=\frac{84}{2}\), and $\boxed{42}$"
    if "[DI 11]" in text and "STEP" not in text:
        return failure(400, "cannot read /home/jdoe42/secret/file.png")
    return completion("Let me see", finish="length") if number == 12 else "Answer: 7"


def solve_vamps(request):
    """Directly, only English is right. With the tool all is, and b's first call is malformed."""
    if "desmos_plot" not in request.text:
        return final("3" if PERSIAN in request.text else "2")
    calls = ["<<TOOL>>{}"] * ("[b]" in request.text) + [tool("y=x^2-4"), final("2")]
    return calls[request.turn]


def judge(request):
    if "solved_analytically" in request.text:
        return report("visual_evidence_based", "2")
    if "first real mistake" in request.text:
        kind = "reasoning" if "[EC1" in request.text else "perception"
        return json.dumps({"reason": "misread", "category": kind})
    return verdict("wrong")


SCRIPT = with_judge(solve, judge)


class Figures:
    """The CSV file that a command writes."""

    def __init__(self, folder, *command):
        assert mathflow(*command, "--out", folder / "figures.csv") == 0
        with (folder / "figures.csv").open(encoding="utf-8-sig", newline="") as file:
            self.lines = list(csv.DictReader(file))
        self.warnings = [line["value"] for line in self.table("warnings")]

    def table(self, key):
        return [line for line in self.lines if line["table"] == key]

    def line(self, table, row, column):
        [line] = (x for x in self.table(table) if (x["row"], x["column"]) == (row, column))
        return line

    def __call__(self, table, row, column):
        return float(self.line(table, row, column)["value"])
