"""An export reads the data again from where the run found it."""

import json

from tests.support.datasets import png, wemath_group
from tests.support.hub import serve_splits
from tests.support.running import evaluate, mathflow, save_run, solver


def test_a_part_of_the_hubs_wemath(server, monkeypatch, tmp_path, capsys):
    rows = [record | {"image_path": png(7)} for record in wemath_group(1)]
    serve_splits(monkeypatch, {("We-Math/We-Math", None, "testmini"): rows}, ["image_path"])
    server.script = lambda request: "<Answer>: <<B>>"
    run = save_run(evaluate(solver(server), "wemath_testmini", {}), tmp_path / "run")
    assert mathflow("export", run, "--out", tmp_path / "out") == 0
    records = json.loads((tmp_path / "out/wemath/solver.json").read_text())
    assert [(r["key"], r["response"]) for r in records] == [
        (row["key"], "<Answer>: <<B>>") for row in rows
    ]
    assert "counts every absent group as mastered" in capsys.readouterr().out
