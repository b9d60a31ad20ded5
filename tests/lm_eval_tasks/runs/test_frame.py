import time
from pathlib import Path

import pytest

from lm_eval_tasks.runs import to_frame
from mathflow_models import UserError
from tests.support.running import load_run, pipeline, scores
from tests.support.server import failure

pytestmark = pytest.mark.usefixtures("any_data_is_official")


def test_a_frame_has_every_response_and_gives_the_runs_scores(run):
    frame, results = to_frame(str(run)), load_run(run)
    names = "run task id step repeat response extracted status correct gold tokens tags"
    names += " question images prompt reasoning ei rp seconds reply undescribed"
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


def test_a_frame_shows_what_each_model_read_thought_and_took(make_run, server):
    def script(request):
        time.sleep(0.05)
        if request.model != "eyes":
            return "<think>Twice 21.</think>Answer: 42"
        return "AB ∥ CD" if "further properties" in request.text else "AB = 21"

    first = to_frame(make_run("a", script, records=1, model=pipeline(server))).iloc[0]
    assert (first.ei, first.rp, first.reasoning) == ("AB = 21", "AB ∥ CD", "Twice 21.")
    assert first.question in first.prompt and "AB ∥ CD" in first.prompt
    assert "<image>" not in first.prompt and Path(*first.images).read_bytes()[1:4] == b"PNG"
    assert first.seconds >= 0.15
    cached = to_frame(make_run("b", script, records=1, model=pipeline(server))).iloc[0]
    assert cached.seconds == first.seconds and len(server.requests) == 3


def test_seconds_are_those_of_the_attempt_that_answered(make_run, server):
    queue = [failure(429, retry_after="1"), "Answer: 42"]
    row = to_frame(make_run("a", lambda request: queue.pop(0), records=1)).iloc[0]
    assert not queue and 0 < row.seconds < 0.9
    assert row.prompt.count("<image>") == 1


def test_a_failed_call_has_no_seconds(run):
    frame = to_frame(run)
    failed = frame.response == ""
    assert failed.any() and frame.seconds[failed].isna().all() and frame.seconds.notna().any()
