import json
import os
import subprocess
import sys
from itertools import islice

import pytest
import typer
from typer.testing import CliRunner

from lm_eval_tasks.generated import family_names, write_problems
from lm_eval_tasks.generated.catalog import select
from lm_eval_tasks.generated.command import generate_command
from lm_eval_tasks.generated.language import statement
from lm_eval_tasks.generated.problems import stream
from lm_eval_tasks.perception.data import load_diagrams
from mathflow_models.errors import UserError


def rows(path):
    return list(json.loads(path.read_bytes()).values())


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_short_set_is_varied_and_is_the_start_of_a_longer_one(tmp_path):
    short = rows(write_problems(tmp_path / "short", 4, 3))
    assert short == rows(write_problems(tmp_path / "long", 6, 3))[:4]
    assert short != rows(write_problems(tmp_path / "other", 4, 4))
    assert len({(row["language"], row["question_type"]) for row in short}) == 4
    assert len({row["subject"] for row in short}) == 3
    for field in ("img_1", "img_5", "img_6"):
        assert (tmp_path / "short" / short[0][field]).is_file()


def test_a_plain_script_writes_the_same_bytes_and_imports_late(tmp_path, pytestconfig):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from lm_eval_tasks.generated import write_problems\n"
        "assert not {'PIL', 'fontTools', 'matplotlib', 'numpy', 'sympy'} & set(sys.modules)\n"
        "write_problems(sys.argv[1], 15)\n"
    )
    env = os.environ | {"PYTHONHASHSEED": "77", "PYTHONPATH": str(pytestconfig.rootpath)}
    subprocess.run([sys.executable, script, tmp_path / "there"], env=env, check=True)
    write_problems(tmp_path / "here", 15)
    assert contents(tmp_path / "here") == contents(tmp_path / "there")


def test_the_splits_share_no_problem_whatever_the_seeds():
    def givens(seed, split):
        problems = islice(stream(seed, split, ["circles", "similarity"], ["en"]), 40)
        return {tuple(statement(item).fact for item in p.draft.given) for p in problems}

    test = givens(0, "test")
    assert test & givens(1, "test")
    assert not test & (givens(0, "train") | givens(1, "train"))


def test_every_family_meets_every_language_and_type():
    problems = islice(stream(0, "test", select(["plane"]), ["zh", "en"]), 24)
    assert len({(p.family, p.language, bool(p.options)) for p in problems}) == 24


def test_an_earlier_set_is_replaced_whole(tmp_path):
    write_problems(tmp_path, 3, 1)
    write_problems(tmp_path, 1, 2)
    assert len(contents(tmp_path)) == 4


@pytest.mark.parametrize("name", ["notes.txt", "images/photo.png", "problems.json"])
def test_other_data_is_never_overwritten(tmp_path, name):
    write_problems(tmp_path, 1)
    (tmp_path / name).write_text('{"1": {"question": "mine"}}')
    before = contents(tmp_path)
    with pytest.raises(UserError, match="new or empty folder"):
        write_problems(tmp_path, 1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 0}, "at least 1"),
        ({"families": ["circle"]}, "Did you mean circles"),
        ({"families": []}, "Choose from"),
        ({"languages": ["en", "fr"]}, "zh, en or both"),
        ({"split": "dev"}, "train or test"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, arguments, message):
    with pytest.raises(UserError, match=message):
        write_problems(tmp_path / "out", **{"count": 1} | arguments)
    assert not (tmp_path / "out").exists()


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(UserError, match="Cannot write problems to"):
        write_problems(tmp_path / "out", 1)


def test_the_command(tmp_path):
    app = typer.Typer()
    app.command()(generate_command)
    options = "--count 2 --seed 9 --split train --families circles,algebra --languages en"
    result = CliRunner().invoke(app, [str(tmp_path), *options.split()])
    assert result.exit_code == 0
    first, second = rows(tmp_path / "problems.json")
    assert first["generated"] == {
        "format": 1,
        "generator": 1,
        "family": "circles",
        "seed": 9,
        "split": "train",
    }
    assert (second["subject"], second["language"]) == ("Algebra", "en")
    assert second["generated"]["family"] in family_names()


def test_the_perception_task_receives_the_neutral_facts(tmp_path):
    """Without them, other names of an angle would count as mistakes and nothing would say so."""
    (row,) = rows(write_problems(tmp_path, 1, families=["triangles"]))
    (diagram,) = load_diagrams(str(tmp_path)).problems
    received = {fact for facts in diagram.facts.values() for fact in facts}
    assert any(fact.startswith("collinear") for fact in received)
    assert received == {fact for facts in row["facts"].values() for fact in facts}
