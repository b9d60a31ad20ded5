import json

import pytest
import yaml

from hub_upload.cards import read_header
from hub_upload.folder import built_files
from mathflow_models.engines import folder_fingerprint
from tests.support import datasets as made
from tests.support.hub_folders import build, everything_in, read, refusal, run_in, write_checkpoint
from tests.support.running import pipeline

pytestmark = pytest.mark.usefixtures("small_releases")

TRAINING = {
    "format": 1,
    "release": "0.1.0",
    "base_model": "lab/base",
    "base_revision": "abc123",
    "recipe": {
        "model": "lab/base",
        "output": "private",
        "seed": 7,
        "revision": None,
        "splitter": {
            "engine": "hf:/home/private/splitter",
            "base_url": "http://private:8000/v1",
            "api_key_env": "PRIVATE",
            "extra_body": {"a": "private"},
        },
        "check_against": {"facts_data": "sample", "vamps_data": "private/vamps"},
        "stages": [{"data": [{"captions": "C:\\private\\c.json", "images": "~/private"}]}],
    },
    "stages": [
        {
            "name": "<b>fine|tuning",
            "samples": {"ei": 1200, "rp": 80},
            "validation_samples": 16,
            "trainable": {"vision": 0, "connector": 5, "language": 9},
            "steps": 40,
            "train_loss": 0.25,
            "validation_loss": None,
            "seconds": 9.5,
        }
    ],
    "generated_data": True,
    "overlaps": ["3 of 120 problems in /data/private share an image"],
    "origins": ["It saw Geometry3K in /data/private."],
}


@pytest.fixture
def trained(tmp_path):
    config = {"_name_or_path": "private/stage", "vision_config": {"tower": "/home/private/clip"}}
    files = {
        "mathflow_training.json": TRAINING,
        "config.json": config,
        "tokenizer_config.json": {"vocab_file": "/home/private/v.json", "eos_token": "/end/"},
        "tokenizer.json": {"vocab": ["/home/", "a"]},
        "chat_template.jinja": "{{ messages }}",
        "README.md": "Trained in /home/private",
    }
    unwanted = (
        "optimizer.pt",
        "training_args.bin",
        "stages/a/model.safetensors",
        "notes.py",
        ".env",
    )
    return write_checkpoint(tmp_path / "tuned", **files, **dict.fromkeys(unwanted, "private"))


@pytest.fixture
def evaluated(server, tmp_path):
    """A run whose perception model is recorded as the local engine records a checkpoint."""

    def run_with(checkpoint, tasks=("mathvision_testmini",)):
        records = [made.mathvision_record(1), made.mathvision_record(2, answer="0")]
        source = made.write_mathvision(tmp_path / "data", records)
        diagram = {"id": "d", "only_question": "Find x.", "img_5": "images/1.png"}
        facts = made.write(source / "facts.json", [diagram | {"facts": {"ei": ["AB = 5"]}}])
        data = {"mathvision_data": source, "facts_data": facts}
        run = run_in(tmp_path / "run", pipeline(server), list(tasks), data)
        [path] = run.rglob("results_*.json")
        results = read(path)
        if checkpoint:
            identity = {"engine": "hf", "weights": folder_fingerprint(checkpoint)}
            role = {"spec": f"hf:{checkpoint}", "identity": identity}
            results["config"]["mathflow"]["roles"] |= {"perception_ei": role, "perception_rp": role}
        path.write_text(json.dumps(results))
        return run

    return run_with


def test_only_the_model_is_copied_and_no_place_is_named(trained, tmp_path):
    before, out = everything_in(trained), tmp_path / "out"
    build("model", trained, "--out", out, "--license", "Apache-2.0")

    assert set(built_files(out)) == {
        *("README.md", "config.json", "model.safetensors", "mathflow_training.json"),
        *(
            "processor_config.json",
            "tokenizer.json",
            "tokenizer_config.json",
            "chat_template.jinja",
        ),
    }
    assert "private" not in everything_in(out).lower()
    assert "**Origin of the data:** It saw Geometry3K" in (out / "README.md").read_text()
    assert everything_in(trained) == before
    assert (out / "model.safetensors").read_bytes() == (trained / "model.safetensors").read_bytes()
    assert read(out / "tokenizer_config.json") == {"eos_token": "/end/"}
    header, card = read_header(out), (out / "README.md").read_text()
    assert (header["license"], header["base_model"]) == ("apache-2.0", "lab/base")
    assert (
        r"| \<b\>fine\|tuning | 1,200 ei, 80 rp | connector 5, language 9 | 40 | 0.2500 |" in card
    )
    assert "3 of 120 problems" in card
    recipe = yaml.safe_load(card.partition("```yaml")[2].partition("```")[0])
    assert (recipe["seed"], recipe["splitter"]["engine"]) == (7, "hf:splitter")
    assert recipe["stages"][0]["data"][0]["captions"] == "c.json"


def test_a_plain_checkpoint_keeps_its_fingerprint(tmp_path, capsys):
    index = {"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}
    shards = dict.fromkeys(index["weight_map"].values(), bytes(9))
    files = {"model.safetensors": None, "model.safetensors.index.json": index, **shards}
    files |= {"config.json": {"auto_map": {"AutoModel": "code.Model"}}, "code.py": "pass"}
    source, out = write_checkpoint(tmp_path / "plain", **files), tmp_path / "out"
    build("model", source, "--out", out)
    assert folder_fingerprint(out) == folder_fingerprint(source)
    assert "license" not in read_header(out)
    assert "--license" in capsys.readouterr().out
    assert "no record of how it was trained" in (out / "README.md").read_text()


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"config.json": None}, "no config.json"),
        ({"config.json": "{"}, "config.json is damaged"),
        ({"model.safetensors": None}, "no weights"),
        (
            {
                "model.safetensors": None,
                "model.safetensors.index.json": {"weight_map": {"a": "../b"}},
            },
            "lacks ../b",
        ),
        ({"adapter_config.json": {}}, "Merge it"),
        ({"mathflow_training.json": {"format": 2}}, "later release"),
        ({"mathflow_training.json": {"format": 1}}, "damaged"),
    ],
)
def test_a_broken_checkpoint_is_refused(files, why, tmp_path):
    source = write_checkpoint(tmp_path / "broken", **files)
    assert why in refusal("model", source, "--out", tmp_path / "out")


def test_the_card_shows_runs_of_these_weights(trained, evaluated, tmp_path):
    run, out = evaluated(trained, ["mathvision_testmini", "mathflow_perception"]), tmp_path / "out"
    build("model", trained, "--out", out, "--run", run)
    card = (out / "README.md").read_text()
    assert "| mathvision_testmini | Acc | 50.0 | 9.5–90.5 | 2 | 0 |" in card
    assert "perception by tuned, inference by solver" in card
    assert "mathflow_perception" not in card, "That task tested the inference model."
    assert folder_fingerprint(trained) != folder_fingerprint(out)
    assert all(folder_fingerprint(folder)[:16] in card for folder in (trained, out))
    assert len(list((out / ".eval_results").iterdir())) == 1
    assert str(tmp_path) not in everything_in(out)


def test_a_perception_score_says_whose_diagrams_it_is_from(trained, evaluated, tmp_path):
    run = evaluated(trained, ["mathflow_perception"])
    [path] = run.rglob("results_*.json")
    results = read(path)
    roles = results["config"]["mathflow"]["roles"]
    results["config"]["mathflow"]["roles"] = {"inference": roles["perception_ei"]}
    path.write_text(json.dumps(results))
    build("model", trained, "--out", out := tmp_path / "out", "--run", run)
    data = results["configs"]["mathflow_perception"]["metadata"]["mathflow"]["data"]
    assert f"s data, fingerprint {data['fingerprint']} |" in (out / "README.md").read_text()


def test_a_run_of_the_published_copy_counts_too(trained, evaluated, tmp_path):
    build("model", trained, "--out", out := tmp_path / "out")
    build("model", trained, "--out", out, "--run", evaluated(out))
    assert "| Acc | 50.0 |" in (out / "README.md").read_text()


@pytest.mark.parametrize(("local", "why"), [(True, "other weights"), (False, "cannot be tied")])
def test_a_run_of_other_weights_is_refused(local, why, trained, evaluated, tmp_path):
    run = evaluated(trained if local else None)
    made.write(trained / "model.safetensors", bytes(9))
    assert why in refusal("model", trained, "--out", tmp_path / "out", "--run", run)
