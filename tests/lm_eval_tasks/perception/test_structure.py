import json

import pytest

from lm_eval_tasks.facts import score_structure
from lm_eval_tasks.generated import write_problems
from lm_eval_tasks.perception.data import load_diagrams
from lm_eval_tasks.perception.formalgeo import read_formalgeo
from mathflow_models.errors import UserError
from mathflow_models.sign_reader import ABSTAINS
from tests.support.datasets import write
from tests.support.diagrams import diagram, write_formalgeo
from tests.support.reports import Figures
from tests.support.running import evaluate, load_run, mathflow, save_run, scores, solver
from tests.support.server import failure

TASK = "mathflow_perception"
DRAWN = {
    "drawn_lines": ["AB", "AD", "BDC", "AE"],
    "drawn_circles": [{"centre": None, "points": "ABE"}],
}
WHOLE = """Segments drawn: AB, AD, AE, BC
B, D, C lie on one line, in this order
A, B, E lie on one circle
AB = 5
AD ⊥ BC"""
NEW = ("wholly_right", "joined_f1", "collinear_f1", "circles_f1", "abstained")


def folder_of(tmp_path, count, **fields):
    return write_formalgeo(tmp_path / "data", [(diagram(n), 5) for n in range(count)], **fields)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, None),
        (DRAWN | {"construction_cdl": ["Shape(XY)"]}, DRAWN),
        (
            {"construction_cdl": ["Shape(BA.AD,ODB)", "Collinear(BDC)", "Cocircular(O,BD)"]},
            {
                "drawn_lines": ["AB", "AD", "BDC"],
                "drawn_circles": [{"centre": "O", "points": "BD"}],
            },
        ),
    ],
)
def test_the_gold_is_what_a_file_says_is_drawn_and_is_not_in_the_question(
    tmp_path, fields, expected
):
    folder_of(tmp_path, 1, **fields)
    [problem] = read_formalgeo(tmp_path / "data")
    assert (problem.drawn and problem.drawn.model_dump()) == expected
    assert problem.question == "In the diagram, CD = 1000. Find AC."


@pytest.mark.parametrize("fields", [{"drawn_lines": "AB"}, {"drawn_circles": [{"points": "a"}]}])
def test_a_malformed_structure_is_named(tmp_path, fields):
    folder_of(tmp_path, 1, **fields)
    with pytest.raises(UserError, match=r"0\.json: drawn_lines must be"):
        read_formalgeo(tmp_path / "data")


def test_a_generated_record_may_have_a_structure_which_the_hub_keeps(tmp_path):
    path = write_problems(tmp_path / "data", 2, seed=3)
    records = json.loads(path.read_bytes())
    next(iter(records.values())).update(DRAWN)
    write(path, records)
    out = tmp_path / "hub"
    assert mathflow("hub", "dataset", path.parent, "--benchmark", "perception", "--out", out) == 0
    for source in (path.parent, out):
        first, second = load_diagrams(str(source)).problems
        assert (first.drawn.model_dump(), second.drawn) == (DRAWN, None)


def test_a_run_scores_structure_and_counts_abstentions(server, tmp_path):
    replies = [WHOLE, "AB = 5", ABSTAINS, failure(400)]
    pictures = [diagram(n).tobytes() for n in range(4)]
    server.script = lambda request: (
        replies[pictures.index(request.images[0].tobytes())] if request.images else "OK"
    )
    results = evaluate(solver(server), TASK, {"facts_data": folder_of(tmp_path, 4, **DRAWN)})
    found = scores(results, TASK)
    assert [found[name] for name in NEW] == [0.25] * 5
    run = save_run(results, tmp_path / "run")

    figures = Figures(tmp_path, "report", run)
    line = figures.line("perception-controls", "All pairs", "Joined pairs: F1")
    # Of the ten pairs, the question names two. Five of the other eight are joined.
    assert float(line["value"]) == pytest.approx(10 / 13)
    assert mathflow("rescore", run, "--out", tmp_path / "again") == 0
    assert scores(load_run(tmp_path / "again"), TASK) == found
    consents = "--unofficial", "--accept-unscored"
    assert mathflow("hub", "results", run, *consents, "--out", tmp_path / "hub") == 0


def test_data_without_structure_has_no_score_for_it(server, tmp_path):
    server.script = lambda _: WHOLE
    found = scores(evaluate(solver(server), TASK, {"facts_data": folder_of(tmp_path, 1)}), TASK)
    assert [found.get(name) for name in NEW] == [1, None, None, None, 0]


def test_a_real_question_earns_no_structure(corpora):
    for problem in read_formalgeo(corpora / "geometry"):
        lines, circles = problem.drawn.model_dump().values()
        score = score_structure(problem.question, lines, circles, problem.question)
        assert not (score.joined or score.collinear or score.circles)
