from collections import Counter

from tests.support.datasets import flowverse_record, write
from tests.support.training_data import captions, corpus_of, drawing, drawn, llava, numbered
from training.data.mixing import Mix


def test_the_mix_is_three_to_one_throughout_and_misses_no_sample(tmp_path):
    write(tmp_path / "images/5/1.png", drawing(99))
    sources = [
        {"captions": captions(tmp_path, [llava(n) for n in range(30)])},
        {"problems": str(write(tmp_path / "p.json", [flowverse_record(1)]))},
    ]
    weights = {"caption": 3, "step": 1}
    corpus = corpus_of(tmp_path, sources, weights)
    drawn = list(Mix(corpus, weights, epochs=2, seed=0))
    for start in range(0, 80, 4):
        assert Counter(sample.kind for sample in drawn[start : start + 4]) == weights
    assert sorted(Counter(sample.target for sample in drawn).values()) == [2] * 30 + [5] * 4
    laps = [[s.target for s in half if s.kind == "caption"] for half in (drawn[:40], drawn[40:])]
    assert laps[0] != laps[1] and sorted(laps[0]) == sorted(laps[1])
    assert drawn == list(Mix(corpus, weights, 2, seed=0)) != list(Mix(corpus, weights, 2, seed=1))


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
