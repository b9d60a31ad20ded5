import pytest

from mathflow_models.adapter.model import MathFlow
from mathflow_models.adapter.requests import read_decoding
from mathflow_models.errors import UserError
from mathflow_models.support.settings import names_a_secret
from tests.support.datasets import write

BOTH = "inference=openai:i,perception=openai:p"


def build(arguments, **flags):
    return MathFlow.create_from_arg_string(arguments, flags).pipeline


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("perception=openai:p", "Name the model that solves"),
        ("inference=gpt-4o", "names no engine"),
        ("inference=opnai:x", "Did you mean openai"),
        ("inferense=openai:i", "Did you mean inference"),
        (f"{BOTH},inference_max_tokns=5", "Did you mean inference_max_tokens"),
        (f"{BOTH},max_tokens=5", "needs a role"),
        (f"{BOTH},flowverse_data=sample", "belong in --metadata"),
        (f"{BOTH},inference_dtype=float16", "does not apply to openai"),
        (f"{BOTH},perception_dtype=float16", "does not apply"),
        (f"{BOTH},inference_concurrency=0", "Bad value for inference_concurrency"),
        (f"{BOTH},inference_base_url=localhost:8000", "such as http"),
        ("inference=openai:i,perception_max_tokens=5", "perception has no model"),
        (f"{BOTH},config=missing.yaml", "missing.yaml"),
    ],
)
def test_a_bad_option_is_named_with_its_fix(arguments, message):
    with pytest.raises(UserError, match=message):
        build(arguments)


@pytest.mark.parametrize(
    "option",
    ["api_key=sk-secret", "api_key_env=sk-secret", "base_url=http://u:sk-secret@localhost/v1"],
)
def test_a_key_among_the_options_is_refused_without_being_shown(option):
    with pytest.raises(UserError) as error:
        build(f"{BOTH},inference_{option}")
    assert "sk-secret" not in str(error.value)


def test_steps_inherit_from_perception_but_a_key_stays_with_its_endpoint():
    pipeline = build(
        f"{BOTH},perception_max_tokens=9,perception_api_key_env=A,perception_rp=openai:r,"
        "perception_rp_base_url=http://localhost:2/v1"
    )
    assert (pipeline.ei.spec, pipeline.rp.spec) == ("openai:p", "openai:r")
    assert pipeline.ei.decoding().max_tokens == pipeline.rp.decoding().max_tokens == 9
    assert pipeline.ei.engine.options.api_key_env == "A"
    assert pipeline.rp.engine.options.api_key_env is None


def test_roles_with_one_model_share_its_engine():
    pipeline = build("inference=hf:m,perception=hf:m,perception_max_tokens=9")
    assert pipeline.ei.engine is pipeline.rp.engine is pipeline.inference.engine


def test_harness_flags_count_only_when_the_user_set_them():
    unset = build("inference=hf:m", device="cuda:0", batch_size=1).inference.engine.options
    assert (unset.device, unset.batch_size) == (None, 16)
    given = build("inference=hf:m", device="cpu", batch_size="3").inference.engine.options
    assert (given.device, given.batch_size) == ("cpu", 3)


def test_a_config_file_holds_nested_values_and_yields_to_arguments(tmp_path):
    text = "inference: openai:i\ninference_seed: 1\ninference_extra_body: {a: {b: 中}}\n"
    path = write(tmp_path / "model.yaml", text.encode("utf-16"))
    role = build(f"config={path},inference_seed=2").inference
    assert (role.engine.options.extra_body, role.decoding().seed) == ({"a": {"b": "中"}}, 2)


def test_runs_are_named_after_their_models_even_if_arguments_are_reused():
    arguments = {"inference": "openai:org/solver", "perception": "openai:org/eyes"}
    MathFlow.create_from_arg_obj(arguments)
    assert arguments["model"] == "eyes+solver"
    arguments["inference"] = "openai:other"
    MathFlow.create_from_arg_obj(arguments)
    assert arguments["model"] == "eyes+other"
    arguments["model"] = "mine"
    MathFlow.create_from_arg_obj(arguments)
    assert arguments["model"] == "mine"


@pytest.mark.parametrize(
    ("gen_kwargs", "expected"),
    [
        ({"max_gen_toks": 256, "max_tokens": 9}, {"max_tokens": 9}),
        ({"max_new_tokens": 256, "max_gen_toks": 9}, {"max_tokens": 9}),
        ({"do_sample": False, "temperature": 0.7}, {"temperature": 0}),
        ({"do_sample": True, "temperature": 0.0}, {"temperature": 1}),
        ({"until": "\n", "min_p": 0.1}, {"stop": ("\n",), "extra": {"min_p": 0.1}}),
    ],
)
def test_gen_kwargs(gen_kwargs, expected):
    assert read_decoding(gen_kwargs).model_dump(include=set(expected)) == expected


def test_a_misspelt_gen_kwarg_is_not_passed_to_a_server_that_would_ignore_it():
    with pytest.raises(UserError, match="Did you mean temperature"):
        read_decoding({"temprature": 1})


@pytest.mark.parametrize("spec", ["vllm:some/model", "harness:dummy"])
def test_engines_that_cannot_shard_refuse_several_processes(monkeypatch, spec):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(UserError, match="one process"):
        build(f"inference={spec}")


def test_a_stray_world_size_is_not_run_as_one_process_of_two(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(UserError, match="unset WORLD_SIZE"):
        build(BOTH)


def test_which_names_are_secrets():
    secret = "api_key apiKey OPENAI_API_KEY HF_TOKEN token auth_token header Authorization"
    secret += " x-api-key aws_secret_access_key AWS_ACCESS_KEY_ID db.password access_token"
    secret += " BACKEND_TOKEN launchpad_token MODAL_TOKEN_ID authentication apitoken"
    plain = "max_tokens max_token tokenizer add_bos_token eos_token prefix_token_id think_end_token"
    plain += " author monkey tokenized_requests"
    assert [name for name in f"{secret} {plain}".split() if names_a_secret(name)] == secret.split()
