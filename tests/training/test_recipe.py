import pytest

from mathflow_models.errors import UserError
from tests.support.running import mathflow
from training.data.files import check_places
from training.recipe import load_recipe


def test_the_papers_settings():
    recipe = load_recipe("paper-7b")
    pretraining, tuning = recipe.stages
    assert recipe.model == "Qwen/Qwen2-VL-7B-Instruct"
    assert (recipe.betas, recipe.weight_decay, recipe.schedule) == ((0.9, 0.95), 0.1, "cosine")
    assert recipe.deepspeed
    assert pretraining.mix == {"caption": 3, "step": 1}
    assert pretraining.train == {"vision": 1e-5, "connector": 1e-5}
    assert tuning.train == {"connector": 5e-6, "language": 5e-6}


def test_changes_reach_any_place():
    recipe = load_recipe("cpu", ["stages.1.train.language=1e-4", "stages.1.lora.rank=4", "seed=7"])
    stage = recipe.stages[1]
    assert (stage.train["language"], stage.lora.rank, recipe.seed) == (1e-4, 4, 7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("stages.0.epoch=2", "stages.0.epoch: unknown key. Did you mean epochs"),
        ("stages.0.train.encoder=1e-5", "stages.0.train.encoder: .*'vision'"),
        ("stages.0.cache_encoder=true", "needs a frozen encoder"),
        ("stages.0.lora={}", "needs a language rate"),
        ("stages.0.mix.caption=1", "caption samples, which no source gives"),
        ("stages.0.data.0.captions=x", "exactly one of"),
        ("stages.0.data=[{solutions: x}, {problems: y}]", "need a splitter"),
        ("stages.1.data.0.augment=true", "remove cache_encoder"),
        ("stages.0.data=[{problems: x, weight: 1}, {formalgeo: y}]", "every source of ei"),
        ("stages.0.data.0.weight=0", "weight: .*greater than 0"),
        ("stages.0.data.0.validated=false", "Did you mean validate"),
        ("stages.0.data=[{problems: x}, {formalgeo: y, images: z}]", "remove images"),
        ("check_against.vamps=x", "vamps should be one of .*vamps_data"),
        ("check_against.custom_images=x", "needs custom_data"),
        ("stages.1.name=pretraining", "name of its own"),
        ("stages.1.name=../up", "stages.1.name"),
        ("stages.5.epochs=1", "no such place"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_faults_name_their_place(change, message):
    with pytest.raises(UserError, match=message):
        load_recipe("cpu", [change])


def test_an_unknown_recipe_and_a_later_format(tmp_path):
    with pytest.raises(UserError, match="Did you mean paper-7b"):
        load_recipe("paper7b")
    (file := tmp_path / "r.yaml").write_text("format: 2")
    with pytest.raises(UserError, match="later release"):
        load_recipe(str(file))


def test_every_missing_place_is_named_by_its_key_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = "stages.1.data=[{problems: gone.json}, {problems: ., images: gone}]"
    error = mathflow("train", "cpu", "--set", data)
    assert "stages.1.data.0.problems=gone.json\n  stages.1.data.1.images=gone\n" in error
    assert "--set" in error and not list(tmp_path.iterdir())


@pytest.mark.parametrize("place", [".", "~", "someone/formalgeo7k"])
def test_the_named_key_mends_a_missing_place(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key = "stages.0.data.1.formalgeo"
    with pytest.raises(UserError, match=f"{key}=formalgeo7k"):
        check_places(load_recipe("textbook"))
    check_places(load_recipe("textbook", [f"{key}='{place}'"]))
