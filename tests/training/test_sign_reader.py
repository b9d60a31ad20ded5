"""The sign reader: what it is taught, what it writes, and its way through training and a run."""

import json
import re
from dataclasses import replace

import pytest

from lm_eval_tasks.facts import read_facts, score_structure
from mathflow_models.adapter.model_args import build_pipeline
from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.perception_styles import FACTS
from mathflow_models.sign_reader import ABSTAINS
from tests.support.running import evaluate, mathflow, scores
from tests.support.training import same, train, weights
from training.data.samples import Sample
from training.data.textbook import drawn_sample, reader_sample
from training.recipe import Textbook, load_recipe

pytestmark = pytest.mark.slow

STAGE = {
    "name": "reading",
    "data": [{"textbook": {"count": 12}}],
    "mix": {"ei": 1},
    "train": {"vision": 2e-3},
    "batch_size": 2,
}


def values(output, **more):
    common = {"model": "new:sign-reader", "device": "cpu", "validation_share": 0.2, "save_every": 2}
    return common | {"output": str(output), "stages": [STAGE]} | more


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    train(values(folder := tmp_path_factory.mktemp("reader")))
    return folder


def diagrams(count):
    samples = (reader_sample(Textbook(count=count), number) for number in range(count))
    return [sample for sample in samples if sample.layout]


def batch_of(samples):
    from training.sign_reader.targets import Targets, collate

    batch = collate(samples)
    return batch["pixel_values"], Targets(**batch["labels"])


@pytest.fixture(scope="module")
def perfect():
    """What a faultless network would find in one drawn sample."""
    import torch
    from torch.nn.functional import one_hot, pad

    from mathflow_models.sign_reader import LETTERS
    from mathflow_models.sign_reader.model import SignReader, SignReaderConfig
    from training.sign_reader.targets import ABOUT

    torch.manual_seed(0)
    untrained = SignReader(SignReaderConfig()).eval()

    def sure(wanted, like):
        return 30.0 * one_hot(wanted.clamp(min=0).long(), like.shape[-1])

    def find(sample):
        pixels, targets = batch_of([sample])
        guide = targets.guide()
        with torch.no_grad():
            found = untrained(pixels, guide)
        slots = found.signs.pictures, found.signs.slots
        glyphs, about, subjects = (
            t[slots] for t in (targets.glyphs, targets.about, targets.subjects)
        )
        columns = [(ABOUT.index("nothing"), []), (ABOUT.index("arc"), [])]
        columns += [(ABOUT.index("segment"), row[1:]) for row in found.graph.segments.tolist()]
        columns += [(ABOUT.index("corner"), row[1:]) for row in found.graph.corners.tolist()]
        parts, letters = [], torch.zeros_like(found.letters)
        for glyph, kind, points in zip(glyphs, about.tolist(), subjects.tolist(), strict=True):
            subject = kind, [point for point in points if point >= 0]
            parts.append(0 if kind < 0 or glyph < len(LETTERS) else columns.index(subject))
            if glyph < len(LETTERS):
                letters[0, points[0], glyph] = 1
        with_gaps = torch.stack([targets.spellings[slots], targets.spellings[slots] * 0], -1)
        return found._replace(
            maps=found.maps._replace(
                in_scope=torch.tensor([30.0]), curves=targets.curves * 30 - 15
            ),
            places=guide.points,
            letters=letters,
            joins=targets.joined * 60.0 - 30,
            corner_marks=sure(
                targets.corner_marks[found.graph.corners.unbind(1)], found.corner_marks
            ),
            signs=found.signs._replace(boxes=guide.boxes.at(*slots)),
            glyphs=sure(glyphs, found.glyphs),
            spellings=sure(pad(with_gaps.flatten(1), (0, 1)), found.spellings),
            owners=sure(subjects[:, 0], found.owners),
            parts=sure(torch.tensor(parts), found.parts),
        )

    return find


def test_faultless_findings_are_written_as_the_diagrams_facts_and_structure(perfect):
    from mathflow_models.sign_reader.describing import describe

    on_circles = []
    for sample in diagrams(80):
        written, structure = describe(perfect(sample), 0), sample.layout.structure
        lines = structure.drawn_lines()
        circles = [{"centre": centre, "points": on} for centre, on in structure.drawn_circles()]
        score = score_structure(written, lines, circles)
        assert {score.joined, score.collinear} <= {1, None}
        on_circles += [score.circles] if circles else []
        facts = [line for line in written.splitlines() if re.search("[=⊥∥]", line)]
        assert facts == sample.target.splitlines()
    assert len(on_circles) > 10 and set(on_circles) == {1}


def test_it_abstains_on_other_kinds_of_picture_and_on_figures_without_letters(perfect):
    from mathflow_models.sign_reader.describing import describe

    found = perfect(next(sample for sample in diagrams(9) if sample.target))
    assert describe(found, 0) != ABSTAINS
    foreign = found._replace(maps=found.maps._replace(in_scope=-found.maps.in_scope))
    assert (
        describe(foreign, 0) == describe(found._replace(letters=found.letters * 0), 0) == ABSTAINS
    )


def test_it_is_shown_pictures_of_other_kinds_and_a_language_model_is_not():
    samples = [reader_sample(Textbook(count=60), number) for number in range(60)]
    _, targets = batch_of(samples)
    assert targets.in_scope.tolist() == [sample.layout is not None for sample in samples]
    assert 2 < (~targets.in_scope).sum() < 20
    assert all(read_facts(drawn_sample(Textbook(count=60), n).target) for n in range(60))


def test_targets_lie_on_the_ink_of_the_framed_picture():
    pixels, targets = batch_of(diagrams(30))
    for picture, places, is_point in zip(pixels, targets.points, targets.is_point, strict=True):
        for x, y in places[is_point].round().int().tolist():
            assert picture[:, y - 5 : y + 6, x - 5 : x + 6].min() < 225


@pytest.mark.parametrize(
    ("part", "loss"),
    [
        ("joins", "joins"),
        ("corner_marks", "corner marks"),
        ("glyphs", "glyphs"),
        ("spellings", "spellings"),
        ("owners", "owners"),
        ("parts", "parts"),
        ("letters", "stated"),
        ("spellings", "stated"),
        ("parts", "stated"),
    ],
)
def test_a_fault_in_any_part_costs(perfect, part, loss):
    from training.sign_reader.losses import sign_losses

    sample = next(s for s in diagrams(20) if re.match(r"[A-Z]{2} = \d+\n", s.target))
    found = perfect(sample)
    if loss == "stated":
        sample = replace(sample, layout=None, gold=(sample.target.splitlines()[0],))
    _, targets = batch_of([sample])
    unsure = found._replace(**{part: getattr(found, part) / 30})
    assert sign_losses(found, targets)[loss] < 1e-3 < 0.2 < sign_losses(unsure, targets)[loss]


def test_a_batch_with_nothing_to_find_still_has_a_loss():
    from mathflow_models.sign_reader.model import SignReader, SignReaderConfig
    from training.sign_reader.losses import sign_losses

    blank = Sample("ei", (FACTS.ei_message(Image.blank(), ""),), ABSTAINS)
    pixels, targets = batch_of([blank, blank])
    model = SignReader(SignReaderConfig()).train()
    sum(sign_losses(model(pixels, targets.guide()), targets).values()).backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    assert all(buffer.isfinite().all() for buffer in model.buffers())


def test_muon_moves_a_matrix_about_equally_far_in_every_direction():
    import torch

    from training.sign_reader.optimizer import Muon

    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.zeros(16, 8, 3, 3))
    weight.grad = torch.randn_like(weight) * torch.logspace(0, 1.5, 16)[:, None, None, None]
    gradient = weight.grad.clone()
    Muon([weight], lr=0.1).step()
    lengths = torch.linalg.svdvals(weight.detach().flatten(1))
    assert lengths.max() < 2 * lengths.min() and (weight * gradient).sum() < 0


def test_every_weight_learns_and_a_resumed_run_matches(trained, tmp_path, monkeypatch):
    from training.loop import StageTrainer
    from training.recipe import Recipe
    from training.starting_model import StartingModel

    before, after = weights(StartingModel(Recipe(**values(tmp_path))).place), weights(trained)
    assert [name for name in before if before[name].equal(after[name])] == []

    step = StageTrainer.training_step

    def interrupted(self, *arguments):
        if self.state.global_step == 3:
            raise KeyboardInterrupt
        return step(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StageTrainer, "training_step", interrupted)
        train(values(tmp_path))
    train(values(tmp_path))
    assert same(trained, tmp_path)


def test_it_runs_as_an_hf_model_with_no_further_option(trained, tmp_path, monkeypatch):
    assert mathflow("data", "generate", tmp_path, "--textbook", "--count", 1) == 0
    [row] = json.loads((tmp_path / "problems.json").read_bytes()).values()
    said = "\n".join(row["facts"]["ei"]).replace("·", "")
    monkeypatch.setattr("mathflow_models.sign_reader.model.describe", lambda *_: said)
    results = evaluate(
        {"inference": f"hf:{trained}"}, "mathflow_perception", {"facts_data": tmp_path}
    )
    assert scores(results, "mathflow_perception")["ei_f1"] == 1


def test_the_pipeline_asks_it_for_ei_alone(trained):
    options = {
        "perception": f"hf:{trained}",
        "inference": "openai:solver",
        "inference_base_url": "http://localhost:1",
    }
    assert [role.name for role in build_pipeline(options).roles] == ["perception_ei", "inference"]
    assert build_pipeline(options | {"perception_rp": f"hf:{trained}"}).rp


def test_what_it_cannot_do_is_refused(trained):
    engine = EnginePool().role("perception", f"hf:{trained}", {"dtype": "bfloat16"}).engine
    ask = FACTS.ei_message(Image.blank(), "")
    [reply] = engine.generate([Request((ask,), Decoding(max_tokens=900))])
    assert reply.finish_reason == "stop"
    with pytest.raises(UserError, match="temperature to 0"):
        engine.generate([Request((ask,), Decoding(max_tokens=9, temperature=1))])
    with pytest.raises(UserError, match="another model for inference"):
        engine.generate([Request((Message.of("user", "1 + 1?"),), Decoding(max_tokens=9))])


def test_a_later_format_is_refused(trained, tmp_path):
    config = json.loads((trained / "config.json").read_bytes())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format": config["format"] + 1}))
    with pytest.raises(UserError, match="later release"):
        EnginePool().role("perception", f"hf:{tmp_path}", {}).engine.check(images=True)


@pytest.mark.parametrize(
    ("recipe", "stage", "message"),
    [
        ({"prompt": "Facts?"}, {}, "Remove prompt"),
        ({}, {"train": {"language": 0.1}}, "learns as a whole"),
        ({}, {"data": [{"generate": {"count": 2}}]}, "a textbook source"),
    ],
)
def test_settings_of_other_models_are_refused(recipe, stage, message, tmp_path):
    with pytest.raises(UserError, match=message):
        train(values(tmp_path, stages=[STAGE | stage], **recipe))


def test_its_card_says_what_it_is(trained, tmp_path):
    assert mathflow("hub", "model", trained, "--out", tmp_path / "card") == 0
    card = (tmp_path / "card/README.md").read_text(encoding="utf-8")
    assert "trained from random weights" in card and "no language model" in card


def test_the_shipped_recipe_validates_on_real_diagrams_alone():
    [stage] = load_recipe("textbook").stages
    assert [(s.layout, s.validated) for s in stage.data] == [
        ("textbook", False),
        ("formalgeo", True),
    ]
