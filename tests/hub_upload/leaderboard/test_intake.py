"""Which submissions a leaderboard takes in."""

import copy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub_upload.leaderboard import take_in
from hub_upload.results import Faulty, check, read_submission
from hub_upload.results.submission import parse
from tests.support.hub_folders import build, everything_in, refusal
from tests.support.leaderboards import CONDITIONS_PATH, ITEMS_PATH, TASK, TASK_PATH, only, put, save

pytestmark = pytest.mark.usefixtures("small_releases")
EDITS = [
    (f"{TASK_PATH}.scores.acc", 0.76, "states acc = 0.76, but its items give 0.75"),
    (f"{TASK_PATH}.scores.unscored", None, "does not state unscored"),
    (f"{TASK_PATH}.scores.step_score", 1, "its items do not give"),
    (f"{TASK_PATH}.scores.acc", float("nan"), "finite"),
    (f"{TASK_PATH}.scores.acc", "0.75", "valid number"),
    ("groups.flowverse.cot_e", 1, "flowverse: it states cot_e = 1"),
    ("groups.mathverse", {"acc": 1}, "mathverse: it states acc"),
    (f"groups.{TASK}", {"acc": 1}, "is no group"),
    (TASK_PATH, None, "flowverse: it states acc, which its items do not give"),
    (f"{ITEMS_PATH}.3.answers.0.status", "correct", "but its items give 1"),
    (f"{ITEMS_PATH}.3.answers.0.status", "unscored", "states unscored = 0"),
    (f"{ITEMS_PATH}.3", None, "lists 3 problems, but its data has 4"),
    (ITEMS_PATH, lambda items: [*items[:3], items[0]], "problem 1 is listed more than once"),
    (ITEMS_PATH, [], "lists 0 problems"),
    (f"{ITEMS_PATH}.3.answers.1", None, "has answers for steps [0, 2, 3, 4]"),
    (f"{ITEMS_PATH}.0.id", "test-0-00001", "not marked as a sample"),
    (f"{CONDITIONS_PATH}.data.sample", True, "not marked as unofficial"),
    (f"{CONDITIONS_PATH}.options.cot_alpha", 0.5, "its tasks differ"),
    (f"{CONDITIONS_PATH}.options.cot_alpha", 7, "cot_alpha"),
    (f"{CONDITIONS_PATH}.options.flowverse_prompts", "README.md", "no option flowverse_prompts"),
    (f"{CONDITIONS_PATH}.task_version", 999, "upgrade"),
    ("tasks", lambda tasks: {"other": tasks[TASK]}, "no such task"),
    ("system.roles", lambda roles: {"perception_ei": roles["inference"]}, "no inference model"),
    ("format", 8, "later release"),
    ("base_url", "x", "Extra inputs"),
    ("name", "two\nlines", "one line"),
    ("name", "\u202ereversed", "one line"),
]


@pytest.mark.parametrize(("path", "value", "why"), EDITS)
def test_what_does_not_add_up_is_rejected(path, value, why, submissions):
    check(parse(edited := submissions["strong"]))
    put(edited, path, value)
    with pytest.raises(Faulty) as caught:
        check(parse(edited))
    assert why in str(caught.value)


def _paths(value, prefix=""):
    entries = enumerate(value) if isinstance(value, list) else value.items()
    for key, entry in entries:
        yield f"{prefix}{key}"
        if isinstance(entry, dict | list):
            yield from _paths(entry, f"{prefix}{key}.")


@settings(max_examples=150)
@given(st.data())
def test_no_edit_crashes_the_check_or_raises_a_score(submitted, data):
    edited = copy.deepcopy(only(submitted["strong"], TASK))
    odd = [None, -1, 0, 1, 10**30, 0.5, True, "", "correct", "\ud800", [], {}, [[]], {"a": 1}]
    put(edited, data.draw(st.sampled_from(list(_paths(edited)))), data.draw(st.sampled_from(odd)))
    try:
        checked = check(parse(edited))
    except Faulty as error:
        assert error.reasons
    else:
        assert checked.tallies[TASK].value("cot_e") == pytest.approx(0.9)


def test_a_submission_in_format_one_stays_readable():
    checked = check(read_submission(Path(__file__).parents[1] / "submission_format_1.json"))
    assert checked.tallies["flowverse_raw"].value("cot_e") == pytest.approx(0.5)


def test_a_problem_dropped_from_the_counts_too_is_caught_by_the_others(submissions, tmp_path):
    cheat = only(submissions["strong"], TASK)
    put(cheat, f"{ITEMS_PATH}.3", None)
    put(cheat, f"{CONDITIONS_PATH}.data", lambda data: data | {"problems": 3, "left_out": 1})
    put(cheat, f"{TASK_PATH}.scores", lambda scores: scores | {"acc": 1, "cot_e": 1})
    accepted, [rejection] = take_in([save(tmp_path, cheat=cheat, weak=submissions["weak"])])
    assert [one.submission.name for one in accepted] == ["weak"]
    assert "claims the data of weak.json, but lists other problems" in rejection.reasons[0]


def test_rejections_are_listed_and_the_rest_is_ranked(submissions, tmp_path, capsys):
    again = submissions["weak"] | {"name": "renamed"}
    source = save(tmp_path / "in", **submissions, x_again=again, y_cut='{"format": 1, ', z=[1])
    out = tmp_path / "out"
    assert "3 of 6 submissions were rejected" in refusal(
        "leaderboard", source, "--out", out, "--strict"
    )
    assert not out.exists()

    build("leaderboard", source, f"{source}/weak.json", "--out", out)

    assert "Accepted: 3. Rejected: 3. Tables: 1." in capsys.readouterr().out
    text = everything_in(out)
    assert all(s in text for s in ("repeats the models", "not valid JSON", "not a submission"))
    assert str(tmp_path) not in text
