"""A paper's usual benchmarks, from one run to all that can be made of it."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace
from zlib import crc32

import pytest

from lm_eval_tasks import catalog
from tests.support import datasets
from tests.support.hub_folders import build, observed, read, refusal, submit
from tests.support.judging import judgements, verdict, with_judge
from tests.support.reports import Figures
from tests.support.running import (
    evaluate,
    judged,
    load_run,
    mathflow,
    pipeline,
    save_run,
    scores,
    solver,
)
from tests.support.server import failure
from tests.support.vamps import final, tool
from training.data.overlap import overlap_with
from training.data.screening import text_key

NEW = {"wemath": "wemath_testmini", "dynamath": "dynamath", "mathvista": "mathvista_testmini"}


def script(request):
    choice = "B" if "Option" in request.text or "hoice" in request.text else None
    right = choice or ("2.094" if "short answer" in request.text else "42")
    return f"Answer: {right if crc32(request.text.encode()) % 4 else 'A'}"


@pytest.fixture
def data(tmp_path, server):
    server.script = script
    vision = datasets.write_mathvision(tmp_path / "vision", [datasets.mathvision_record(1)])
    (vision / "testmini.jsonl").rename(vision / "test.jsonl")
    vista = [datasets.mathvista_record(1), datasets.mathvista_record(2, choices=["7", "42"])]
    return {
        "flowverse_data": datasets.write_flowverse(tmp_path / "flow"),
        "mathverse_data": datasets.write_mathverse(tmp_path / "verse"),
        "mathvision_data": vision,
        "mathvista_data": datasets.write_mathvista(tmp_path / "vista", vista),
        "wemath_data": datasets.write_wemath(tmp_path / "we", *map(datasets.wemath_group, (1, 2))),
        "dynamath_data": datasets.write_dynamath(tmp_path / "dyna"),
    }


def test_one_group_runs_them_all_and_their_authors_files_read_back(server, data, tmp_path, capsys):
    results = evaluate(pipeline(server), "visual_math", data | {"cot_protocol": "script"})
    tasks = {task: scores(results, task) for task in results["samples"]}
    assert (
        len(tasks) == 15 and {*NEW.values(), "flowverse", "mathverse"} <= results["results"].keys()
    )
    run = save_run(results, tmp_path / "run")
    out = tmp_path / "out"
    assert mathflow("export", run, "--out", out) == 0
    assert "the file of dynamath cannot say this: not the benchmark" in capsys.readouterr().out
    marks = next(out.glob("dynamath/*.csv")).read_text()
    assert marks.startswith("Question ID,Variant 1,") and "\nQ2," in marks
    [record, *_] = read(next(out.glob("wemath/*.json")))
    assert record == datasets.wemath_group(1)[0] | {"response": record["response"]}
    back = {}
    named = read(out / "provenance.json")["tasks"]
    assert {task["protocol"] for task in named.values()} == {"mathflow"}
    for folder in out.glob("*/"):
        given = ["--data", data["mathvision_data"]] * (folder.name == "mathvision")
        files = sorted(folder.glob("*.json*"))
        assert mathflow("import", *files, *given, "--out", tmp_path / folder.name) == 0
        again = load_run(tmp_path / folder.name)
        back |= {task: scores(again, task) for task in again["samples"]}
    assert back == tasks and 0 < tasks["dynamath"]["acc"] < 1


@pytest.mark.parametrize("task", NEW.values())
def test_a_stock_backend_and_the_judge(server, data, task):
    ours = scores(evaluate(solver(server), task, data), task)
    backend = {"model": "solver", "base_url": f"{server.url}/chat/completions"}
    how = {"model": "local-chat-completions", "apply_chat_template": True}
    assert scores(evaluate(backend, task, data, **how), task) == ours
    server.script = with_judge(script, verdict("wrong"))
    overruled = scores(
        evaluate(backend, task, data | judged(server, judge_scope="all"), **how), task
    )
    headline = ours.keys() - {"unscored", "undecided", "truncated", "undescribed"}
    assert judgements(server) and {overruled[metric] for metric in headline} == {0}
    assert ours["acc"] > 0.5


def test_a_member_beside_its_suite_runs_once():
    manager = catalog.task_manager()
    named = ["flowverse_text_plus", "visual_math", "dynamath", "flowverse_raw"]
    assert sorted(manager.match_tasks(named)) == ["flowverse_raw", "visual_math"]


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        ("visual_math visual_reasoning", "logicvista visual_math"),
        ("visual_reasoning dynamath", "visual_reasoning"),
        (
            "visual_reasoning mathverse",
            "dynamath logicvista mathverse mathvision_test mathvista_testmini wemath_testmini",
        ),
    ],
)
def test_a_task_that_two_groups_share_runs_once(named, expected):
    assert sorted(catalog.task_manager().match_tasks(named.split())) == expected.split()


def test_an_export_needs_the_runs_own_data(server, data, tmp_path):
    server.script = lambda request: failure(400) if "[1]" in request.text else "Answer: B"
    run = save_run(evaluate(solver(server), NEW["mathvista"], data), tmp_path / "run")
    moved = shutil.move(data["mathvista_data"], tmp_path / "moved")
    out = tmp_path / "out"
    assert "--data" in mathflow("export", run, "--out", out)
    other = datasets.write_mathvista(tmp_path / "other", [datasets.mathvista_record(1, answer="7")])
    assert "another answer" in mathflow("export", run, "--data", other, "--out", out)
    assert not out.exists() and mathflow("export", run, "--data", moved, "--out", out) == 0
    records = read(out / "mathvista/output_solver.json")
    assert [r["response"] for r in records.values()] == ["", "Answer: B"]
    assert "already holds" in mathflow("export", run, "--data", moved, "--out", out)


def test_vamps_reads_back(server, tmp_path):
    def answer(request):
        plots = "desmos_plot" in request.text and "[a]" in request.text and not request.turn
        return tool("y=x") if plots else final("2")

    server.script = answer
    data = {"vamps_data": datasets.write_vamps(tmp_path / "d", [*map(datasets.vamps_record, "ab")])}
    tasks = ["vamps_direct_konkour_en", "vamps_tool_konkour_en"]
    results = evaluate(solver(server), tasks, data)
    before = [scores(results, task) for task in tasks]
    assert mathflow("export", save_run(results, tmp_path / "run"), "--out", tmp_path / "out") == 0
    assert mathflow("import", *(tmp_path / "out/vamps").iterdir(), "--out", tmp_path / "back") == 0
    assert [scores(load_run(tmp_path / "back"), task) for task in tasks] == before
    assert before[1]["acc_gated"] == 0.5


def test_submissions_work_out_the_group_scores_again(server, data, tmp_path, capsys):
    results = evaluate(solver(server), list(NEW.values()), data)
    expected = scores(results, "wemath_testmini")["loose"]
    path = submit(save_run(results, tmp_path / "run"), hub := tmp_path / "hub", "--unofficial")
    card = (hub / "README.md").read_text()
    assert "cc-by-nc-4.0" in card and "prohibit training" in card and "MIT badge" in card
    build("leaderboard", hub, "--strict", "--out", tmp_path / "board")
    assert f'"loose",{expected},' in (tmp_path / "board/leaderboard.csv").read_text()
    assert "cc-by-nc-4.0" in (tmp_path / "board/README.md").read_text()
    submission = read(path)
    submission["tasks"]["dynamath"]["items"].pop()
    submission["tasks"]["dynamath"]["conditions"]["data"]["problems"] -= 1
    path.write_text(json.dumps(submission))
    mathflow("hub", "leaderboard", hub, "--out", tmp_path / "board")
    assert "it lacks problem 2-10" in capsys.readouterr().out


def test_a_submission_gets_the_format_of_the_data_that_is_named(
    server, data, tmp_path, monkeypatch
):
    for name, release in catalog.releases().items():
        monkeypatch.setattr(catalog.benchmark(name), "release", replace(release, sizes={}))
    run = save_run(evaluate(solver(server), "visual_math", data), tmp_path / "run")
    assert mathflow("rescore", run) == 0
    submit(
        tmp_path / "run-rescored", hub := tmp_path / "hub", "--authors-data", data["mathverse_data"]
    )
    assert {path.name for path in hub.iterdir()} & {*catalog.benchmarks()} == {"mathverse"}
    records = read(hub / "mathverse/testmini_query_cot.json")
    assert len(records) == 5 and all(r["model_answer"].startswith("Answer") for r in records)


def test_the_authors_format_of_a_submission_must_be_whole(server, data, tmp_path):
    run = save_run(evaluate(solver(server), list(NEW.values()), data), tmp_path / "run")
    said = refusal(
        "results",
        run,
        "--unofficial",
        "--authors-data",
        data["wemath_data"],
        "--out",
        tmp_path / "o",
    )
    assert "We-Math's format has no place for the caveat" in said


@pytest.mark.parametrize("name", NEW)
def test_a_copy_for_the_hub_scores_the_same(server, data, tmp_path, name):
    source, out = data[f"{name}_data"], tmp_path / "copy"
    build("dataset", source, "--out", out, "--license", "cc-by-nc-4.0")
    assert "The benchmark's own terms" in (out / "README.md").read_text()
    sides = [
        observed(solver(server), NEW[name], {f"{name}_data": place}) for place in (source, out)
    ]
    assert sides[0] == sides[1]


@pytest.mark.parametrize(("name", "count"), [("wemath", 54), ("dynamath", 60)])
def test_training_data_is_checked_against_them(corpora, name, count):
    known = text_key("As shown in the figure, it is known that ∠2 = 70°. Then ∠1 = ( )°")
    corpus = SimpleNamespace(
        places=lambda keys: ["x"] if known in keys else [], sketches=lambda: iter(()), format=2
    )
    overlap = overlap_with(name, {f"{name}_data": str(corpora / name)}, [corpus])
    assert overlap.checked == count
    assert list(overlap.shared) == (["wemath testmini 3steps_60-3"] if name == "wemath" else [])


def test_published_scores_name_their_source_and_warn_of_a_subset(server, data, tmp_path):
    run = save_run(evaluate(solver(server), "visual_math", data), tmp_path / "run")
    assert not Figures(tmp_path, "report", run).table("flowverse-published")
    figures = Figures(tmp_path, "report", run, "--published")
    lines = {(x["row"], x["column"]): x for x in figures.table("flowverse-published")}
    quoted = lines["GPT-4o", "Vision Dense: Acc"]
    assert (quoted["value"], quoted["low"]) == ("0.3", "")
    assert quoted["caveats"] == "published under another protocol"
    assert quoted["run"] == "MathFlow paper (arXiv:2503.16549v1), Table 10"
    assert "not on the published problems" in lines["solver", "Vision Dense: Acc"]["caveats"]
    assert sum(w.startswith("Not on the published problems") for w in figures.warnings) == 6
    for ending in ("html", "md", "tex"):
        out = tmp_path / f"r.{ending}"
        assert mathflow("report", run, "--published", "--out", out) == 0
        assert "64.5" in out.read_text()
