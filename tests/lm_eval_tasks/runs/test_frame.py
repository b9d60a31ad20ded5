import pytest

from lm_eval_tasks.runs import to_frame
from mathflow_models import UserError
from tests.support.running import load_run, scores

pytestmark = pytest.mark.usefixtures("any_data_is_official")


def test_a_frame_has_every_response_and_gives_the_runs_scores(run):
    frame, results = to_frame(str(run)), load_run(run)
    names = "run task id step repeat response extracted status correct gold tokens tags"
    assert list(frame.columns) == names.split()
    logged = [a for rows in results["samples"].values() for r in rows for a in r["doc"]["attempts"]]
    assert sorted(frame.response) == sorted(attempt["reply"]["text"] for attempt in logged)
    accuracy = frame[frame.step == 0].groupby("task").correct.mean().to_dict()
    assert accuracy == pytest.approx({t: scores(results, t)["acc"] for t in results["samples"]})
    assert frame[frame.status == "unscored"].tokens.isna().all()
    first = frame.query("task == 'flowverse_text_plus' and step == 0").iloc[0]
    assert (first.extracted, first.gold, first.tokens) == ("42", "42", 7)
    assert first.tags["subject"] == "Algebra"


def test_runs_keep_their_names_draws_and_caveats(make_run):
    drawn = make_run("a", repeats=2, model={"inference_temperature": 1})
    frame = to_frame(drawn, make_run("b", "Answer: 7", limit=3))
    assert frame.groupby(["run", "repeat"]).correct.sum().to_dict() == {
        ("a", 0): 4,
        ("a", 1): 4,
        ("b", 0): 0,
    }
    assert "partial run" in frame.attrs["caveats"]["b"]["flowverse_raw"]


@pytest.mark.parametrize("given", [(), (["a"],), ("no-such-run",)])
def test_what_is_not_a_run_is_refused(given):
    with pytest.raises(UserError, match=r"path of each run|does not exist"):
        to_frame(*given)
