"""Control characters, and files that parsers give up on."""

import json
import logging
import subprocess

import pytest

from lm_eval_tasks.catalog import task_options
from lm_eval_tasks.core.prompts import load_wording
from lm_eval_tasks.sources import streaming
from mathflow_models.adapter.model_args import RunOptions, with_config_file
from mathflow_models.engines.registry import option_names
from mathflow_models.errors import UserError
from mathflow_models.text.terminal import printable
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.running import mathflow, pairs, solver
from tests.support.server import failure
from training.recipe import load_recipe

ANSI, SHOWN = "\x1b[2J\x9b", "\\x1b[2J\\u009b"
LONG, DEEP = "9" * 5000, "[" * 20_000 + "]" * 20_000


def test_printable():
    assert printable(f"{ANSI}\r\0\u202e\ud800") == f"{SHOWN}\\r\\x00\\u202e\\ud800"
    assert printable(kept := "می\u200cشود\u200d\t图 \\frac\n") == kept
    assert json.loads(printable(json.dumps(ANSI, ensure_ascii=False))) == ANSI


def test_only_our_logs_are_escaped(caplog):
    for name in ("lm_eval_tasks.any", "theirs"):
        logging.getLogger(name).warning("100%% %s", ANSI)
    assert caplog.messages == [f"100% {SHOWN}", f"100% {ANSI}"]


def test_ids_and_server_errors_are_shown_as_text(server, tmp_path, capsys, caplog):
    write_flowverse(tmp_path)
    record = flowverse_record(1, id=f"a{ANSI}b", solution="None")
    write(tmp_path / "final_2000.json", [record])
    assert mathflow("data", "check", tmp_path) == 0
    server.script = lambda request: failure(400, f"odd {ANSI} image")
    run = ["run", "--model", "mathflow", "--model_args", pairs(solver(server)), "--tasks"]
    run += ["flowverse_raw", "--metadata", f"flowverse_data={tmp_path}", "--seed", "0,0,None,0"]
    run += ["--output_path", tmp_path / "runs"]
    ended = mathflow(*run)
    out, err = capsys.readouterr()
    assert f"a{SHOWN}b" in out and f"a{SHOWN}b" in caplog.text
    assert not set("\x1b\x9b") & set(f"{out}{caplog.text}{ended}") and "\x1b[2J" not in err
    write(tmp_path / "final_2000.json", [record, record])
    assert f"the id a{SHOWN}b is also used" in mathflow(*run)
    assert SHOWN in mathflow("report", tmp_path / ANSI)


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


@pytest.mark.parametrize("arguments", [[], ["--help"], ["--model", "mathflow", "-h"]])
def test_run_help_lists_every_option(capsys, arguments):
    assert mathflow("run", *arguments) == 0
    text = capsys.readouterr().out
    names = [*RunOptions.model_fields, *(task_options().model_fields.keys() - {"judge_options"})]
    names += [f"ROLE_{name}" for name in option_names()]
    assert [name for name in names if f"\n  {name}=" not in text] == []
    assert "--output_path" in text and "cot_steps=all|none|sample  (default: all)" in text


def test_the_demo_has_no_child_that_could_outlive_it(tmp_path, monkeypatch):
    def evaluation(**arguments):
        raise UserError(f"{arguments['model']} runs in this process")

    monkeypatch.setattr("lm_eval.evaluator.simple_evaluate", evaluation)
    monkeypatch.setattr(subprocess, "call", None)
    assert "mathflow runs in this process" in mathflow("demo", "--out", tmp_path)
