"""Try the judge before any money is spent on what it has to mark."""

from collections.abc import Sequence

from lm_eval_tasks.judging.judge import Judge
from lm_eval_tasks.marking import Marker
from lm_eval_tasks.options import CommonOptions


def check_judge(judge: Judge, *, images: bool, markers: Sequence[Marker] = ()) -> None:
    """Ask about a tiny problem in each form that `markers` will use, or for a plain verdict."""
    for marker in markers or [Marker(CommonOptions(judge_errors=images))]:
        marker.check_judge(judge)
    judge.role.engine.close()
