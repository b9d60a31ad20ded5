"""A run of two problems, in which the first may be given an odd reply."""

from tests.support import datasets
from tests.support.running import scores

TASK, RIGHT = "mathvision_testmini", "Answer: 42"


def write_two_problems(folder):
    """Returns the task's options."""
    records = [datasets.mathvision_record(1), datasets.mathvision_record(2)]
    return {"mathvision_data": datasets.write_mathvision(folder, records)}


def first_gets(reply, model="solver"):
    return lambda request: reply if request.model == model and "(1)" in request.text else RIGHT


def shares(results, task=TASK):
    return [scores(results, task)[name] for name in ("acc", "unscored", "truncated")]
