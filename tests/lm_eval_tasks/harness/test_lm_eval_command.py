"""The real `lm_eval` command against a scripted server."""

import re
from importlib import metadata
from types import SimpleNamespace

import pytest

from tests.support.datasets import write_flowverse
from tests.support.environment import isolate
from tests.support.running import command, docs, load_run, pairs, pipeline, provenance, scores
from tests.support.server import ScriptedServer

SENT = {
    "text_centric": ("[DI 1] [IP 1] [EC1 1] [EC2 1] [only_question 1]", 11),
    "text_limited": ("[IP 1] [EC1 1] [EC2 1] [only_question 1]", 11),
    "text_plus": ("[fully_question 1] [IP 1]", None),
    "vision_dense": ("[EC1 1] [EC2 1] [only_question 1]", 11),
    "vision_centric": ("[IP 1] [only_question 1]", 15),
    "vision_primary": ("[only_question 1]", 16),
    "raw": ("[question 1]", 11),
}


def fields_in(text):
    return " ".join(re.findall(r"\[\w+ 1\]", text))


def worked_example(request):
    """Wrong with no hint and with one step; right with two, three and four."""
    if request.model == "eyes":
        return f"{'RP' if 'Read from' in request.text else 'EI'} of {request.shades[0]}"
    return "First this.\n\nThen that.\n\nAnswer: " + ("42" if "STEP-b" in request.text else "7")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """One run of the pipeline on every version, with its server still up."""
    folder = tmp_path_factory.mktemp("first-run")
    with pytest.MonkeyPatch.context() as patch, ScriptedServer() as server:
        isolate(patch, folder / "cache")
        server.script = worked_example
        data = write_flowverse(folder / "数 据")
        arguments = [
            *("--model", "mathflow", "--model_args", pairs(pipeline(server))),
            *("--tasks", "flowverse_*", "--metadata", f"flowverse_data={data}", "--log_samples"),
        ]
        done = command("lm_eval", *arguments, "--output_path", "one", cwd=folder)
        yield SimpleNamespace(
            folder=folder,
            server=server,
            arguments=arguments,
            table=done.stdout,
            results=load_run(folder / "one" / "eyes+solver"),
        )


def test_every_version_and_the_group_are_scored(first_run):
    results = first_run.results
    assert re.search(r"flowverse \(All\).*acc.*\n.*cot_e *\|↑ *\| *0\.60*\|", first_run.table)
    expected = {
        "acc": 0,
        "cot_e": 0.6,
        "unscored": 0,
        "undecided": 0,
        "truncated": 0,
        "undescribed": 0,
    }
    for task in ["flowverse", *(f"flowverse_{version}" for version in SENT)]:
        assert scores(results, task) == pytest.approx(expected)
    assert "flowverse_raw" not in results["group_subtasks"]["flowverse"]


def test_perception_sees_each_version_once_for_each_step_and_never_a_hint(first_run):
    server = first_run.server
    seen = sorted((fields_in(r.text), *r.shades) for r in server.asked("eyes"))
    assert seen == sorted(2 * [sent for sent in SENT.values() if sent[1]])
    assert not any(re.search("STEP|Answer:", request.text) for request in server.asked("eyes"))


def test_inference_gets_each_hint_with_the_right_descriptions_and_no_image(first_run):
    server = first_run.server
    for text, shade in SENT.values():
        own = [request for request in server.asked("solver") if fields_in(request.text) == text]
        assert sorted(request.text.count("STEP-") for request in own) == [0, 1, 2, 3, 4]
        described = [f"EI of {shade}", f"RP of {shade}"] if shade else []
        assert all(re.findall(r"[A-Z]{2} of \d+", r.text) == described for r in own)
        assert not any(r.images or "stop" in r.body or r.body["max_tokens"] < 4096 for r in own)


def test_a_sample_holds_the_descriptions_prompts_replies_and_verdicts(first_run):
    [doc] = docs(first_run.results, "flowverse_vision_centric")
    assert (doc["perception"]["ei"], doc["perception"]["rp"]) == ("EI of 15", "RP of 15")
    assert [a["verdict"]["status"] for a in doc["attempts"]] == ["wrong"] * 2 + ["correct"] * 3
    assert [a["hint_states_answer"] for a in doc["attempts"]] == [False] * 4 + [True]
    assert doc["attempts"][0]["reply"]["text"] == "First this.\n\nThen that.\n\nAnswer: 7"
    assert doc["attempts"][0]["reply"]["usage"]["completion_tokens"] == 7
    assert "EI of 15" in doc["attempts"][0]["prompt"][0]["content"][0]["text"]


def test_the_results_say_what_was_run(first_run):
    results = first_run.results
    assert results["pretty_env_info"] == "N/A (torch was not used)"
    assert results["config"]["mathflow"]["roles"]["perception_ei"]["spec"] == "openai:eyes"
    assert provenance(results, "flowverse_raw")["data"]["evaluated"] == 1


def test_mathflow_run_gives_the_same_results_from_the_cache(first_run, tmp_path, monkeypatch):
    monkeypatch.setenv("MATHFLOW_CACHE", str(first_run.folder / "cache"))
    calls, results = len(first_run.server.requests), first_run.results
    command("mathflow", "run", *first_run.arguments, "--output_path", "two", cwd=tmp_path)
    again = load_run(tmp_path / "two")
    assert len(first_run.server.requests) == calls
    assert (again["results"], again["task_hashes"]) == (results["results"], results["task_hashes"])


@pytest.mark.parametrize("program", ["mathflow", "lm_eval"])
def test_a_run_on_an_api_loads_no_library_that_it_does_not_use(
    server, tmp_path, monkeypatch, program
):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command(
        *(program, "run", "--model", "mathflow", "--model_args", pairs(pipeline(server))),
        *("--tasks", "flowverse_raw", "--output_path", tmp_path / "run"),
        *("--metadata", f"flowverse_data={write_flowverse(tmp_path / 'data')}"),
    )
    loaded = set(re.findall(r"(?m)^import time:.*\| +(\w+)", done.stderr))
    assert "openai" in loaded
    assert not loaded & {"datasets", "pandas", "sacrebleu", "torch", "transformers"}
    assert load_run(tmp_path / "run")["transformers_version"] == metadata.version("transformers")


@pytest.mark.parametrize("more", [["--apply_chat_template"], ["--model_args", "num_concurrent=3"]])
def test_local_chat_completions_gets_every_image(server, tmp_path, more):
    server.script = worked_example
    command(
        *("mathflow", "run", "--model", "local-chat-completions", *more),
        *("--model_args", f"model=m,base_url={server.url}/chat/completions"),
        *("--tasks", "flowverse_text_plus,flowverse_*", "--output_path", tmp_path, "--log_samples"),
        *("--metadata", f"flowverse_data={write_flowverse(tmp_path / 'data')}"),
    )
    seen = [(fields_in(r.text), *(r.shades or [None])) for r in server.requests]
    assert sorted(seen, key=str) == sorted(5 * list(SENT.values()), key=str)
    assert not any("<image>" in r.text or "stop" in r.body for r in server.requests)
    assert scores(load_run(tmp_path), "flowverse")["cot_e"] == pytest.approx(0.6)


def test_a_mistake_gets_a_message_and_no_traceback(server, tmp_path):
    done = command(
        *("mathflow", "run", "--model", "mathflow", "--model_args", pairs(pipeline(server))),
        *("--tasks", "flowverse", "--metadata", "flowverse_dta=sample"),
        ok=False,
    )
    assert "Did you mean flowverse_data?" in done.stderr
    assert "Traceback" not in done.stderr
