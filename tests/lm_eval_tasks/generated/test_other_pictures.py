"""Pictures of other kinds than plane geometry."""

from random import Random

import numpy as np
import pytest

from lm_eval_tasks.generated.other_pictures import KINDS, draw_kind, draw_other_picture


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_draws_something(kind):
    for seed in range(25):
        picture = draw_kind(kind, Random(seed))
        assert picture.mode == "RGB"
        assert min(picture.size) >= 8, seed
        assert np.ptp(np.asarray(picture.convert("L"))) > 30, seed


def test_a_picture_depends_on_its_seed_alone():
    forwards = [draw_other_picture(Random(seed)).tobytes() for seed in range(40)]
    backwards = [draw_other_picture(Random(seed)).tobytes() for seed in reversed(range(40))]
    assert forwards == backwards[::-1]
    assert len(set(forwards)) == len(forwards)
