from random import Random

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

from mathflow_models.chat import images_in
from tests.support.training_data import corpus_of, numbered
from training.data.augmenting import augment
from training.data.mixing import HeldOut, Mix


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
