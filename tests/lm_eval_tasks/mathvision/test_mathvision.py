import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import mathvision_record, png, write_mathvision
from tests.support.hub import serve_splits
from tests.support.running import evaluate, mathflow, scores, solver

TASK = "mathvision_testmini"


def run(server, folder, *records, task=TASK):
    return evaluate(solver(server), task, {"mathvision_data": write_mathvision(folder, records)})


def test_one_file_is_sent_once_however_many_placeholders_name_it(server, tmp_path):
    run(server, tmp_path, mathvision_record(3, question="Fold <image1> into <image2>"))
    [request] = server.requests
    assert request.shades == [3]
    assert request.text.startswith("<IMG>Fold <image1> into <image2>\n\n")


def test_a_lone_placeholder_is_not_left_in_the_text(server, tmp_path):
    run(server, tmp_path, mathvision_record(3))
    assert server.requests[0].text.startswith("<IMG>How many? (3)\n\nReason")


@pytest.mark.parametrize(
    ("options", "response", "acc"),
    [
        (["3", "1", "2", "5", "4"], "Answer: B", 1),
        (["3", "1", "2", "5", "4"], "Answer: 1", 1),
        (["3", "1", "2", "5", "4"], "Answer: 2", 0),
        (list("ABCDE"), "Answer: B", 1),
        (list("BADCE"), "Answer: (B) A", 1),
    ],
)
def test_the_letter_or_its_value_is_right(server, tmp_path, options, response, acc):
    server.in_turn(response)
    results = run(server, tmp_path, mathvision_record(1, options=options, answer="B"))
    assert scores(results, TASK)["acc"] == acc


@pytest.mark.parametrize("fields", [{}, {"options": list("12345"), "answer": "B"}])
def test_the_answer_is_asked_for_in_a_box_as_the_authors_script_needs(server, tmp_path, fields):
    run(server, tmp_path, mathvision_record(1, **fields))
    [request] = server.requests
    assert request.text.endswith(r"in \boxed{}.")
    assert "Answer:" not in request.text


def test_the_gold_whose_backslash_became_a_form_feed_can_be_earned(server, tmp_path):
    server.in_turn(r"\boxed{\frac{36}{13}}")
    results = run(server, tmp_path, mathvision_record(1, answer="\x0crac{36}{13}"))
    assert scores(results, TASK)["acc"] == 1


def test_testmini_is_never_passed_off_as_test(server, tmp_path):
    with pytest.raises(UserError, match="testmini.jsonl: not named for this split"):
        run(server, tmp_path, mathvision_record(1), task="mathvision_test")
    with pytest.raises(UserError, match="Run mathvision_testmini"):
        evaluate(
            solver(server), "mathvision_test", {"mathvision_data": tmp_path / "testmini.jsonl"}
        )


def test_the_hub_copy(server, monkeypatch):
    rows = {"test": (1, 2), "testmini": (2,)}
    splits = {
        ("MathLLMs/MathVision", None, split): [
            mathvision_record(n, decoded_image=png(n)) for n in ns
        ]
        for split, ns in rows.items()
    }
    serve_splits(monkeypatch, splits, ["decoded_image"])
    server.script = lambda request: f"Answer: {40 + request.shades[0]}"
    results = evaluate(solver(server), "mathvision_*", {})
    assert (scores(results, "mathvision_test")["acc"], scores(results, TASK)["acc"]) == (0.5, 1)


def test_the_real_problems_load(corpora, capsys):
    assert mathflow("data", "check", corpora / "mathvision") == 0
    assert "mathvision testmini: 60 problems, 0 faults" in capsys.readouterr().out
