"""How a figure and its signs are written down."""

import pytest

from mathflow_models.sign_reader.statements import Ring, Sign, Structure

# A triangle ABC with D on BC. Point 4 lies on AB, and point 5 beyond C, and neither has a letter.
FIGURE = Structure(dict(enumerate("ABCD")), [[0, 4, 1], [1, 3, 2, 5], [2, 0], [0, 3], [4, 3]], [])


@pytest.mark.parametrize(
    ("signs", "facts"),
    [
        ([Sign("length", (3, 1), "4.24")], ["BD = 4.24"]),
        ([Sign("length", (0, 4), "3")], []),
        ([Sign("angle", (4, 1, 3), "2x+5°")], ["∠ABD = (2x + 5)°"]),
        ([Sign("angle", (0, 1, 3), "α")], ["∠ABD = α°"]),
        ([Sign("angle", (0, 2, 5), "120°")], []),
        ([Sign("angle", (0, 4, 3), "80°")], []),
        ([Sign("right", (0, 3, 2))], ["AD ⊥ DC"]),
        ([Sign("right", (0, 2, 5))], ["AC ⊥ BC"]),
        ([Sign("right", (0, 4, 3))], []),
        ([Sign("ticks 1", (1, 3)), Sign("ticks 1", (3, 2)), Sign("ticks 2", (0, 2))], ["BD = CD"]),
        ([Sign("ticks 1", (1, 3)), Sign("ticks 1", (0, 4))], []),
        ([Sign("arcs 1", (4, 0, 3)), Sign("arcs 1", (3, 0, 2))], ["∠BAD = ∠CAD"]),
        ([Sign("equation", (), "DA=5"), Sign("equation", (), "HD=5")], ["AD = 5"]),
    ],
)
def test_only_what_the_letters_can_name_is_stated(signs, facts):
    assert FIGURE.facts(signs) == facts


def test_a_line_is_named_by_its_letters_wherever_its_arrow_is():
    parallels = Structure(dict(enumerate("PQRS")), [[4, 0, 1], [2, 3, 5]], [])
    assert parallels.facts([Sign("arrows 1", (4, 0)), Sign("arrows 1", (3, 5))]) == ["PQ ∥ RS"]


def test_the_structure_leaves_out_points_without_a_letter():
    circles = [Ring(3, [1, 4, 2]), Ring(4, [0, 1, 2]), Ring(0, [3]), Ring(None, [1, 5])]
    assert list(Structure(FIGURE.letters, FIGURE.lines, circles).sentences()) == [
        "Segments drawn: AB, AC, AD, BC",
        "B, D, C lie on one line, in this order",
        "B, C lie on circle D",
        "A, B, C lie on one circle",
        "D lies on circle A",
    ]
