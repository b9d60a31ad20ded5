import pytest

from lm_eval_tasks.runs.privacy import is_path, public_errors, public_results


@pytest.mark.parametrize(
    ("private", "public"),
    [
        ("Qwen/Qwen2.5-VL-7B-Instruct", None),
        ("hf:Qwen/Qwen2.5-VL-7B-Instruct", None),
        ("openai:llama3:8b", None),
        ("</s>", None),
        ("\\boxed", None),
        ("hf:../work/ckpt/", "hf:ckpt"),
        ("~/My Data/flowverse", "flowverse"),
        ("C:\\Users\\A B\\data", "data"),
        ("runs/prompts.yaml", "prompts.yaml"),
        ("a/b/c", "c"),
        (
            "https://me:pw@h.invalid/v1?key=k|http://i.invalid",
            "https://h.invalid/v1|http://i.invalid",
        ),
    ],
)
def test_what_counts_as_private(private, public):
    expected = {"config": {"value": [public or private]}}
    assert public_results({"config": {"value": [private], "auth_token": "x"}}) == expected
    assert public_results(expected) == expected


def test_replies_are_never_reworded():
    reply = {"text": "x = /a/b/c", "error": "no file '/a/b/c'"}
    assert public_errors([reply]) == [reply | {"error": "no file 'c'"}]


@pytest.mark.parametrize("name", [r"clients\acme\model", "my clients/acme/model", "~/acme/model"])
def test_a_pack_and_a_submission_agree_on_what_is_a_path(name):
    results = {"config": {"model_args": {"pretrained": name}}, "description": r"Use 2\pi a/b c/d"}
    public = public_results(results)
    assert is_path(name) and public["config"]["model_args"]["pretrained"] == "model"
    assert public["description"] == results["description"]
