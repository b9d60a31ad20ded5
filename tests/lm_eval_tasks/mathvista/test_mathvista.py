import json
import shutil

import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import mathvista_record, png, write, write_mathvista
from tests.support.hub import serve_splits
from tests.support.reports import Figures
from tests.support.running import evaluate, pipeline, save_run, scores, solver

TASK = "mathvista_testmini"
ONE_PLACE = {"answer_type": "float", "precision": 1, "answer": "28.3"}
LABELS = {"choices": ["(c)", "(d)", "(a)", "(b)"], "answer": "(b)"}
TWICE = {"choices": ["3", "5", "5 "], "answer": "5"}


@pytest.mark.parametrize(
    ("fields", "response", "acc"),
    [
        *((ONE_PLACE, f"Answer: {a}", 1) for a in ("28.3", "28.27", "28.25", "9π", "$28.30")),
        *((ONE_PLACE, f"Answer: {a}", 0) for a in ("28", "28.35", "28.24")),
        ({}, "Answer: 42.0", 1),
        ({}, "Answer: 42.7", 0),
        ({"answer_type": "list", "answer": "[2014, 2016]"}, "Answer: [2014,2016]", 1),
        *((LABELS, f"The answer is {a}", 1) for a in ("(D)", "(b)", "(D) (b)")),
        *((LABELS, f"The answer is {a}", 0) for a in ("(B)", "(d)")),
        ({"choices": ["B", "A"], "answer": "A"}, "Answer: (B) A", 1),
        *((TWICE, f"Answer: {a}", int(a != "A")) for a in "ABC"),
        ({"choices": ["Yes", "None"], "answer": "None"}, "Answer: B", 1),
        ({"choices": ["Yes", "No"], "answer": "No"}, "Sorry, I cannot see the image.", 0),
    ],
)
def test_what_is_right(server, tmp_path, fields, response, acc):
    server.in_turn(response)
    data = {"mathvista_data": write_mathvista(tmp_path, [mathvista_record(1, **fields)])}
    assert scores(evaluate(solver(server), TASK, data), TASK)["acc"] == acc


def test_the_query_is_sent_unchanged_and_perception_gets_no_hint(server, tmp_path):
    data = {"mathvista_data": write_mathvista(tmp_path, [mathvista_record(1)])}
    write(tmp_path / "results/bard/output_bard.json", {"1": mathvista_record(1, answer="7")})
    evaluate(solver(server), TASK, data)
    assert server.requests[0].text == "<IMG>Hint: BE BRIEF\nQuestion: [1] How much?"
    evaluate(pipeline(server), TASK, data)
    assert all("How much" in r.text and "BRIEF" not in r.text for r in server.asked("eyes"))
    (tmp_path / "data/query.json").unlink()
    with pytest.raises(UserError, match="Copy query.json"):
        evaluate(solver(server), TASK, data)


def test_the_hub_copy_by_task_and_skill(server, monkeypatch, tmp_path):
    rows = [
        mathvista_record(n, decoded_image=png(n), query=f"Q{n}", precision=1.0, **fields)
        for n, fields in ((1, {}), (2, {"answer_type": "float", "answer": "42.5"}))
    ]
    serve_splits(monkeypatch, {("AI4Math/MathVista", None, "testmini"): rows}, ["decoded_image"])
    server.script = lambda request: "Answer: 42.46"
    run = save_run(evaluate(solver(server), TASK, {}), tmp_path / "run")
    figures = Figures(tmp_path, "report", run)
    assert figures("mathvista", "", "figures") == 0.5
    skills = {line["column"]: line["value"] for line in figures.table("mathvista-skills")}
    assert skills == {"counting": "0.5", "skill 1": "0.0", "skill 2": "1.0"}


@pytest.mark.parametrize("shift", [0, 1])
def test_the_real_problems_with_blank_pictures(server, corpora, tmp_path, shift):
    for name in ("testmini.json", "query.json"):
        shutil.copyfile(corpora / "mathvista" / name, tmp_path / name)
    records = list(json.loads((tmp_path / "testmini.json").read_bytes()).values())
    for shade, record in enumerate(records):
        write(tmp_path / record["image"], png(shade))

    def script(request):
        record = records[request.shades[0]]
        if choices := record["choices"]:
            return f"Answer: {'ABCDEFGH'[(choices.index(record['answer']) + shift) % len(choices)]}"
        return f"Answer: {float(record['answer']) + shift * 10 ** -(record['precision'] or 0):.2f}"

    server.script = script
    found = scores(evaluate(solver(server), TASK, {"mathvista_data": tmp_path}), TASK)
    assert (found["acc"], found["undecided"], len(server.requests)) == (1 - shift, 0, 57)
