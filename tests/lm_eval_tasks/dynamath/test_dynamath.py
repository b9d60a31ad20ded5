import json
import re
import shutil

import pytest

from lm_eval_tasks.dynamath.data import split_options
from lm_eval_tasks.dynamath.importer import scores_of_marks
from lm_eval_tasks.sources.tables import read_rows
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.datasets import dynamath_record, png, write, write_dynamath
from tests.support.hub import serve_splits
from tests.support.judging import judgements, verdict, with_judge
from tests.support.reports import Figures
from tests.support.running import docs, evaluate, judged, mathflow, save_run, scores, solver

TASK = "dynamath"


def reply(answer):
    return json.dumps({"solution": "It is not 7.", "short answer": answer})


def wrong_at(*names):
    def script(request):
        name = re.search(r"\[(.*?)\]", request.text)[1]
        return reply("9" if name in names else "B" if name.startswith("2-") else "2.094")

    return script


def test_a_worked_example_with_errors_by_seed(server, tmp_path):
    server.script = wrong_at("1-4", *(f"3-{n}" for n in range(1, 11)))
    data = {"dynamath_data": write_dynamath(tmp_path / "data", (1, 2, 3, 4))}
    results = evaluate(solver(server), TASK, data)
    assert (scores(results, TASK)["acc"], scores(results, TASK)["acc_worst"]) == (29 / 40, 0.5)
    # The seeds score 0.9, 1, 0 and 1. Forty independent rows would give 0.07.
    assert results["results"][TASK]["acc_stderr,none"] == pytest.approx(0.2428, abs=1e-4)
    for request in server.requests:
        seed, variant = map(int, re.search(r"\[(\d+)-(\d+)\]", request.text).groups())
        assert request.shades == [20 * seed + variant]
        assert ("letter" in request.text, "three decimal" in request.text) == (seed == 2, seed != 2)
    figures = Figures(tmp_path, "report", save_run(results, tmp_path / "run"))
    assert float(figures.line("dynamath", "", "Acc")["low"]) < 0.4
    assert figures("dynamath", "", "Worst case") == 0.5


@pytest.mark.parametrize(
    ("answer", "acc"),
    [
        *((a, 1) for a in ("2.094", 2.095, "2.0934", "2.0954", r"2\pi/3", "2.094 rad")),
        *((a, 0) for a in ("2.093", "2.09", "2.0955", "-2.094", "2.094 or 3")),
    ],
)
def test_the_tolerance_is_absolute(server, tmp_path, answer, acc):
    server.script = lambda request: reply(answer)
    results = evaluate(solver(server), TASK, {"dynamath_data": write_dynamath(tmp_path, [1])})
    assert scores(results, TASK)["acc"] == acc


def test_the_judge_is_told_the_tolerance(server, tmp_path):
    server.script = with_judge(wrong_at(), verdict("correct"))
    data = {"dynamath_data": write_dynamath(tmp_path)} | judged(server, judge_scope="all")
    evaluate(solver(server), TASK, data)
    told = {("within 0.001" in r.text, "[2-" in r.text) for r in judgements(server)}
    assert told == {(True, False), (False, True)}


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("Is it? Choices: (A) yes (B) no", ["yes", "no"]),
        ("Which?  choice: (A) A (B) B (C) C (D)", ["A", "B", "C", ""]),
        ("Is (A) true? (A) x>1, (B) x<1", ["x>1", "x<1"]),
        ("What is f(A)? choices: (A) f(B) (B) 2", ["f(B)", "2"]),
        ("Which of the plots?", []),
    ],
)
def test_options_inside_the_question(question, options):
    assert split_options(question)[1] == options


def test_a_missing_variant_is_never_scored(server, tmp_path):
    data = {"dynamath_data": write_dynamath(tmp_path)}
    write(tmp_path / "trial7/dataset.json", {"2": dynamath_record(2, 7)})
    with pytest.raises(UserError, match="problem 1-1: it is scored together with 1-7"):
        evaluate(solver(server), TASK, data)
    results = evaluate(solver(server), TASK, data | {"skip_faulty": True})
    assert {doc["id"][0] for doc in docs(results, TASK)} == {"2"}
    write(tmp_path / "trial7/dataset.json", '{"1": {"question": "cut')
    assert re.search("no readable variant 7.*not valid JSON", mathflow("data", "check", tmp_path))
    shutil.rmtree(tmp_path / "trial7")
    with pytest.raises(UserError, match="no readable variant 7"):
        evaluate(solver(server), TASK, data | {"skip_faulty": True})
    with pytest.raises(UserError, match="trial1 to trial10"):
        evaluate(solver(server), TASK, {"dynamath_data": tmp_path / "trial1"})


def test_another_trials_picture_never_stands_in(server, tmp_path):
    (write_dynamath(tmp_path) / "trial3/image/image1.png").unlink()
    with pytest.raises(UserError, match="problem 1-3: No image trial3/image/image1.png"):
        evaluate(solver(server), TASK, {"dynamath_data": tmp_path})


@pytest.mark.parametrize(
    "ids", [lambda s, v: {"id": s}, lambda s, v: {"id": 10 * v + s}, lambda s, v: {}]
)
def test_the_hub_copy(server, monkeypatch, ids):
    def row(seed, variant):
        record = dynamath_record(seed, variant, decoded_image=png(variant), **ids(seed, variant))
        return record | {
            "ground_truth": record.pop("answer"),
            "knowledge_level": record.pop("level"),
        }

    name = "DynaMath/DynaMath_Sample"
    splits = {(name, None, f"sample_variant{v}"): [row(1, v), row(2, v)] for v in range(1, 11)}
    serve_splits(monkeypatch, splits, ["decoded_image"])
    server.script = wrong_at("2-10")
    found = scores(evaluate(solver(server), TASK, {}), TASK)
    assert (found["acc"], found["acc_worst"]) == (0.95, 0.5)


def test_the_published_marks_give_the_published_scores(corpora):
    file = corpora / "dynamath/GPT4o-result.csv"
    assert scores_of_marks(read_rows(file)) == pytest.approx(
        {"acc": 3173 / 5010, "acc_worst": 174 / 501}
    )
    assert "acc 63.3% and acc_worst 34.7%" in mathflow("import", file)


@pytest.mark.parametrize("right", [True, False])
def test_the_real_problems(server, corpora, right):
    golds = {}
    for file in corpora.glob("dynamath/trial*/dataset.json"):
        for record in json.loads(file.read_bytes()).values():
            picture = Image.from_file(file.parent / record["image"]).open()
            golds[picture.tobytes()] = record["answer"]

    def script(request):
        gold = golds[request.images[0].convert("RGB").tobytes()]
        if gold in "ABCD":
            return reply(gold if right else "BCDA"["ABCD".index(gold)])
        if gold.startswith("("):
            return reply(gold.replace(".000", "") if right else "(9, 9)")
        return reply(f"{float(gold) + 0.002 * (not right):.3f}")

    server.script = script
    found = scores(evaluate(solver(server), TASK, {"dynamath_data": corpora / "dynamath"}), TASK)
    assert (found["acc"], found["acc_worst"], found["undecided"]) == (right, right, 0)
