"""Annotated diagrams, weights, order, validation and augmentation."""

import sqlite3
from collections import Counter
from contextlib import closing
from random import Random

import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
from scipy import ndimage

from lm_eval_tasks.facts import score_facts
from lm_eval_tasks.generated import write_problems
from mathflow_models.chat import images_in
from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.diagrams import diagram, write_formalgeo
from tests.support.running import docs, evaluate, solver
from tests.training.test_data import captions, corpus_of, llava, recipe_of, samples
from training.data.augmenting import augment
from training.data.mixing import HeldOut, Mix
from training.data.reading import read_source
from training.preparation import check_overlap, corpus_path, data_origins, prepare
from training.recipe import Source


def numbered(folder, numbers, **more):
    records = [llava(n, answer=str(n)) for n in numbers]
    return {"captions": captions(folder / str(numbers[0]), records)} | more


def drawn(corpus, epochs=1, seed=0):
    return [int(sample.target) for sample in Mix(corpus, {"caption": 1}, epochs, seed)]


@pytest.mark.parametrize("layout", ["formalgeo", "problems"])
def test_samples_are_posed_and_scored_as_in_evaluation(layout, server, tmp_path):
    if layout == "formalgeo":
        write_formalgeo(tmp_path / "set", [(diagram(n), n + 1) for n in range(2)])
    else:
        write_problems(tmp_path / "set", 2, split="train", families=["plane"])
    found = read_source(Source(**{layout: str(tmp_path / "set")}), ["ei", "rp"])
    found = [sample for entry in found for sample in entry.samples]
    everything = "\n".join(fact for s in found for fact in (*s.gold[:1], *s.given))
    server.script = lambda _: everything
    run = evaluate(solver(server), "mathflow_perception", {"facts_data": tmp_path / "set"})
    attempts = [attempt for doc in docs(run, "mathflow_perception") for attempt in doc["attempts"]]
    for sample, attempt in zip(found, attempts, strict=True):
        assert sample.kind == "rp" or [m.to_json() for m in sample.messages] == attempt["prompt"]
        assert 0 < score_facts(everything, sample.gold, sample.given).f1 == attempt["facts"]["f1"]
        assert score_facts(sample.target, sample.gold, sample.given).f1 == 1


def test_diagrams_that_teach_nothing_new_are_counted(tmp_path):
    problems = [(0, 5), (0, 5), (0, 6), (1, None), (2, 7), (3, 8)]
    folder = write_formalgeo(tmp_path / "set", [(diagram(n), ab) for n, ab in problems])
    write(tmp_path / "set/problems/4.json", "{")
    write(tmp_path / "set/diagrams/5.png", b"no picture")
    corpus = corpus_of(tmp_path, [{"formalgeo": folder}], {"ei": 1})
    reasons = "duplicate image", "no fact in the diagram", "unusable record", "broken image"
    assert corpus.summary.sources[0].dropped == dict.fromkeys(reasons, 1)
    five, six = samples(corpus, "ei")
    assert five.target.split("\n") == list(five.gold) and "AB = 5" in five.gold
    assert "AB = 6" in six.gold and "CD = 1000" in six.given
    assert not data_origins([corpus])


def test_geometry3k_is_named(tmp_path, capsys):
    folder = write_formalgeo(tmp_path / "set", [(diagram(0), 5)], source="Geometry3k-1031")
    recipe = recipe_of([{"formalgeo": folder}], {"ei": 1})
    corpora = [prepare(recipe, recipe.stages[0], tmp_path, False)] * 2
    check_overlap(recipe, corpora)
    [origin] = data_origins(corpora)
    assert all(word in origin for word in ("Geometry3K", "2105.04165", "MathVista", "MathVerse"))
    assert f"Warning: {origin}" in capsys.readouterr().out


def test_linked_diagrams_stay_on_one_side_in_every_stage(tmp_path):
    # Each family is a diagram, a small grey copy with other facts, and those facts on another.
    problems = [(diagram(n), n + 1) for n in range(12)]
    problems += [(diagram(n).convert("L").resize((160, 120)), n + 101) for n in range(12)]
    problems += [(diagram(n + 50), n + 101) for n in range(12)]
    source = {"formalgeo": write_formalgeo(tmp_path / "set", problems)}

    def held_out(*sources):
        mix = {"ei": 1} | ({"caption": 1} if sources[1:] else {})
        corpus = corpus_of(tmp_path, sources, mix, validation_share=0.5)
        return Counter(int(s.gold[0].split()[-1]) % 100 for s in HeldOut(corpus, 99))

    families = held_out(source)
    assert set(families.values()) == {3} and 2 < len(families) < 10
    assert held_out(source | {"limit": 12}).keys() == families.keys()
    assert held_out(numbered(tmp_path, range(9), validate=False), source) == families


def test_weights_hold_throughout_and_an_epoch_is_the_first_sources(tmp_path):
    def corpus(weight):
        first = numbered(tmp_path, range(12), weight=weight, in_order=True)
        return corpus_of(tmp_path, [first, numbered(tmp_path, (50, 51, 52), weight=0.1)], mix)

    mix = {"caption": 1}
    order = drawn(corpus(0.3), epochs=2)
    assert [n for n in order if n < 50] == [*range(12)] * 2
    assert all(sum(n >= 50 for n in order[at : at + 4]) == 1 for at in range(len(order) - 3))
    others = [n for n in order if n >= 50]
    assert sorted(others[:3]) == sorted(others[3:6]) == [50, 51, 52]
    mixed = Mix(corpus(0.3), mix, 2, 0)
    assert [int(mixed[at].target) for at in reversed(range(32))] == order[::-1]
    assert [line.rpartition(": ")[2] for line in mixed.describe("caption")][1:] == [
        "12 samples, 75% of the draws, 2.00 passes",
        "3 samples, 25% of the draws, 2.67 passes",
    ]
    assert corpus(0.3).summary.fingerprint != corpus(0.4).summary.fingerprint


def test_order_without_weights_passes_once_over_everything(tmp_path):
    sources = [numbered(tmp_path, range(7), in_order=True), numbered(tmp_path, range(50, 61))]
    order = drawn(corpus_of(tmp_path, sources, {"caption": 1}))
    assert [n for n in order if n < 50] == [*range(7)]
    assert sorted(order)[7:] == [*range(50, 61)] != [n for n in order if n >= 50]


def test_data_of_format_1_keeps_its_name_and_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbered(tmp_path, range(6))
    recipe = recipe_of([{"captions": "0"}], {"caption": 1})
    path = corpus_path(recipe, recipe.stages[0], tmp_path)
    corpus = prepare(recipe, recipe.stages[0], tmp_path, False)
    released = (
        "data-250d331d22590ad2.sqlite",
        "6e7a6fcf14a06bd3",
        [0, 1, 4, 2, 5, 3, 5, 3, 0, 1, 4, 2],
    )
    assert (path.name, corpus.summary.fingerprint, drawn(corpus, 2)) == released
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            PRAGMA user_version = 1; DROP TABLE sketches; DELETE FROM ranks WHERE pool LIKE '%/%';
            UPDATE samples SET sample = json_remove(sample, '$[6]', '$[5]', '$[4]');
            UPDATE summary SET summary = json_remove(summary, '$.sources[0].pools');
        """)
    begun = prepare(recipe, recipe.stages[0], tmp_path, True)
    assert (begun.format, [*begun.sketches()], drawn(begun, 2)) == (1, [], released[2])
    assert prepare(recipe, recipe.stages[0], tmp_path, False).format == 2


def test_only_training_draws_of_the_source_are_augmented(tmp_path):
    sources = [numbered(tmp_path, range(9), augment=True), numbered(tmp_path, range(50, 59))]
    corpus = corpus_of(tmp_path, sources, {"caption": 1}, validation_share=0.4)

    def pictures(found):
        return [(s.source, images_in(s.messages)[0].open()) for s in found]

    mix = Mix(corpus, {"caption": 1}, 2, 0)
    seen = pictures(mix)
    assert seen == pictures(mix)
    assert {(n, picture.size == (40, 40)) for n, picture in seen} == {(0, False), (1, True)}
    changed = [picture.tobytes() for n, picture in seen if n == 0]
    assert len(set(changed)) == len(changed)
    assert {(n, p.size) for n, p in pictures(HeldOut(corpus, 99))} == {
        (n, (40, 40)) for n in (0, 1)
    }
    assert not any(images_in(sample.messages)[0].path.exists() for sample in mix)


@pytest.mark.parametrize("size", [(320, 60), (60, 320), (90, 90)])
def test_augmenting_cuts_and_mirrors_nothing(size):
    picture, (right, bottom) = PIL.Image.new("RGB", size, "white"), size
    corners = [(0, 0, 4, "red"), (right - 8, 0, 8, "blue"), (0, bottom - 12, 12, "green")]
    for x, y, side, colour in [*corners, (right - 17, bottom - 17, 17, "black")]:
        picture.paste(colour, (x, y, x + side, y + side))
    for seed in range(30):
        ink = np.asarray(augment(picture, Random(seed)).convert("L")) < 190
        assert ink[1:-1, 1:-1].sum() == ink.sum()
        blots = sorted(ndimage.find_objects(ndimage.label(ink)[0]), key=lambda at: ink[at].sum())
        quarters = [[2 * s.start // n for s, n in zip(at, ink.shape, strict=True)] for at in blots]
        assert quarters == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_a_weighted_source_that_is_all_held_out_is_refused(tmp_path):
    sources = [numbered(tmp_path, [n], weight=1) for n in range(8)]
    with pytest.raises(UserError, match="all its samples are held out"):
        corpus_of(tmp_path, sources, {"caption": 1}, validation_share=0.5)
