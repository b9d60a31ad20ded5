"""What is left out, what is held out, and how a corpus is stored."""

import sqlite3
import tracemalloc
from collections import Counter
from contextlib import closing

import PIL.Image
import pytest

from lm_eval_tasks.sources import streaming
from mathflow_models.chat import images_in
from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.diagrams import diagram, write_formalgeo
from tests.support.training_data import (
    captions,
    corpus_of,
    drawing,
    drawn,
    llava,
    numbered,
    recipe_of,
    samples,
)
from training.data.mixing import HeldOut
from training.preparation import corpus_path, prepare


def test_each_filter_counts_what_it_leaves_out(tmp_path):
    records = [llava(n) for n in range(8)] + [llava(8, answer="x" * 7000), llava(9)]
    records[9]["conversations"].pop()
    file, images = captions(tmp_path, records), tmp_path / "images/set"
    write(images / "1.png", drawing(1, (5000, 40)))
    write(images / "2.png", drawing(2)[:60])
    write(images / "3.png", drawing(0, kind="BMP"))
    write(images / "4.png", drawing(4, (40, 10)))
    PIL.Image.new("RGB", (40, 40), "white").save(images / "5.png")
    (images / "6.png").unlink()
    [counts] = corpus_of(tmp_path, [{"captions": file}], {"caption": 1}).summary.sources
    assert (counts.read, counts.kept) == (10, 2)
    kinds = ("oversized", "broken", "duplicate", "tiny", "blank", "missing")
    reasons = [*(f"{kind} image" for kind in kinds), "overlong text", "unusable record"]
    assert counts.dropped == dict.fromkeys(reasons, 1)
    assert counts.examples["broken image"] == "alignment.json, record 3"


def test_a_source_that_gives_nothing_says_why(tmp_path):
    file = write(tmp_path / "a.json", [llava(1)])
    with pytest.raises(UserError, match="(?s)gives no sample.*missing image.*set/1.png.*`images`"):
        corpus_of(tmp_path, [{"captions": str(file)}], {"caption": 1})


def test_memory_does_not_grow_with_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(streaming, "_START_BYTES", 1000)
    monkeypatch.setattr("training.data.corpus._CHUNK", 16)

    def peak(count):
        file = captions(tmp_path / str(count), [llava(n, answer="x" * 5000) for n in range(count)])
        tracemalloc.start()
        corpus = corpus_of(tmp_path, [{"captions": file}], {"caption": 1})
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert corpus.summary.pools == {"caption": count}
        return most

    peak(10)  # Imports happen here.
    assert peak(600) - peak(100) < 0.2 * 500 * 5000


def test_a_problem_is_wholly_in_training_or_in_validation(tmp_path):
    source = {"generate": {"count": 12, "families": ["plane"]}}
    corpus = corpus_of(tmp_path, [source], {"ei": 1, "rp": 1}, validation_share=0.4)
    ei, rp, held_out = (
        {images_in(sample.messages)[0] for sample in samples(corpus, pool)}
        for pool in ("ei", "rp", "validation")
    )
    assert ei == rp and held_out and not ei & held_out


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


def test_a_weighted_source_that_is_all_held_out_is_refused(tmp_path):
    sources = [numbered(tmp_path, [n], weight=1) for n in range(8)]
    with pytest.raises(UserError, match="all its samples are held out"):
        corpus_of(tmp_path, sources, {"caption": 1}, validation_share=0.5)
