"""Which submissions are ranked together."""

import pytest

from hub_upload.leaderboard import take_in
from hub_upload.leaderboard.boards import arrange
from hub_upload.results import check
from hub_upload.results.submission import parse
from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from tests.support import datasets as made
from tests.support.hub_folders import run_in, submit
from tests.support.judging import with_judge
from tests.support.leaderboards import CONDITIONS_PATH, TASK, only, put
from tests.support.running import judged, solver

pytestmark = pytest.mark.usefixtures("small_releases")
JUDGE = {"engine": "openai", "name": "judge"}
CONDITIONS = [
    ("task_version", 0, 2),
    ("data.fingerprint", "other", 2),
    ("wording", "other", 2),
    ("prompts", "other", 2),
    ("grader", 99, 2),
    ("judge", JUDGE, 2),
    ("options.cot_seed", 5, 1),
    ("data.from_release", True, 1),
]


@pytest.mark.parametrize(("path", "value", "boards"), CONDITIONS)
def test_only_equal_conditions_share_a_board(path, value, boards, submissions):
    other = only(submissions["weak"], TASK)
    put(other, f"{CONDITIONS_PATH}.{path}", value)
    assert len(arrange([check(parse(one)) for one in (submissions["strong"], other)])) == boards


def test_real_differences_between_runs_keep_them_apart(server, tmp_path):
    records = [made.flowverse_record(n, solution=["STEP-a"]) for n in range(4)]
    data = {"flowverse_data": made.write_flowverse(tmp_path / "data", records)}
    server.script = with_judge("42", "")
    ways = {
        "plain": ({}, {}),
        "warmer": ({}, {"gen_kwargs": {"temperature": 0.7}}),
        "instructed": ({}, {"system_instruction": "The answer is 42."}),
        "alpha": ({"cot_alpha": 0.5}, {}),
        "judged": (judged(server), {}),
        "judged otherwise": (judged(server, judge_temperature=0.5), {}),
    }
    for name, (metadata, options) in ways.items():
        run = run_in(tmp_path / "runs" / name, solver(server), TASK, data | metadata, **options)
        submit(run, tmp_path / "in" / name, "--name", name)
    boards = arrange(take_in([str(tmp_path / "in")])[0])
    names = [sorted(entry.submission.name for entry in board.entries) for board in boards]
    assert names[0] == ["plain", "warmer"]
    assert sorted(names[1:]) == [["alpha"], ["instructed"], ["judged"], ["judged otherwise"]]
    told = {tuple(boards[0].differences(board)) for board in boards[1:]}
    assert told >= {("cot_alpha=0.5",), ("prompts",)}


def test_an_official_board_stands_before_a_larger_one_that_is_not(submissions):
    official, *others = (only(one, TASK) for one in submissions.values())
    for other in others:
        other["unofficial"] = True
        put(other, f"{CONDITIONS_PATH}.data.skipped", 1)
    boards = arrange([check(parse(one)) for one in (*others, official)])
    assert [(board.is_official, len(board.entries)) for board in boards] == [(True, 1), (False, 2)]


def test_a_copy_is_flagged_until_a_run_on_the_release_matches_it(submissions):
    copied, original = (only(submissions[name], TASK) for name in ("weak", "strong"))
    put(original, f"{CONDITIONS_PATH}.data.from_release", True)
    assert arrange([check(parse(copied))])[0].warnings == [Caveat(CaveatKind.COPY)]
    assert arrange([check(parse(copied)), check(parse(original))])[0].warnings == []
