"""Files that parsers give up on."""

import json

import pytest

from lm_eval_tasks.core.prompts import load_wording
from lm_eval_tasks.sources import streaming
from mathflow_models.adapter.model_args import with_config_file
from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.running import mathflow
from training.recipe import load_recipe

LONG, DEEP = "9" * 5000, "[" * 20_000 + "]" * 20_000


@pytest.mark.parametrize(
    ("value", "remedy"),
    [(LONG, "quotes"), ("2024-13-45", "quotes"), ("&a [*a]", "Flatten"), ("[1", "Repair")]
    + [("[" * depth + "]" * depth, "Flatten") for depth in (60, 600)],
    ids=lambda value: value[:10],
)
@pytest.mark.parametrize(
    "read", [load_recipe, lambda f: load_wording({}, f), lambda f: with_config_file({"config": f})]
)
def test_yaml_gets_one_line(tmp_path, read, value, remedy):
    with pytest.raises(UserError, match=f"odd.yaml.*{remedy}") as refused:
        read(str(write(tmp_path / "odd.yaml", f"a: {value}")))
    assert "\n" not in str(refused.value)


@pytest.mark.parametrize("latex", [r"\boxed{\frac12}", r"2\times 3", r"a\neq b", r"\sqrt2"])
def test_latex_in_double_quotes_never_reaches_a_model(tmp_path, latex):
    def wording(value):
        return load_wording({"a": ""}, str(write(tmp_path / "words.yaml", f"a: {value}")))["a"]

    with pytest.raises(UserError, match="words.yaml.*double quotes.*use single quotes"):
        wording(f'"Use {latex}"')
    assert wording(f"'{latex}'") == wording(json.dumps(latex)) == latex
    assert wording(r'"one\nequal\ttab"') == "one\nequal\ttab"


@pytest.mark.parametrize(("value", "remedy"), [(LONG, "quotes"), (DEEP, "Flatten")], ids=len)
@pytest.mark.parametrize("command", ["data check", "grade", "import", "report", "pack", "rescore"])
def test_json_gets_one_line(tmp_path, command, value, remedy):
    file = write(tmp_path / "results_2026-01-01T00-00-00.json", f'{{"a":\n{value}}}')
    message = mathflow(*command.split(), file)
    assert file.name in message and remedy in message and "\n" not in message


@pytest.mark.parametrize(("value", "remedy"), [(LONG, "quotes"), (DEEP, "Flatten")], ids=len)
def test_a_submission_is_rejected_with_the_remedy(tmp_path, capsys, value, remedy):
    file = write(tmp_path / "a.json", f'{{"format": {value}}}')
    assert "rejected" in mathflow("hub", "leaderboard", file, "--out", tmp_path / "out")
    assert remedy in capsys.readouterr().out


@pytest.mark.parametrize("value", [LONG, DEEP], ids=len)
def test_a_streamed_file_gets_one_line(tmp_path, monkeypatch, value):
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", 0)
    with pytest.raises(UserError, match="a.json") as refused:
        list(streaming.stream_rows(write(tmp_path / "a.json", f"[{value}]")))
    assert "\n" not in str(refused.value)
