"""A folder's fingerprint follows its weights, and nothing else that lies in it."""

import hashlib

import pytest

from mathflow_models.engines import EnginePool, folder_fingerprint
from mathflow_models.engines.weights import weights_identity
from mathflow_models.errors import UserError
from mathflow_models.support.hashing import digest
from tests.support.datasets import write

FILES = {"config.json": "{}", "model.safetensors": "weights", "tokenizer.json": "{}"}


@pytest.fixture
def folder(tmp_path):
    for name, content in FILES.items():
        write(tmp_path / "out/model" / name, content)
    return tmp_path / "out/model"


@pytest.mark.parametrize(
    "name",
    [
        *("model.pt", "consolidated.00.pth", "q4.gguf", "last.ckpt", "llm/model.safetensors"),
        *("parts/vision/pytorch_model.bin", "Q4_K_M/model-00001-of-00002.gguf"),
    ],
)
def test_new_weights_change_it(folder, name):
    write(folder / name, "old")
    before = folder_fingerprint(folder)
    write(folder / name, "new")
    assert folder_fingerprint(folder) != before


def test_a_linked_part_counts_with_its_settings(folder, tmp_path):
    (folder / "llm").symlink_to(write(tmp_path / "llm/model.safetensors", "x").parent)
    before = folder_fingerprint(folder)
    write(tmp_path / "llm/config.json", "{}")
    assert folder_fingerprint(folder) != before


def test_training_state_and_other_files_leave_the_stored_fingerprint(folder):
    for name in (
        *("optimizer.pt", "scheduler.pt", "scaler.pt", "rng_state.pth", "rng_state_3.pth"),
        *("checkpoint-500/model.safetensors", "global_step500/mp_rank_00_model_states.pt"),
        *("stages/encoder/model/model.safetensors", "original/consolidated.00.pth"),
        *("onnx/model.onnx", "onnx/config.json", "eval/results_1.json", ".cache/a.bin"),
    ):
        write(folder / name, "x")
    (folder / "latest").symlink_to("checkpoint-500")
    (folder / "all").symlink_to("..")
    hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in FILES.items()}
    assert folder_fingerprint(folder) == digest(hashes)


@pytest.mark.parametrize("argument", ["subfolder", "lora_local_path"])
def test_a_stock_backend_is_known_by_the_weights_that_its_arguments_name(folder, argument):
    def identity(weights):
        for name in ("config.json", "adapter_config.json"):
            write(folder / "checkpoint-5" / name, "{}")
        write(folder / "checkpoint-5/model.safetensors", weights)
        arguments = {"pretrained": str(folder), argument: str(folder / "checkpoint-5")}
        return EnginePool().role("judge", "harness:hf", {"model_args": arguments}).engine.identity

    assert identity("old") != identity("new")


@pytest.fixture
def asked(folder, monkeypatch):
    """The names that reach the Hub, from the folder that holds `out/`."""
    names = []

    def download(name, file, revision):
        names.append(name)
        return folder / file

    monkeypatch.chdir(folder.parents[1])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return names


@pytest.mark.parametrize("engine", ["hf", "vllm"])
def test_a_mistyped_folder_is_not_sent_to_the_hub(asked, engine):
    with pytest.raises(UserError, match=r"out/modle is not a folder.*Did you mean model"):
        _ = EnginePool().role("inference", f"{engine}:out/modle", {}).engine.identity
    assert not asked


def test_a_revision_or_an_owner_that_is_no_folder_means_the_hub(asked):
    for name, revision in [("out/other", "main"), ("owner/model", None), ("gpt2", None)]:
        assert weights_identity(name, revision)["model"] == name
    assert asked == ["out/other", "owner/model", "gpt2"]


@pytest.mark.parametrize(
    ("engine", "setting", "named", "edited"),
    [
        ("vllm", "chat-template", "chat.jinja", "chat.jinja"),
        ("vllm", "tokenizer", "words", "words/tokenizer.json"),
        ("harness", "tokenizer", "words", "words/tokenizer.json"),
    ],
)
def test_a_file_that_a_setting_names_counts_by_its_content(folder, engine, setting, named, edited):
    def role(content):
        write(folder.parent / edited, content)
        given = {setting: str(folder.parent / named)}
        if engine == "vllm":
            return EnginePool().role("inference", f"vllm:{folder}", {"server_args": given})
        options = {"model_args": given | {"pretrained": str(folder)}}
        return EnginePool().role("inference", "harness:hf", options)

    first, same, other = (role(content).engine.identity for content in ("a", "a", "b"))
    assert first == same != other
