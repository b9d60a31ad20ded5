import pytest
from PIL import Image, ImageOps

from tests.support.diagrams import diagram
from training.data.likeness import closest, is_copy, sketch


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (ImageOps.scale(diagram(1), 3), True),
        (Image.merge("RGB", diagram(1).split()[::-1]), True),
        (ImageOps.invert(diagram(1)), True),
        (ImageOps.expand(diagram(1), 50, "white"), True),
        (diagram(1, "36"), False),
        (diagram(1, ""), False),
        (ImageOps.mirror(diagram(1)), False),
        (Image.new("RGB", (320, 240), "white"), False),
    ],
)
def test_copies_and_lookalikes(other, same):
    assert is_copy(diagram(1), other) == is_copy(other, diagram(1)) == same


def test_the_closest_come_first_across_blocks(monkeypatch):
    monkeypatch.setattr("training.data.likeness._BLOCK", 2)
    known = [diagram(1, "36"), diagram(2), diagram(1, "888"), diagram(3), diagram(1)]
    wanted = [sketch(diagram(n)) for n in (1, 3, 4)]
    assert closest(wanted, map(sketch, known), 2) == [[4, 0], [3], []]
    assert closest([], wanted, 2) == []
