import json

import pytest

from mathflow_models.errors import UserError
from tests.support.server import completion, failure
from tests.support.training_data import captions, corpus_of, llava, samples

pytestmark = pytest.mark.usefixtures("no_backoff")


def test_a_split_that_is_cut_off_is_not_asked_for_again(server, tmp_path, caplog):
    server.script = lambda _: completion('{"parts": [', finish="length")
    sources = [{"solutions": captions(tmp_path, [llava(1, "<image>Find x.")])}]
    with pytest.raises(UserError, match="1 for a split longer than splitter.max_tokens"):
        corpus_of(
            tmp_path, sources, {"step": 1}, splitter={"engine": "openai:m", "base_url": server.url}
        )
    assert len(server.requests) == 1
    assert "Raise splitter.max_tokens" in caplog.text


def test_solutions_are_split_by_any_engine_and_failures_are_retried(server, tmp_path):
    def script(request):
        if "two parts" in request.text:
            parts = [{"question": f"part {n}", "steps": [f"only {n}"]} for n in (1, 2)]
            return f"```json\n{json.dumps({'parts': parts})}\n```"
        if "hopeless" in request.text or ("latex" in request.text and request.turn == 0):
            return "I would rather not."
        if "flaky" in request.text and not mended:
            return failure(400)
        return r'{"parts": [{"question": "reworded", "steps": ["x = \frac12", "\\angle A \ne 1"]}]}'

    server.script, mended = script, False
    questions = ["two parts", "latex", "hopeless", "flaky"]
    file = captions(tmp_path, [llava(n, f"<image>{text}") for n, text in enumerate(questions)])
    settings = {"splitter": {"engine": "openai:m", "base_url": server.url}}
    corpus = corpus_of(tmp_path, [{"solutions": file}], {"step": 1}, **settings)
    found = {sample.target: sample.messages[0].text() for sample in samples(corpus, "step")}
    assert found.keys() == {"only 1", "only 2", r"x = \frac12", r"\angle A \ne 1"}
    assert "part 2" in found["only 2"] and "only 1" not in found["only 2"]
    assert "latex" in found[r"x = \frac12"]
    assert corpus.summary.sources[0].dropped == {"solution not split": 1, "failed splitter call": 1}
    mended, before = True, len(server.requests)
    assert (
        corpus_of(tmp_path, [{"solutions": file}], {"step": 1}, **settings).summary.pools["step"]
        == 6
    )
    # The failed call is made again, and so are the three that led nowhere.
    assert len(server.requests) == before + 4
