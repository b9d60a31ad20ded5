import json

import pytest

from lm_eval_tasks.facts import number_recall, score_facts
from lm_eval_tasks.perception.formalgeo import read_formalgeo
from mathflow_models.errors import UserError
from tests.support.diagrams import ROW


@pytest.fixture
def folder(tmp_path):
    for name in ("problems", "diagrams"):
        (tmp_path / name).mkdir()
    (tmp_path / "diagrams/7.png").touch()
    (tmp_path / "problems/7.json").write_text(json.dumps(ROW))
    return tmp_path


def test_only_drawn_facts_are_asked_for_and_none_is_stated(folder):
    (problem,) = read_formalgeo(folder)
    assert problem.ei == ("PQ = 4√2", "PR + QR = 17", "arc(PR) = (3x + 4)°")
    assert problem.question == (
        "In the diagram, QP is tangent to the circle, K is the centre of the circle. "
        "Find the length of arc RP."
    )
    assert problem.given == ("P ∈ ⊙K", "R ∈ ⊙K", "centre(K)", "collinear(KRQ)", "tangent(PQ)")
    assert problem.skipped == ("Wobbly(PQR)",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "one problem"),
        (json.dumps(ROW | {"image_cdl": None}), "list of strings in image_cdl"),
        (json.dumps(ROW | {"goal_cdl": 3}), "string in goal_cdl"),
        (json.dumps(ROW | {"problem_img": "8.png"}), "8.png, which is missing"),
    ],
)
def test_a_bad_file_is_named(folder, content, message):
    (folder / "problems/7.json").write_text(content)
    with pytest.raises(UserError, match=rf"7\.json.*{message}"):
        read_formalgeo(folder)


def test_the_wrong_folder_is_explained(folder):
    with pytest.raises(UserError, match="holds problems/ and diagrams/"):
        read_formalgeo(folder / "problems")


def test_real_problems(corpora):
    """The data set's own statements, in both languages, are phrasings that we did not write."""
    recalls = []
    for problem in read_formalgeo(corpora / "geometry"):
        assert score_facts(problem.question, problem.ei, problem.given).f1 == 0
        assert score_facts(problem.question, problem.ei).f1 == 0
        assert not number_recall(problem.question, problem.ei, problem.question)
        row = json.loads((corpora / f"geometry/problems/{problem.id}.json").read_bytes())
        for text in (row["problem_text_en"], row["problem_text_cn"]):
            recalls.append(score_facts(text, problem.ei, problem.given).recall)
    assert sum(recalls) / len(recalls) > 0.95
