import pytest

from lm_eval_tasks.catalog import task_options
from mathflow_models.adapter.model_args import RunOptions
from mathflow_models.engines import option_names
from tests.support.running import mathflow


@pytest.mark.parametrize("arguments", [[], ["--help"], ["--model", "mathflow", "-h"]])
def test_run_help_lists_every_option(capsys, arguments):
    assert mathflow("run", *arguments) == 0
    text = capsys.readouterr().out
    names = [*RunOptions.model_fields, *(task_options().model_fields.keys() - {"judge_options"})]
    names += [f"ROLE_{name}" for name in option_names()]
    assert [name for name in names if f"\n  {name}=" not in text] == []
    assert "--output_path" in text and "cot_steps=all|none|sample  (default: all)" in text
