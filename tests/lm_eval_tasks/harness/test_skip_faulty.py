import json

import pytest
from lm_eval.utils import make_table

from mathflow_models.errors import UserError
from tests.support import datasets as made
from tests.support.hub_folders import build, read, refusal, submit
from tests.support.reports import Figures
from tests.support.running import docs, evaluate, provenance, save_run, solver

SKIP = {"skip_faulty": True, "cot_steps": "none"}


def flowverse(folder):
    records = [made.flowverse_record(n) for n in (1, 2, 3)]
    made.write_flowverse(folder, records)
    made.write(folder / "final_2000.json", [None, records[0] | {"DI": {"a": 1}}, *records[1:]])
    made.write(folder / "images/6/2.png", "junk")
    return {"flowverse_data": folder}


def mathverse(folder):
    made.write_mathverse(folder)
    rows = json.loads((folder / "testmini.json").read_bytes())
    broken = [row | {"problem_index": "2"} for row in rows]
    broken[1]["question"] = ["not", "text"]
    made.write(folder / "testmini.json", broken + rows)
    return {"mathverse_data": folder}


def mathvision(folder):
    records = [made.mathvision_record(n, answer="" if n == 1 else "42") for n in (1, 2, 3)]
    made.write_mathvision(folder, records)
    (folder / "images/2.png").unlink()
    return {"mathvision_data": folder}


def vamps(folder):
    records = [made.vamps_record(name) for name in "cd"]
    made.write_vamps(folder, [made.vamps_record("a", answer="9"), made.vamps_record("b", stem=77)])
    data = folder / "Konkour_EN/data.json"
    made.write(data, json.loads(data.read_bytes()) + records)
    made.write(folder / "plots/c.png", "junk")
    made.write(folder / "plots/d.png", made.png(1))
    return {"vamps_data": folder, "vamps_visualizations": folder / "plots"}


def formalgeo(folder):
    row = {"problem_img": "1.png", "goal_cdl": "", "construction_cdl": [], "text_cdl": []}
    made.write(folder / "problems/1.json", row | {"image_cdl": ["Equal(LengthOfLine(AB),3)"]})
    made.write(folder / "problems/2.json", f'{{"a": {"9" * 5000}}}')
    made.write(folder / "diagrams/1.png", made.png(1))
    return {"facts_data": folder}


@pytest.mark.parametrize(
    ("task", "data", "kept", "caveat"),
    [
        ("flowverse", flowverse, "3", "skipped 3 of 4 records"),
        ("mathverse", mathverse, "1", "skipped 1 of 2 records"),
        ("mathvision_testmini", mathvision, "3", "skipped 2 of 3 records"),
        ("vamps_provided_konkour_en", vamps, "d", "skipped 3 of 4 records"),
        ("mathflow_perception", formalgeo, "1", "skipped 1 of 2 records"),
    ],
)
def test_faulty_records_are_counted_beside_the_score(server, tmp_path, task, data, kept, caveat):
    options = data(tmp_path / "data")
    with pytest.raises(UserError, match="add --metadata skip_faulty=true"):
        evaluate(solver(server), [task], options)
    assert server.requests == []
    results = evaluate(solver(server), [task], options | SKIP, limit=1)
    for name in results["samples"]:
        assert [doc["id"] for doc in docs(results, name)] == [kept]
        assert provenance(results, name)["caveat"] == caveat
    assert make_table(results).count(f"({caveat})") == len(results["results"])
    report = Figures(tmp_path, "report", save_run(results, tmp_path / "run"))
    assert any(warning.startswith("Skipped:") for warning in report.warnings)
    assert any(caveat in line["caveats"] for line in report.lines)


def test_a_bad_image_offers_the_option_and_concerns_only_versions_that_run(server, tmp_path):
    data = {"flowverse_data": made.write_flowverse(tmp_path)}
    (tmp_path / "images/6/1.png").unlink()
    with pytest.raises(UserError, match="skip_faulty=true"):
        evaluate(solver(server), ["flowverse"], data)
    with pytest.raises(UserError, match="No image images/6/1.png"):
        evaluate(solver(server), ["flowverse"], data | SKIP)
    found = provenance(evaluate(solver(server), ["flowverse_raw"], data | SKIP), "flowverse_raw")
    assert found["caveat"] is None and "skipped" not in found["data"]


def test_a_problem_that_another_version_merely_lacks_is_kept(server, tmp_path):
    rows = [made.mathverse_record("Text Only") | {"problem_index": n} for n in "12"]
    made.write(made.write_mathverse(tmp_path) / "testmini_text_only.json", rows)
    results = evaluate(solver(server), "mathverse_text_*", {"mathverse_data": tmp_path} | SKIP)
    assert len(docs(results, "mathverse_text_only")) == 2


def test_another_layout_cannot_be_skipped(server, tmp_path):
    record = made.flowverse_record(1)
    record["RP"] = record.pop("IP")
    data = {"flowverse_data": made.write_flowverse(tmp_path, [record])}
    with pytest.raises(UserError, match="no record has IP") as refused:
        evaluate(solver(server), ["flowverse_raw"], data | SKIP)
    assert "skip_faulty" not in str(refused.value)


def test_a_run_that_skipped_is_never_official(server, tmp_path):
    results = evaluate(solver(server), ["flowverse"], flowverse(tmp_path / "data") | SKIP)
    for task in results["samples"]:
        provenance(results, task)["data"]["official"] = True
    run, out = save_run(results, tmp_path / "run"), tmp_path / "hub"
    assert "skipped 3 of 4 records" in refusal("results", run, "--out", out)
    submission = read(submit(run, out, "--unofficial"))
    assert submission["unofficial"]
    assert not (out / ".eval_results").exists()
    build("leaderboard", out, "--strict", "--out", tmp_path / "board")
    assert "skipped 3 of 4 records" in (tmp_path / "board/index.html").read_text(encoding="utf-8")
