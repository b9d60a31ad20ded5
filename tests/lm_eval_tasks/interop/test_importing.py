import pytest

from tests.support.datasets import flowverse_record, png, write, write_flowverse
from tests.support.judging import judgements, with_judge
from tests.support.running import docs, judged, load_run, mathflow, pairs, scores
from tests.support.vamps import final, report, tool

ASKED = [
    {"role": "system", "content": "rules"},
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "Question: Which root?"},
            {"type": "text", "text": "Options:\n1. 10\n2. 20\n3. 30\n4. 40"},
        ],
    },
]


def imported(tmp_path, name, content, *options):
    out = tmp_path / "run"
    assert mathflow("import", write(tmp_path / name, content), "--out", out, *options) == 0
    return load_run(out)


def test_direct_results(tmp_path):
    common = {"variant": "no_visualization", "gt": "2", "input_messages": ASKED}
    records = [
        common | {"id": "a", "response_text": final("2")},
        common | {"id": "b", "response_text": "The answer is 20"},
        common | {"id": "c", "response_text": "Well", "finish_reason": "length"},
        common | {"id": "d", "response_text": None, "error": "timeout"},
    ]
    meta = {"model": "their/model", "data": "data/Synth_FA/data.json"}
    results = imported(tmp_path, "r.json", {"meta": meta, "results": records})
    task = "vamps_direct_synth_fa"
    assert scores(results, task) == {
        "acc": 0.5,
        "unscored": 0.25,
        "undecided": 0,
        "truncated": 0.25,
        "undescribed": 0,
    }
    assert results["results"][task]["alias"].endswith("(imported)")
    assert results["model_name"] == "their/model"
    assert mathflow("rescore", tmp_path / "run", "vamps_extraction=strict") == 0
    assert scores(load_run(tmp_path / "run-rescored"), task)["acc"] == 0.25
    file = write(tmp_path / "r.json", {"meta": {}, "results": records})
    assert "--split" in mathflow("import", file)


def test_tool_results_can_be_judged_with_their_screenshots(tmp_path, server):
    write(tmp_path / "shots/a.png", png(77))
    trace = [
        {"event": "initial_prompt", "messages": ASKED},
        {"event": "model_response", "step": 1, "model_text": tool("y=q")},
        {"event": "tool_error", "step": 1, "tool_error": "rejected"},
        {"event": "model_response", "step": 2, "model_text": tool("y=x")},
        {"event": "tool_result", "step": 2, "tool_result": {"ok": True, "points_of_interest": 123}},
        {"event": "model_response", "step": 3, "model_text": final("2")},
    ]
    common = {"variant": "desmos_agent", "gt": "2", "final_response_text": final("2")}
    records = [
        common | {"id": "a", "trace": trace, "screenshots": ["shots/a.png"]},
        common | {"id": "b", "trace": [trace[0], trace[-1]], "screenshots": []},
        common | {"id": "c", "final_response_text": None, "error": "question_failed: 500"},
    ]
    content = {"meta": {"input": "Konkour_EN/data.json"}, "results": records}
    task = "vamps_tool_konkour_en"
    results = imported(tmp_path, "results_m.json", content)
    found = scores(results, task)
    assert (found["acc"], found["acc_gated"], found["unscored"]) == (2 / 3, 1 / 3, 1 / 3)
    logged = docs(results, task)[0]["attempts"][0]["tool"]
    assert (logged["tool_calls"], logged["failed_calls"], logged["screenshots"]) == (2, 1, 1)

    server.script = with_judge(None, report("visual_evidence_based", "2"))
    assert mathflow("rescore", tmp_path / "run", pairs(judged(server))) == 0
    assert scores(load_run(tmp_path / "run-rescored"), task)["acc_filtered"] == 1 / 3
    assert sorted(request.shades for request in judgements(server)) == [[], [77]]
    assert all("Which root?" in r.text and "2. 20" in r.text for r in judgements(server))


RESPONSES = [f"Answer: {value}" for value in (7, 7, 42, 42, 42)]
TASK = "flowverse_vision_dense"


@pytest.mark.parametrize(
    "fields",
    [
        {"response": RESPONSES},
        {f"response_{n}": text for n, text in enumerate(RESPONSES)},
        {"model_answer": RESPONSES[0]} | {f"model_answer{n}": RESPONSES[n] for n in range(1, 5)},
    ],
)
def test_flowverse_responses(tmp_path, fields):
    records = {
        "1": flowverse_record(1, **fields),
        "2": flowverse_record(2, answer="None", **fields),
    }
    results = imported(tmp_path, "gpt_Vision-Dense.json", records)
    assert scores(results, TASK)["cot_e"] == pytest.approx(3 / 5)
    assert mathflow("rescore", tmp_path / "run") == 0
    assert load_run(tmp_path / "run-rescored")["results"] == results["results"]


def test_bare_flowverse_responses_are_joined_to_the_data(tmp_path):
    rows = [{"id": 1, "response": "Answer: 42"}]
    assert "--version" in mathflow("import", write(tmp_path / "r.json", rows))
    assert "--data" in mathflow("import", tmp_path / "r.json", "--version", "vision_dense")
    options = ["--version", "vision_dense", "--data", write_flowverse(tmp_path / "data")]
    results = imported(tmp_path, "r.json", rows, *options)
    assert scores(results, TASK)["acc"] == 1 and "cot_e" not in scores(results, TASK)
    assert len(docs(results, TASK)[0]["item"]["images"]) == 1
    write(tmp_path / "r.json", [{"id": 1, "response": RESPONSES[:3]}])
    assert "3 responses, but needs 5" in mathflow("import", tmp_path / "r.json", *options)


def test_a_flowverse_picture_that_is_missing_is_recorded_for_the_judge(tmp_path):
    data = write_flowverse(tmp_path / "data", [flowverse_record(1), flowverse_record(2)])
    (data / "images/1/2.png").unlink()
    rows = [{"id": n, "response": "Answer: 42"} for n in (1, 2)]
    results = imported(tmp_path, "r.json", rows, "--task", TASK, "--data", data)
    assert [doc.get("lacks_images") for doc in docs(results, TASK)] == [None, True]


def test_vamps_ids_that_repeat_are_numbered_as_in_a_run(tmp_path):
    record = {"id": "a", "variant": "no_visualization", "gt": "2", "response_text": final("2")}
    results = imported(tmp_path, "r.json", {"results": [record] * 2}, "--split", "synth_en")
    assert [doc["id"] for doc in docs(results, "vamps_direct_synth_en")] == ["a", "a~2"]
