"""A task's YAML is honoured or refused, and a derived task never passes for the official one."""

import json

import pytest
import yaml

from lm_eval_tasks import catalog, plugin
from lm_eval_tasks.core.task_configs import folder_of
from lm_eval_tasks.flowverse.benchmark import FlowVerse
from lm_eval_tasks.vamps.benchmark import Vamps
from mathflow_models.errors import UserError
from tests.support import datasets
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.hub_folders import refusal
from tests.support.reports import Figures
from tests.support.running import docs, load_run, mathflow, provenance, save_run, scores, solver

DENSE = folder_of(FlowVerse) / "flowverse_vision_dense.yaml"


@pytest.fixture
def derive(server, tmp_path):
    """Runs a file that includes an official one, or with `base=None` the text alone."""
    from lm_eval import simple_evaluate
    from lm_eval.tasks import TaskManager

    record = flowverse_record(1, choices=["41", "42"], answer="B", note="{{ 7*7 }}", key="41")
    data = write_flowverse(tmp_path / "data", [record])

    def run(text, base=DENSE, name="mine", **metadata):
        start = f"include: {base}\ntask: {name}\n" if base else ""
        write(tmp_path / "tasks/mine.yaml", start + text)
        if "dataset_path: /" not in text:
            metadata = {"flowverse_data": str(data)} | metadata
        paths = [*plugin.task_folders(), tmp_path / "tasks"]
        manager = TaskManager(include_path=paths, include_defaults=False, metadata=metadata)
        return simple_evaluate(
            "mathflow", solver(server), [name], task_manager=manager, torch_random_seed=None
        )

    return run


def test_every_honoured_key(derive, server, tmp_path):
    server.script = lambda request: "Answer: A" if "STEP" in request.text else "Answer: B"
    results = derive(f"""
dataset_path: {tmp_path / "data"}
description: Be brief on {{{{id}}}}.
doc_to_text: "{{{{DI}}}} {{{{note}}}}"
doc_to_image: [img_6, img_5]
doc_to_choice: "{{{{choices | reverse}}}}"
generation_kwargs: {{temperature: 0.5, max_gen_toks: 77}}
metric_list: [{{metric: cot_e, alpha: 0.25}}]
num_fewshot: 0
repeats: 1
metadata: {{cot_steps: sample}}
""")
    assert len(server.requests) == 2
    for request in server.requests:
        assert request.messages[0] == "Be brief on 1." and request.shades == [16, 15]
        assert "[DI 1] {{ 7*7 }}\n" in request.text and "A. 42\nB. 41" in request.text
        assert request.body["temperature"] == 0.5 and 77 in request.body.values()
    assert scores(results, "mine")["cot_e"] == 0.25 and "acc" not in scores(results, "mine")
    config = results["configs"]["mine"]
    assert config["doc_to_text"] == "{{DI}} {{note}}" and config["metric_list"][0]["alpha"] == 0.25
    assert config["dataset_path"] == str(tmp_path / "data")


def test_a_target_a_function_and_the_last_word_of_metadata(derive, server, tmp_path):
    write(tmp_path / "tasks/own.py", "def text(doc):\n    return doc['EC1'].upper() + '!'")
    server.script = lambda request: "Answer: 41"
    text = "doc_to_text: !function own.text\ndoc_to_target: key\nmetadata: {cot_steps: all}"
    assert scores(derive(text, cot_steps="none"), "mine")["acc"] == 1
    [request] = server.requests
    assert "[EC1 1]!" in request.text


@pytest.mark.parametrize(
    ("target", "right"),
    [
        ("{{id | int}}", 1),
        ("{{- 1 + 1 -}}", 2),
        ("{{id}}^{2^{3}}", 0),
        ("{{id}}", 0),
        ('{{"C"}}', 2),
    ],
)
def test_a_number_is_a_position_and_a_text_an_options_own(derive, target, right):
    text = f"doc_to_choice: ['1', '2', '0']\ndoc_to_target: '{target}'"
    [doc] = docs(derive(text), "mine")
    assert doc["item"]["gold_indices"] == [right]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("doc_to_target: id", "the text 1, which is no option.*int"),
        ("filter_list: [{name: x, filter: [{function: take_first}]}]", "filter_list would have no"),
        ("process_results: x", "process_results would have no"),
        ("fewshot_config: {samples: []}", "fewshot_config would have no"),
        ("num_fewshot: 2", "num_fewshot must be 0"),
        ("output_type: multiple_choice", "output_type must be"),
        ("doc_to_txt: x", "doc_to_text"),
        ("metric_list: [{metric: exact_match}]", "not exact_match"),
        ("metric_list: [{metric: acc, ignore_case: true}]", "ignore_case"),
        ("metric_list: [{metric: cot_e, alpha: 2}]", "cot_alpha"),
        ("metric_list: [{metric: err_reasoning}]", "needs a judge"),
        ("generation_kwargs: {temprature: 1}", "temprature"),
        ("doc_to_text: '{{EC3}}'", "EC3.*undefined"),
        ("doc_to_text: '{{EC1'", "not a valid template"),
        ("doc_to_text: '{{ id.__class__.__mro__ }}'", "sandbox"),
        ("doc_to_text: '{{ choices.append(1) }}'", "sandbox"),
        ("doc_to_image: [img_9]", "img_9"),
        ("doc_to_choice: [yes please, no thanks]", "Set doc_to_target too"),
        ('doc_to_text: "{{EC1}} Use \\boxed{}."', r"\\boxed.*single quotes"),
        ("variant: mine", "variant names the task"),
    ],
)
def test_other_keys_are_refused_by_name(derive, server, text, message):
    with pytest.raises(UserError, match=message):
        derive(text)
    assert not server.requests


def test_a_file_that_does_not_say_how_to_pose_its_problems_is_refused(derive, server):
    text = """task: mine
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.flowverse.benchmark.FlowVerse
variant: vision_dense
output_type: generate_until
"""
    with pytest.raises(UserError, match="lacks doc_to_text.*mathflow tasks flowverse_vision_dense"):
        derive(text, base=None)
    assert not server.requests


@pytest.mark.parametrize("name", ["mine", "flowverse_vision_dense"])
def test_a_derived_run_is_usable_and_never_official(derive, server, tmp_path, name):
    server.script = lambda request: "Answer: B" if "STEP" in request.text else "Answer: A"
    run = save_run(derive("doc_to_text: '{{DI}}'", name=name), tmp_path / "run")
    (tmp_path / "tasks/mine.yaml").unlink()
    again, pack = tmp_path / "again", tmp_path / "run.zip"
    assert mathflow("rescore", run, "--alpha", "0.5", "--out", again) == 0
    rescored = load_run(again)
    assert scores(rescored, name)["cot_e"] == 0.5
    assert rescored["configs"][name]["doc_to_text"] == "{{DI}}"
    assert mathflow("pack", again, "--out", pack) == 0
    figures = Figures(tmp_path, "report", pack)
    assert "derived from flowverse_vision_dense" in figures.line("others", name, "CoT-E")["caveats"]
    assert not figures.table("flowverse")
    assert any("cot_alpha" in said for said in Figures(tmp_path, "compare", run, pack).warnings)
    assert "derived from" in refusal("results", run, "--unofficial", "--out", tmp_path / "hub")


def test_rescoring_imports_nothing_that_a_results_file_names(derive, tmp_path):
    [path] = save_run(derive(""), tmp_path / "run").rglob("results_*")
    results = json.loads(path.read_text())
    provenance(results, "mine")["benchmark"] = "os.path"
    assert "No benchmark os.path is installed" in mathflow("rescore", write(path, results))


def test_a_vamps_task_can_be_derived(derive, server, tmp_path):
    data = datasets.write_vamps(tmp_path / "vamps", [datasets.vamps_record("a")])
    base = folder_of(Vamps) / "vamps_direct_konkour_en.yaml"
    derive(f"dataset_path: {tmp_path / 'vamps'}\ndoc_to_text: 'Look! {{{{question_text}}}}'", base)
    assert data and "Look! " in server.requests[0].text


@pytest.mark.parametrize("name", catalog.tasks())
def test_a_printed_task_is_the_task(name, tmp_path, capsys):
    from lm_eval_tasks.core.lm_eval_private import load_yaml
    from lm_eval_tasks.harness.config import read_config

    assert mathflow("tasks", name) == 0
    config = load_yaml(write(tmp_path / "copy.yaml", capsys.readouterr().out))
    assert config == catalog.tasks()[name].config and read_config(config).derived is None


def test_the_list_of_tasks(capsys):
    assert mathflow("tasks") == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["flowverse_text_plus", "flowverse", "cot_e,", "acc"] in lines
    assert mathflow("tasks", "mathverse") == 0
    assert len(yaml.safe_load(capsys.readouterr().out)["task"]) == 5
    assert "flowverse_raw" in mathflow("tasks", "flowverse_rw")


def test_the_files_key_for_a_judge_does_not_follow_another_address(derive, server):
    text = (
        "metadata: {judge: 'openai:j', judge_base_url: 'https://a.invalid', judge_api_key_env: A}"
    )
    with pytest.raises(UserError, match="judge_api_key_env for https://a.invalid"):
        derive(text, judge_base_url=server.url)
    assert not (server.requests or server.probes)
