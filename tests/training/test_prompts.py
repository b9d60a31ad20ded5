"""A recipe's prompts: the samples that they make, and the checkpoint that carries them."""

import json
from functools import partial

import pytest

from lm_eval_tasks.generated import write_problems
from mathflow_models import solve, unload
from mathflow_models.errors import UserError
from mathflow_models.perception_styles import CHECKPOINT_KEY, FACTS, PerceptionPrompts
from mathflow_models.sign_reader import MODEL_TYPE
from tests.support.datasets import png, write
from tests.support.running import mathflow
from tests.support.training import train
from tests.support.training_data import captions, drawing, llava, recipe_of, samples
from training.data.mixing import Mix
from training.data.textbook import drawn_sample
from training.preparation import corpus_path, prepare
from training.prompts import prompts_of

CAPTION = PerceptionPrompts.of("caption")
OWN = {"ei": "SHORT facts *now*.\n", "rp": "What follows?"}
REWORDED = PerceptionPrompts.of("facts", OWN, "a test")
GENERATE = {"generate": {"count": 2, "families": ["plane"]}}


def prepared(folder, sources, mix, prompts):
    recipe = recipe_of(sources, mix)
    return prepare(recipe, recipe.stages[0], folder / "work", False, prompts)


@pytest.mark.parametrize(
    ("style", "source", "mix", "fault"),
    [
        ("caption", GENERATE, {"ei": 1}, "cannot teach perception_style=caption"),
        ("attempt", GENERATE, {"rp": 1}, "cannot teach perception_style=attempt"),
        ("tikz", {"formalgeo": "geo"}, {"ei": 1}, "geo gives lists of facts"),
        ("caption", {"textbook": {"count": 1}}, {"ei": 1}, "lists of facts"),
        ("caption", {"descriptions": "d"}, {"ei": 1, "rp": 1}, "take rp out"),
        ("caption", GENERATE, {"step": 1}, None),
        ("attempt", {"descriptions": "d"}, {"ei": 1, "rp": 1}, None),
    ],
)
def test_data_that_cannot_teach_a_style_is_refused(style, source, mix, fault):
    carrying = {CHECKPOINT_KEY: PerceptionPrompts.of(style).for_checkpoint()}
    for chosen, config in [({"perception_style": style}, {}), ({}, carrying)]:
        recipe = recipe_of([source], mix, **chosen)
        if fault:
            with pytest.raises(UserError, match=fault):
                prompts_of(recipe, config)
        else:
            assert prompts_of(recipe, config).style == style


def test_a_sign_reader_takes_no_prompts():
    recipe = recipe_of([{"captions": "c"}], {"caption": 1}, perception_style="caption")
    with pytest.raises(UserError, match="sign reader"):
        prompts_of(recipe, {"model_type": MODEL_TYPE})


def test_every_source_is_asked_in_the_users_wording(tmp_path):
    problem = {"problem_img": "1.png", "goal_cdl": "Value(x)", "construction_cdl": []}
    facts = {"text_cdl": [], "image_cdl": ["Equal(LengthOfLine(AB),5)"]}
    write(tmp_path / "geo/problems/1.json", problem | facts)
    write(tmp_path / "geo/diagrams/1.png", drawing(9))
    sources = [
        {"problems": str(write_problems(tmp_path / "p", 2, split="train", families=["plane"]))},
        {"formalgeo": str(tmp_path / "geo")},
        {"textbook": {"count": 1}},
        {"captions": captions(tmp_path, [llava(1)])},
    ]
    mix = {"ei": 1, "rp": 1, "caption": 1}
    corpus = prepared(tmp_path, sources, mix, REWORDED)
    assert corpus.summary.pools["ei"] == 4
    for sample in Mix(corpus, mix, 1, 0, partial(drawn_sample, prompts=REWORDED)):
        assert sample.messages[0].text().endswith(OWN["rp" if sample.kind == "rp" else "ei"])
    recipe = recipe_of(sources, mix)
    assert corpus.path != corpus_path(recipe, recipe.stages[0], tmp_path / "work")


def test_only_code_teaches_tikz(tmp_path):
    code, tikz = r"\draw (0,0) -- (1,1);", PerceptionPrompts.of("tikz")
    mixed = captions(tmp_path, [llava(1, answer=code), llava(2, answer="A line.")])
    corpus = prepared(tmp_path, [{"captions": mixed}], {"caption": 1}, tikz)
    [sample] = samples(corpus, "caption")
    assert (sample.messages[0].text(), sample.target) == (tikz.wording["ei"], code)
    prose = captions(tmp_path, [llava(2, answer="A line.")], "prose.json")
    with pytest.raises(UserError, match="cannot teach perception_style=tikz"):
        prepared(tmp_path, [{"captions": prose}], {"caption": 1}, tikz)


def test_descriptions_of_another_style_are_counted_and_left_out(tmp_path):
    def row(n, prompts):
        write(tmp_path / f"{n}.png", drawing(n))
        ask = [{"type": "image"}, {"type": "text", "text": prompts.wording["ei"]}]
        reply = [{"content": [{"text": prompts.style}]}]
        return {
            "kind": "ei",
            "images": [f"{n}.png"],
            "prompt": [{"content": ask}],
            "completion": reply,
        }

    source = {"descriptions": str(write(tmp_path / "d.json", [row(1, FACTS), row(2, CAPTION)]))}
    for prompts in (FACTS, CAPTION):
        corpus = prepared(tmp_path, [source], {"ei": 1}, prompts)
        assert [sample.target for sample in samples(corpus, "ei")] == [prompts.style]
        assert corpus.summary.sources[0].dropped == {"another prompt than the recipe's": 1}
    with pytest.raises(UserError, match="perception_prompts of the teacher's run"):
        prepared(tmp_path, [source], {"ei": 1}, REWORDED)


@pytest.fixture
def values(base, tmp_path):
    data = [{"captions": captions(tmp_path, [llava(1), llava(2)])}]

    def made(name, **more):
        recipe = recipe_of(data, {"caption": 1}, device="cpu", output=str(tmp_path / name))
        return recipe.model_dump() | {"model": str(base("idefics3"))} | more

    return made


def carried(folder):
    return PerceptionPrompts.carried_by(json.loads((folder / "config.json").read_bytes()), "it")


@pytest.mark.slow
def test_a_checkpoint_keeps_its_style_and_is_asked_in_it(values, tmp_path):
    train(values("first", perception_style="caption"))
    train(values("second", model=str(tmp_path / "first")))
    train(values("third", model=str(tmp_path / "second"), perception_style="facts"))
    assert (carried(tmp_path / "second"), carried(tmp_path / "third")) == (CAPTION, FACTS)
    spec = f"hf:{tmp_path / 'second'}"
    try:
        options = {"perception_max_tokens": 24, "inference_max_tokens": 1, "device": "cpu"}
        seen = solve(png(9), "Find x.", perception=spec, inference=spec, **options).trace.perception
    finally:
        unload()
    assert seen.ei_calls[0].prompt[0]["content"][-1]["text"].endswith(CAPTION.wording["ei"])
    assert not seen.rp_calls


@pytest.mark.slow
def test_own_wording_with_a_short_prompt(values, base, tmp_path):
    from transformers import AutoProcessor

    from mathflow_models.chat import Message
    from mathflow_models.engines.hf.prompts import PromptEncoder
    from mathflow_models.images import Image

    file = write(tmp_path / "own.yaml", json.dumps(OWN))
    train(values("m", perception_prompts=str(file), prompt="Facts?"))
    assert carried(tmp_path / "m") == REWORDED
    before, after = (
        PromptEncoder(AutoProcessor.from_pretrained(folder), None, {})
        for folder in (base("idefics3"), tmp_path / "m")
    )
    short = before.render([Message.of("user", Image.blank(), "Facts?")])
    assert after.render([REWORDED.ei_message(Image.blank(), "Find x.")]) == short

    assert mathflow("hub", "model", tmp_path / "m", "--out", tmp_path / "hub") == 0
    card = (tmp_path / "hub/README.md").read_text(encoding="utf-8")
    assert "`perception_style=facts`" in card and r"- ei: SHORT facts \*now\*." in card
    assert carried(tmp_path / "hub") == REWORDED

    write(file, json.dumps(OWN | {"ei_heading": "Seen:"}))
    with pytest.raises(UserError, match="different perception_style or perception_prompts"):
        train(values("m", perception_prompts=str(file), prompt="Facts?"))
