"""The grader on real responses and real golds, with no judge."""

import json
import random

import pytest

from lm_eval_tasks.grading import grade, reward
from tests.support.rival_golds import are_one_answer, rival_golds

SAID_BACK = [
    r"\boxed{%s}",
    "The answer is %s.",
    "After working it through, the result is %s.",
    "Answer: %s",
    "答案为%s。",
]


def rows_of(corpora, name):
    lines = (corpora / "grading" / f"{name}.jsonl").read_bytes().splitlines()
    return list(map(json.loads, lines))


def verdict_on(row, gold=None):
    texts = (row["response"], gold or row["gold"], row["choices"], row["question"])
    return grade(*texts, truncated=row.get("truncated", False))


@pytest.mark.parametrize(
    ("name", "floor"), [("dev", 0.999), ("dev2", 0.99), ("dev3", 0.99), ("cases", 1), ("cases3", 1)]
)
def test_agreement_with_labelled_responses(corpora, name, floor):
    rows = [(row["correct"], verdict_on(row).status) for row in rows_of(corpora, name)]
    errors = [status for label, status in rows if label != (status == "correct")]
    assert 1 - len(errors) / len(rows) >= floor
    assert set(errors) <= {"undecided"}
    if name.startswith("dev"):
        assert [status for _, status in rows].count("undecided") <= 0.05 * len(rows)


@pytest.mark.parametrize("name", ["dev", "dev2", "dev3"])
def test_no_response_is_correct_against_two_unequal_golds(corpora, name):
    generator = random.Random(0)
    for row in rows_of(corpora, name):
        golds = rival_golds(row, generator)
        right = [gold for gold in golds if verdict_on(row, gold).correct]
        assert are_one_answer(right, row), (row["id"], right)


def test_the_reward_is_paid_to_no_wrong_response_and_to_nearly_all_right_ones(corpora):
    rows = [row for name in ("dev2", "dev3", "cases3") for row in rows_of(corpora, name)]
    rows = [row for row in rows if not row.get("truncated")]
    columns = {name: [row[name] for row in rows] for name in ("gold", "choices", "question")}
    paid = reward([row["response"] for row in rows], **columns)
    right = [earned for earned, row in zip(paid, rows, strict=True) if row["correct"]]
    assert sum(paid) == sum(right) > 0.98 * len(right)


@pytest.mark.parametrize("sentence", SAID_BACK)
def test_every_free_form_gold_of_mathverse_is_correct_against_itself(corpora, sentence):
    rows = json.loads((corpora / "mathverse" / "testmini.json").read_text(encoding="utf-8"))
    golds = {row["answer"] for row in rows if row["question_type"] == "free-form"}
    assert golds
    assert [gold for gold in golds if not grade(sentence % gold, gold).correct] == []
