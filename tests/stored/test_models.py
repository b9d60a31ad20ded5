"""Recipes, training folders and sign readers of earlier releases. Their weights are made here."""

import json
import shutil
from pathlib import Path

import pytest

from mathflow_models import solve, unload
from mathflow_models.adapter.model_args import build_pipeline
from mathflow_models.chat import images_in
from mathflow_models.engines import folder_fingerprint
from tests.support.running import mathflow
from training.data.corpus import Corpus
from training.data.mixing import Mix
from training.preparation import prepare
from training.recipe import load_recipe

STAGE = Path("trained/stages/tuning")


def read_json(path):
    return json.loads(Path(path).read_bytes())


@pytest.fixture(params=[1, 2])
def version(request):
    """Puts `recipe.yaml` and `trained/` of this version of prepared data in the working folder."""
    shutil.copytree(f"training-{request.param}", ".", dirs_exist_ok=True)
    return request.param


def test_a_finished_training_is_not_done_again(version, base, capsys):
    shutil.copytree(base("idefics3"), "tiny")
    state = read_json(STAGE / "state.json")
    state["settings"]["starting weights"] = folder_fingerprint(Path("tiny"))
    (STAGE / "state.json").write_text(json.dumps(state))
    before = read_json("trained/mathflow_training.json")
    files = {path: path.read_bytes() for path in STAGE.iterdir()}

    assert mathflow("train", "recipe.yaml") == 0

    assert ("began with an earlier generator" in capsys.readouterr().out) == (version == 2)
    assert {path: path.read_bytes() for path in STAGE.iterdir()} == files
    after = read_json("trained/mathflow_training.json")
    assert after["recipe"] == before["recipe"]
    assert after["stages"][0].items() >= before["stages"][0].items()


def test_prepared_data_gives_its_samples_in_the_same_order(version):
    [path] = STAGE.glob("data-*.sqlite")
    corpus = Corpus(path)
    assert corpus.format == version
    recipe = load_recipe("recipe.yaml")
    [stage] = recipe.stages
    samples = list(Mix(corpus, stage.mix, stage.epochs, recipe.seed))
    found = [{"kind": s.kind, "prompt": s.messages[0].text(), "target": s.target} for s in samples]
    expected = read_json(f"expected/training-{version}.json")
    # Textbook diagrams are not stored. They keep their turns, and today's generator draws them.
    turns = list(Mix(corpus, stage.mix, stage.epochs, recipe.seed, draw=lambda *_: None))
    assert turns.count(None) < len(turns) and (None in turns) == (version == 2)
    for turn, now, then in zip(turns, found, expected, strict=True):
        assert now == (then if turn else then | {"target": now["target"]})
    for sample in filter(None, turns):
        [image] = images_in(sample.messages)
        assert min(image.open().size) > 100


def test_data_of_an_earlier_generator_is_prepared_again_unless_training_has_begun():
    shutil.copytree("training-2", ".", dirs_exist_ok=True)
    recipe = load_recipe("recipe.yaml")
    for started in (True, False):
        sources = prepare(recipe, recipe.stages[0], STAGE, started).summary.sources
        assert any(source.is_drawn_otherwise_now for source in sources) == started


def test_a_model_card_is_made_from_a_manifest(version, base):
    shutil.copytree(base("idefics3"), "trained", dirs_exist_ok=True)
    assert mathflow("hub", "model", "trained", "--license", "mit", "--out", "card") == 0
    card = Path("card/README.md").read_text(encoding="utf-8")
    assert "tuning" in card
    assert "problems-1" in card


def test_a_checkpoint_is_asked_with_its_stored_prompts():
    prompts = build_pipeline({"perception": "hf:prompts-1", "inference": "hf:prompts-1"}).prompts
    assert (prompts.style, prompts.wording["rp"]) == ("facts", "What follows?")
    assert prompts.wording == read_json("prompts-1/config.json")["mathflow_prompts"]["wording"]


@pytest.fixture(params=["sign-reader-1", "sign-reader-2"])
def sign_reader(request):
    """Its stored settings, with random weights under the stored names and shapes."""
    import safetensors.torch
    import torch

    generator = torch.Generator().manual_seed(0)
    shapes = read_json(f"expected/{request.param}.json")
    weights = {name: torch.rand(shape, generator=generator) / 100 for name, shape in shapes.items()}
    safetensors.torch.save_file(weights, f"{request.param}/model.safetensors")
    return request.param


def test_a_sign_reader_finds_a_place_for_every_weight(sign_reader):
    from mathflow_models.sign_reader.model import SignReader

    _, faults = SignReader.from_pretrained(sign_reader, output_loading_info=True)
    assert not any(faults.values())


def test_a_sign_reader_reads_a_diagram(sign_reader):
    diagram = "problems-1/images/test-3-00000_5.png"
    try:
        solution = solve(diagram, "What is given?", inference=f"hf:{sign_reader}")
    finally:
        unload()
    first = sign_reader == "sign-reader-1"
    assert solution.text == ("No value or mark was found." if first else "No description.")


def test_the_first_sign_reader_is_not_trained_further():
    changes = ("--set", "model=sign-reader-1", "--set", "stages.0.data=[{textbook: {count: 9}}]")
    complaint = mathflow("train", "textbook", *changes, "--output", "more")
    assert "Start from model: new:sign-reader" in complaint and not Path("more").exists()
