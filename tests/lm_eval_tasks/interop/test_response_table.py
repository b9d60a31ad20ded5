"""Tables that hold only ids and responses."""

import pytest

from lm_eval_tasks.sources.known_releases import KnownContent
from tests.support import datasets
from tests.support.datasets import write
from tests.support.running import docs, load_run, mathflow, provenance, scores


def wemath(folder):
    return datasets.write_wemath(folder, datasets.wemath_group(1))


def mathvista(folder):
    return datasets.write_mathvista(folder, [datasets.mathvista_record(n) for n in (1, 2)])


def mathvision(folder):
    return datasets.write_mathvision(folder, [datasets.mathvision_record(n) for n in (1, 2)])


def vamps(folder):
    return datasets.write_vamps(folder, [datasets.vamps_record(n, stem=9) for n in "ab"])


def own(folder):
    return write(folder / "own.csv", "id,question,answer\nq1,1 + 1?,2\nq2,1 + 2?,3")


def run(tmp_path, file, task, data):
    return mathflow("import", file, "--task", task, "--data", data, "--out", tmp_path / "run")


@pytest.mark.parametrize(
    ("task", "write_data", "table"),
    [
        ("wemath_testmini", wemath, "id,response\n2steps_1-2,B\n2steps_1-1,A"),
        ("wemath_testmini", wemath, "ID,key,response\n2steps_1,2steps_2,B\n2steps_1,2steps_1,A"),
        ("dynamath", datasets.write_dynamath, "id,prediction\n2-3,B\n1-3,987"),
        ("mathvista_testmini", mathvista, "pid,response\n2.0,42\n1,987"),
        ("mathvision_testmini", mathvision, "id,output\n2,42\n1,987"),
        ("vamps_direct_konkour_en", vamps, "id,response\nb,Option 2\na,Option 1"),
        ("mathflow_custom", own, "id,model_answer\nq2,3\nq1,3"),
    ],
)
def test_each_response_meets_the_problem_of_its_id(tmp_path, task, write_data, table):
    file = write(tmp_path / "mine.csv", table)
    assert run(tmp_path, file, task, write_data(tmp_path / "data")) == 0
    attempts = [doc["attempts"][0] for doc in docs(load_run(tmp_path / "run"), task)]
    assert [attempt["verdict"]["status"] for attempt in attempts] == ["correct", "wrong"]


@pytest.mark.parametrize("content", [{"q1": "2", "q2": None}, {"q1": {"response": "2"}, "q2": {}}])
def test_an_object_from_ids_to_responses(tmp_path, content):
    file = write(tmp_path / "mine.json", content)
    assert run(tmp_path, file, "mathflow_custom", own(tmp_path)) == 0
    found = scores(load_run(tmp_path / "run"), "mathflow_custom")
    assert (found["acc"], found["unscored"]) == (0.5, 0.5)


def test_one_version_of_mathverse_gets_its_own_picture(tmp_path):
    name = datasets.mathverse_record("Vision Only")["problem_index"]
    file = write(tmp_path / "mine.csv", f"problem_index,response\n{name},B")
    data = datasets.write_mathverse(tmp_path / "data")
    assert "Give --task one of mathverse_" in run(tmp_path, file, "mathverse", data)
    assert run(tmp_path, file, "mathverse_vision_only", data) == 0
    [doc] = docs(load_run(tmp_path / "run"), "mathverse_vision_only")
    assert len(doc["item"]["images"]) == 1 and doc["attempts"][0]["verdict"]["status"] == "correct"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("id,response\nq9,2", "has no problem q9"),
        ("id,response\nq1,2\nq1,3", "also used by"),
        ("id,response\nq1,2\n,3", "it has no id"),
        ("id,answer,response\nq1,5,2", "its answer '5' is not that of"),
    ],
)
def test_a_row_that_does_not_fit_the_data_is_named(tmp_path, table, said):
    file = write(tmp_path / "mine.csv", table)
    assert said in run(tmp_path, file, "mathflow_custom", own(tmp_path))


def test_an_official_releases_faulty_record_does_not_stop_it(tmp_path, monkeypatch):
    monkeypatch.setattr(KnownContent, "recognises", lambda *_: True)
    records = [datasets.mathvision_record(n, answer="" if n == 2 else "42") for n in (1, 2, 3)]
    data = datasets.write_mathvision(tmp_path / "data", records)
    file = write(tmp_path / "mine.csv", "id,output\n1,42\n2,42\n9,42")
    assert "has no problem 9" in run(tmp_path, file, "mathvision_testmini", data)
    write(file, "id,output\n1,42\n2,42")
    assert run(tmp_path, file, "mathvision_testmini", data) == 0
    notes = provenance(load_run(tmp_path / "run"), "mathvision_testmini")["data"]["notes"]
    assert notes == {"left out, as the release's own record is faulty": ["mine.csv, line 3"]}


def test_it_needs_the_data_and_cannot_stand_for_a_tool_conversation(tmp_path):
    file = write(tmp_path / "mine.csv", "id,response\na,Option 2")
    assert "Add --data" in mathflow("import", file, "--task", "vamps_direct_konkour_en")
    said = run(tmp_path, file, "vamps_tool_konkour_en", vamps(tmp_path / "data"))
    assert "depend on the plots that the model saw" in said
