"""The grader on real responses and real golds, with no judge."""

import json

import pytest

from lm_eval_tasks.grading import grade

SAID_BACK = [
    r"\boxed{%s}",
    "The answer is %s.",
    "After working it through, the result is %s.",
    "Answer: %s",
    "答案为%s。",
]


def graded(path):
    """The label and the status of each row."""
    with path.open(encoding="utf-8") as file:
        for row in map(json.loads, file):
            texts = (row[field] for field in ("response", "gold", "choices", "question"))
            yield row["correct"], grade(*texts, truncated=row.get("truncated", False)).status


@pytest.mark.parametrize(("name", "floor"), [("dev", 0.994), ("dev2", 0.98), ("cases", 1)])
def test_agreement_with_labelled_responses(corpora, name, floor):
    rows = list(graded(corpora / "grading" / f"{name}.jsonl"))
    errors = [status for label, status in rows if label != (status == "correct")]
    assert 1 - len(errors) / len(rows) >= floor
    assert "correct" not in errors
    assert errors.count("wrong") + errors.count("no_answer") <= 3


@pytest.mark.parametrize("name", ["dev", "dev2"])
def test_few_responses_need_a_judge(corpora, name):
    statuses = [status for _, status in graded(corpora / "grading" / f"{name}.jsonl")]
    assert statuses.count("undecided") <= 0.05 * len(statuses)


@pytest.mark.parametrize("sentence", SAID_BACK)
def test_every_free_form_gold_of_mathverse_is_correct_against_itself(corpora, sentence):
    rows = json.loads((corpora / "mathverse" / "testmini.json").read_text(encoding="utf-8"))
    golds = {row["answer"] for row in rows if row["question_type"] == "free-form"}
    assert golds
    assert [gold for gold in golds if not grade(sentence % gold, gold).correct] == []
