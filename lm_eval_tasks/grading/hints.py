"""Detect hints that give the answer away."""

from collections.abc import Sequence
from functools import lru_cache

from lm_eval_tasks.grading.comparing.comparison import QUICK, compare
from lm_eval_tasks.grading.finding.clauses import Force, claims, sentences
from lm_eval_tasks.grading.finding.commitments import find_commitments
from lm_eval_tasks.grading.finding.labels import implied_labels
from lm_eval_tasks.grading.finding.replies import plain_reply
from lm_eval_tasks.grading.grader import grade_reply, read_answer_key
from lm_eval_tasks.grading.options import listed_only
from lm_eval_tasks.grading.reading.reader import read

# The steps of one problem share a gold.
_key = lru_cache(maxsize=256)(read_answer_key)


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
    indices = None if gold_indices is None else tuple(gold_indices)
    key = _key(gold, listed_only(choices or ()), indices)
    reply = plain_reply(text)
    if find_commitments(reply) and grade_reply(reply, key, QUICK).correct:
        return True
    lines = sentences(reply)
    targets = key.values
    if key.options and key.indices:
        pick = implied_labels("", lines, key.options)
        if pick and pick.indices == key.indices:
            return True
        targets = [read(key.options.texts[key.indices[0]])] if len(key.indices) == 1 else []
    results = map(_result_of, lines)
    return any(compare(read(text), target, QUICK).same for text in results for target in targets)


def _result_of(sentence: str) -> str:
    """The last value that a sentence firmly asserts, or else the whole sentence."""
    firm = [claim.text for claim in claims(sentence) if claim.force >= Force.FORMULA]
    return firm[-1] if firm else sentence
