"""A benchmark declares itself once. Everything else asks the catalogue."""

import csv
import os
import re

import pytest

from lm_eval_tasks import catalog
from tests.support.datasets import mathvision_record, png, write, write_mathvision
from tests.support.hub_folders import build, run_in, submit
from tests.support.paths import ROOT
from tests.support.reports import Figures
from tests.support.running import command, load_run, mathflow, pairs, scores, solver


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_shared_packages_name_no_benchmark():
    # `perception` is also a role of the pipeline, and `custom` an ordinary word.
    names = {*catalog.benchmarks(), *catalog.tasks()} - {"perception", "custom"}
    names |= {release.option for release in catalog.releases().values()}
    # The generator writes the benchmarks' layouts, and a recipe is a user's kind of file.
    own = [ROOT / "lm_eval_tasks" / name for name in (*catalog.benchmarks(), "generated")]
    own.append(ROOT / "training/recipes")
    pattern, found, read = re.compile("|".join(names), re.IGNORECASE), [], 0
    for package in ("hub_upload", "lm_eval_tasks", "mathflow_models", "training"):
        for path in (ROOT / package).rglob("*"):
            is_text = path.suffix in (".py", ".js", ".css", ".html", ".md", ".jinja", ".txt")
            if is_text and not any(map(path.is_relative_to, own)):
                read += 1
                found += [(path, name) for name in pattern.findall(path.read_text("utf-8"))]
    assert read > 200 and not found


def test_one_module_imports_the_private_parts_of_lm_eval():
    private = re.compile(r"(?m)^ *(?:from|import) lm_eval\b[\w.]*(?:\._[a-z]| import .*\b_[a-z])")
    packages = ("hub_upload", "lm_eval_tasks", "mathflow_models", "training")
    files = (path for package in packages for path in (ROOT / package).rglob("*.py"))
    users = [path.name for path in files if private.search(path.read_text("utf-8"))]
    assert users == ["lm_eval_private.py"]


def test_another_packages_benchmark_goes_from_run_to_leaderboard(server, tmp_path, monkeypatch):
    info = tmp_path / "site/counting-1.dist-info"
    write(info / "METADATA", "Metadata-Version: 2.1\nName: counting\nVersion: 1\n")
    points = "[mathflow.benchmarks]\ncounting = tests.support.counting:Counting\nbad = nowhere:B\n"
    write(info / "entry_points.txt", points)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (info.parent, ROOT))))
    for n in range(1, 5):
        write(tmp_path / f"{n}.png", png(n))
    rows = "".join(f"{n},{n}.png,{n}\n" for n in range(1, 5))
    data = write(tmp_path / "dots.txt.csv", f"id,picture,count\n{rows}")

    def cli(*arguments):
        return command("mathflow", *arguments, cwd=tmp_path)

    server.script = lambda request: "Answer: 2" if request.model == "near" else "Answer: 4"
    for name in ("near", "far"):
        model = pairs(solver(server, inference=f"openai:{name}"))
        done = cli(
            *("run", "--model", "mathflow", "--model_args", model, "--tasks", "counting_dots"),
            *("--metadata", f"counting_data={data}", "--log_samples", "--output_path", name),
        )
        assert "nowhere:B is left out" in done.stderr
        cli("hub", "results", name, "--out", f"hub-{name}")
    cli("rescore", "near", "--out", "again")
    rescored = load_run(tmp_path / "again")
    assert [scores(rescored, "counting_dots")[m] for m in ("acc", "far_off")] == [0.25, 0.25]
    assert rescored["higher_is_better"]["counting_dots"]["far_off"] is False
    cli("report", "again", "far", "--out", "report.csv")
    lines = [line for line in table(tmp_path / "report.csv") if line["table"] == "counting"]
    assert [line["value"] for line in lines if line["column"] == "Far off"] == ["0.25", "0.5"]
    cli("hub", "leaderboard", "hub-near", "hub-far", "--strict", "--out", "board")
    board = table(tmp_path / "board/leaderboard.csv")
    far_off = {line["name"]: line["value"] for line in board if line["metric"] == "far_off"}
    assert far_off == {"near": "0.25", "far": "0.5"}
    assert {line["caveat"] for line in board} == {lines[0]["caveats"]} != {""}
    monkeypatch.delenv("PYTHONPATH")
    assert (
        Figures(tmp_path, "report", tmp_path / "far")("others", "counting_dots", "far_off") == 0.5
    )
    assert "No benchmark counting is installed" in mathflow("rescore", tmp_path / "far")


def test_a_caveat_is_the_same_wherever_a_score_is_shown(server, tmp_path, capsys):
    data = {"mathvision_data": write_mathvision(tmp_path / "data", [mathvision_record(1)])}
    run = run_in(tmp_path / "run", solver(server), ["mathvision_testmini"], data)
    caveat = "not the benchmark: 1 problem, where it has 304"
    assert {x["caveats"] for x in Figures(tmp_path, "report", run).table("mathvision")} == {caveat}
    assert caveat in {line["caveats"] for line in Figures(tmp_path, "compare", run, run).lines}
    capsys.readouterr()
    submit(run, hub := tmp_path / "hub", "--unofficial")
    assert caveat in capsys.readouterr().out
    build("leaderboard", hub, "--out", tmp_path / "board")
    assert table(tmp_path / "board/leaderboard.csv")[0]["caveat"] == caveat


@pytest.mark.parametrize("name", ["report", "hub results"])
def test_our_own_bug_is_not_called_a_damaged_run(server, tmp_path, monkeypatch, name):
    data = {"mathvision_data": write_mathvision(tmp_path / "data", [mathvision_record(1)])}
    run = run_in(tmp_path / "run", solver(server), ["mathvision_testmini"], data)
    monkeypatch.setattr("lm_eval_tasks.runs.files.caveats_of_task", lambda *_, **__: {}["bug"])
    with pytest.raises(KeyError, match="bug"):
        mathflow(*name.split(), run, "--out", tmp_path / "out.csv")
