"""Local models that think: real chat templates on tiny models that are made to say set things."""

import pytest

from mathflow_models.chat import Decoding, Message, Reply, Request
from mathflow_models.engines import EnginePool
from mathflow_models.engines.chat_template import Thinking
from mathflow_models.engines.format1 import amend
from mathflow_models.errors import UserError
from tests.support.datasets import write, write_flowverse
from tests.support.running import docs, evaluate, scores, solver
from tests.support.tiny_models import make_models_say, real_template, write_tiny_model

pytestmark = pytest.mark.slow

ON, OFF = {"enable_thinking": True}, {"enable_thinking": False}
THINK = ("<think>", "</think>")
# The architecture, the template, the special and the plain tokens, and what makes it think.
MODELS = {
    "qwen": ("qwen3_5", "qwen3_5_think", (), THINK, {}),
    "qwen-text": ("llama", "qwen3_6", (), THINK, {}),
    "gemma": ("llama", "gemma4", ("<|channel>", "<channel|>"), (), ON),
    "mistral": ("llama", "mistral_large_4", ("[THINK]", "[/THINK]"), (), {}),
    "oss": ("llama", "gptoss", ("<|channel|>", "<|message|>", "<|end|>", "<|start|>"), (), {}),
}
FORMS = {
    "qwen": "{}\n</think>\n\n{}",
    "qwen-text": "{}\n</think>\n\n{}",
    "gemma": "<|channel>thought\n{}<channel|>{}",
    "mistral": "[THINK]{}[/THINK]{}",
    "oss": "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
}
CASES = [(name, "hf") for name in MODELS] + [("qwen-text", "harness"), ("gemma", "harness")]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        name: write_tiny_model(
            family, tmp_path_factory.mktemp(name), real_template(template), *tokens, context=40960
        )
        for name, (family, template, *tokens, _) in MODELS.items()
    }


@pytest.fixture
def says(monkeypatch):
    from transformers import AutoTokenizer

    return lambda folder, text: make_models_say(
        monkeypatch, AutoTokenizer.from_pretrained(folder), lambda _: text
    )


def engine(folder, kind="hf", switches=None, **options):
    if kind == "hf":
        spec, options = f"hf:{folder}", {"chat_template_kwargs": switches or {}} | options
    else:
        arguments = {"pretrained": str(folder), "chat_template_args": switches, **options}
        spec, options = "harness:hf", {"model_args": arguments}
    return EnginePool().role("inference", spec, {"device": "cpu"} | options).engine


def ask(**decoding):
    return Request((Message.of("user", "Find x."),), Decoding(**{"max_tokens": 99} | decoding))


@pytest.mark.parametrize(
    ("template", "options", "thinks"),
    [
        ("qwen3_5_think", {}, True),
        ("qwen3_5_think", OFF, False),
        ("qwen3_5_nothink", {}, False),
        ("qwen3_5_nothink", ON, True),
        ("qwen3", {}, True),
        ("qwen3", OFF, False),
        ("qwen3_thinking_2507", OFF, True),
        ("qwen3_instruct_2507_v2", {}, False),
        ("qwen3_training", {}, True),
        ("gemma4", {}, False),
        ("gemma4_v10", {}, False),
        ("gemma4_v10", ON, True),
        ("mistral_medium_3_5", {}, False),
        ("mistral_medium_3_5", {"reasoning_effort": "high"}, True),
        ("glm4moe", {}, True),
        ("deepseekv3_v5", {}, False),
        ("deepseekv3_v5", {"thinking": True}, True),
        ("gptoss", {}, True),
        ("smolvlm", ON, False),
    ],
)
def test_the_template_says_whether_a_model_will_think(tmp_path, template, options, thinks):
    write(tmp_path / "tokenizer_config.json", {"chat_template": real_template(template)})
    assert Thinking(str(tmp_path), None, options).thinks == thinks


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_thought_and_answer_come_apart(folders, says, name, kind):
    says(folders[name], FORMS[name].format("Well.\n\nMaybe 3", "5\n\nNext question"))
    model = engine(folders[name], kind, MODELS[name][-1])
    [whole], [stopped] = model.generate([ask()]), model.generate([ask(stop=["\n\n"])])
    assert (whole.reasoning, whole.text) == ("Well.\n\nMaybe 3", "5\n\nNext question")
    assert (stopped.reasoning, stopped.text, stopped.truncated) == (whole.reasoning, "5", False)
    if kind == "hf":
        assert stopped.usage.completion_tokens < whole.usage.completion_tokens


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_thought_that_is_cut_off_is_no_answer(folders, says, name, kind):
    says(folders[name], FORMS[name].format("The answer is 3. " * 9, "5"))
    [reply] = engine(folders[name], kind, MODELS[name][-1]).generate([ask(max_tokens=40)])
    assert (reply.text, reply.truncated, reply.error) == ("", True, None)
    assert reply.reasoning.startswith("The answer is 3.")


@pytest.mark.parametrize("kind", ["hf", "harness"])
def test_with_thinking_off_the_reply_is_the_answer(folders, says, kind):
    says(folders["qwen-text"], "It is 5, since")
    [reply] = engine(folders["qwen-text"], kind, OFF).generate([ask(max_tokens=7)])
    assert (reply.text, reply.reasoning, reply.truncated) == ("It is 5", None, True)


def test_a_stock_backend_may_remove_the_thought_itself(folders, says):
    says(folders["qwen-text"], "Maybe 3</think>5")
    model = engine(folders["qwen-text"], "harness", think_end_token="</think>")
    [reply] = model.generate([ask()])
    assert (reply.text, reply.reasoning) == ("5", None)
    assert amend(model, ask(), Reply(text="5")) == Reply(text="5")


def test_a_response_template_parts_tags_that_we_do_not_know(tmp_path, says):
    from transformers import AutoTokenizer

    folder = write_tiny_model("llama", tmp_path, special=("<|muse|>", "<|speak|>"))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.response_template = {
        "start_anchor": "<|im_start|>assistant ",
        "fields": {
            "reasoning_content": {"open": "<|muse|>", "close": "<|speak|>", "content": "text"},
            "content": {"close": "<|im_end|>", "content": "text"},
        },
    }
    tokenizer.save_pretrained(folder)
    says(folder, "<|muse|>Maybe 3<|speak|>5")
    [whole], [cut_off] = (engine(folder).generate([ask(max_tokens=n)]) for n in (20, 8))
    assert (whole.reasoning, whole.text) == ("Maybe 3", "5")
    assert (cut_off.reasoning, cut_off.text, cut_off.error) == ("Maybe 3", "", None)
    assert amend(engine(folder), ask(), Reply(text="Maybe 35")) is None


@pytest.mark.parametrize("limit", [20, 99])
def test_only_what_follows_a_thought_becomes_a_description(folders, says, server, tmp_path, limit):
    says(folders["qwen"], "Perhaps AB = 3, or perhaps not.</think>AB = 5")
    server.script, task = lambda _: "Answer: 42", "flowverse_vision_primary"
    eyes = {"perception": f"hf:{folders['qwen']}", "perception_max_tokens": limit, "device": "cpu"}
    data = {"flowverse_data": write_flowverse(tmp_path), "cot_steps": "none"}
    results = evaluate(solver(server, **eyes), task, data)
    asked = [("AB = 5" in seen.text, "Perhaps" in seen.text) for seen in server.requests]
    assert (scores(results, task)["unscored"], asked) == (
        (1, []) if limit == 20 else (0, [(True, False)])
    )


def test_a_cut_off_thought_earns_no_mark(folders, says, tmp_path):
    says(folders["qwen"], "Answer: 42\nBut wait, let me look again.")
    model = {"inference": f"hf:{folders['qwen']}", "inference_max_tokens": 11, "device": "cpu"}
    task = "flowverse_vision_primary"
    results = evaluate(
        model, task, {"flowverse_data": write_flowverse(tmp_path), "cot_steps": "none"}
    )
    assert [scores(results, task)[name] for name in ("acc", "truncated", "unscored")] == [0, 1, 0]
    assert docs(results, task)[0]["attempts"][0]["reply"]["reasoning"] == "Answer: 42"


@pytest.mark.parametrize("kind", ["hf", "harness"])
def test_the_default_limit_suits_the_model_and_its_context(folders, base, kind):
    def limit(folder, *switches, **options):
        return engine(folder, kind, *switches, **options).default_max_tokens

    qwen = folders["qwen"]
    assert limit(base("llama")) == limit(qwen, OFF) == limit(qwen, max_length=6000) == 4096
    assert (limit(qwen), limit(qwen, max_length=10**6)) == (20480, 32768)


@pytest.mark.parametrize("kind", ["hf", "harness"])
def test_replies_of_an_old_cache_are_kept_repaired_or_asked_again(folders, kind):
    def amended(name, switches, text, finish="stop"):
        old = Reply(text=text, finish_reason=finish)
        new = amend(engine(folders[name], kind, switches), ask(), old)
        return new and (new.settled().text, new.settled().error)

    assert amended("qwen", {}, "Maybe 3</think>5") == ("5", None)
    assert amended("qwen", {}, "Maybe 3", "length") == ("", None)
    assert amended("qwen", OFF, "It is 5", "length") == ("It is 5", None)
    assert amended("gemma", {}, "It is 5") == ("It is 5", None)
    assert amended("gemma", ON, "thought\nMaybe 35") is None
    assert amended("mistral", {}, "Maybe 35") is None


def test_template_options_that_fail_or_do_nothing_are_named(folders, caplog):
    with pytest.raises(UserError, match="must be one of.*chat_template_kwargs"):
        engine(folders["mistral"], "hf", {"reasoning_effort": "most"}).check(images=False)
    engine(folders["qwen"], "hf", {"enable_thinkng": False}).check(images=False)
    assert "has no enable_thinkng" in caplog.text
