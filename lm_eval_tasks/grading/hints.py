"""Detect hints that give the answer away."""

from collections.abc import Sequence
from functools import lru_cache

from lm_eval_tasks.grading.choice import implied_labels
from lm_eval_tasks.grading.commitments import find_commitments
from lm_eval_tasks.grading.comparison import compare
from lm_eval_tasks.grading.grader import Key, grade_reply, read_key
from lm_eval_tasks.grading.prose import sentences, stated_values
from lm_eval_tasks.grading.replies import read_reply
from lm_eval_tasks.grading.values import Context

_QUICK = Context(thorough=False)


def states_answer(
    text: str,
    gold: str,
    choices: Sequence[str] | None = None,
    *,
    gold_indices: Sequence[int] | None = None,
) -> bool:
    """Whether a step of a reference solution already states the final answer.

    It does if it declares the gold (`故选B`), or if one of its sentences ends on the gold's value
    (`so ∠C = 180° - 110° = 70°`). Premises (`since AB = 5`) and operands do not count.
    """
    key = _key(gold, tuple(choices or ()), None if gold_indices is None else tuple(gold_indices))
    reply = read_reply(text)
    if find_commitments(reply.text) and grade_reply(reply, key, _QUICK).correct:
        return True
    lines, targets = sentences(reply.text), key.spellings
    if key.options and key.indices:
        pick = implied_labels("", lines, key.options)
        if pick and pick.indices == key.indices:
            return True
        targets = [key.options.texts[key.indices[0]]] if len(key.indices) == 1 else []
    values = [value for line in lines for value in stated_values(line, strict=True) or [line]]
    return any(
        compare(value, target, _QUICK).same for value in values for target in targets if target
    )


# The steps of one problem share a gold.
@lru_cache(maxsize=256)
def _key(gold: str, choices: tuple[str, ...], gold_indices: tuple[int, ...] | None) -> Key:
    return read_key(gold, choices, gold_indices)
