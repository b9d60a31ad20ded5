import time
from itertools import combinations, permutations
from string import ascii_uppercase

import pytest

from lm_eval_tasks.facts import StructureScore, number_recall, score_facts, score_structure
from lm_eval_tasks.facts.drawing_reader import read_drawing

LINES = ["AB", "AC", "AD", "BDC"]
CIRCLES = [{"centre": "O", "points": "ABC"}, {"centre": None, "points": "EFG"}]
STRUCTURE = """Segments drawn: AB, AC, AD, BC
B, D, C lie on one line, in this order
A, B, C lie on circle O
E, F, G lie on one circle
"""


def spelt(relations):
    return " ".join(sorted(map("".join, relations)))


@pytest.mark.parametrize(
    ("text", "joined", "between"),
    [
        ("Triangle ABC. D lies on BC.", "AB AC BC BD CD", "BDC"),
        ("在△ABC中，点D在边BC上，连接AD。", "AB AC AD BC BD CD", "BDC"),
        ("Segment AB is drawn, but segment AC is not drawn.", "AB", ""),
        ("There is no line AC. D does not lie on BC. 点E不在AB上。", "", ""),
        (r"- **Sides**: $\overline{AB}$, $BC$ and $CA$", "AB AC BC", ""),
        ("ABCD is a rectangle.", "AB AD BC CD", ""),
        ("四边形ABCD", "AB AD BC CD", ""),
        ("等边三角形ABC", "AB AC BC", ""),
        ("Triangles ABC and ACD", "AB AC AD BC CD", ""),
        ("Point A is joined to point B. A segment connects C and D.", "AB CD", ""),
        ("AC and BD intersect at point O.", "AC AO BD BO CO DO", "AOC BOD"),
        ("AD⊥BC于点D", "AD BC BD CD", "BDC"),
        ("BC is extended to D.", "BC BD CD", "BCD"),
        ("点D在BC的延长线上", "BC BD CD", "BCD"),
        ("M is the midpoint of AB.", "AB AM BM", "AMB"),
        ("Points A, B, and C are collinear.", "AB AC BC", "ABC"),
        ("A、B、C三点在同一条直线上", "AB AC BC", "ABC"),
        ("D and E lie on BC.", "BC BD BE CD CE DE", "BDC BEC"),
        ("B lies on AC. C lies on BD.", "AB AC AD BC BD CD", "ABC ABD ACD BCD"),
        ("AB = 5, ∠ABC = 40°, AD ⊥ BC, arc AB = 30°", "", ""),
        ("No description.", "", ""),
    ],
)
def test_strokes_are_read_from_prose(text, joined, between):
    drawing = read_drawing(text)
    assert (spelt(drawing.joined()), spelt(drawing.between())) == (joined, between)


@pytest.mark.parametrize(
    ("text", "on_circles"),
    [
        ("A lies on circle O", "OA"),
        ("A lies on circle O\nB, C lie on one circle", "B C OA"),
        ("O is the center. Points A and B are on the circle.", "OA OB"),
        ("A and B lie on a circle with center P.", "PA PB"),
        ("Circle O passes through A, B.", "OA OB"),
        ("△ABC内接于⊙O", "OA OB OC"),
        ("点A、B在⊙O上，点C在⊙O外", "OA OB"),
        ("AB is a diameter of circle O.", "OA OB"),
        ("A, B, C, D, E, F, G, H, I lie on circle O", "OA OB OC OD OE OF OG OH OI"),
        ("P is not on circle O.", ""),
    ],
)
def test_circles_are_read_from_prose(text, on_circles):
    assert spelt(read_drawing(text).on_circles) == on_circles


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (STRUCTURE, (1, 1, 1)),
        ("Segments drawn: BA, CA, DA, CB\nC, D, B lie on one line, in this order", (1, 1, 0)),
        ("Segments drawn: AB, AC, AD, BD\nB, C, D lie on one line, in this order", (1, 0, 0)),
        ("Segments drawn: AB, AC, AD, BC", (0.8, 0, 0)),
        ("A, B, C lie on one circle\nE, F, G lie on one circle", (0, 0, 0.5)),
        ("", (0, 0, 0)),
    ],
)
def test_each_relation_has_its_f1(text, expected):
    assert score_structure(text, LINES, CIRCLES) == StructureScore(*expected)


def test_a_relation_that_neither_has_is_not_scored_and_an_invented_one_is():
    assert score_structure("Segments drawn: AB", ["AB"], []) == StructureScore(1, None, None)
    assert score_structure("C lies on AB and A is on circle O", ["AB"], []) == StructureScore(
        0.5, 0, 0
    )


def test_every_pair_of_a_long_list_counts():
    pairs = ", ".join(map("".join, combinations(ascii_uppercase, 2)))
    assert score_structure(f"Segments drawn: {pairs}", ["AB"], []).joined == 2 / 326


def test_copying_the_question_earns_nothing():
    question = "In the diagram, D lies on BC, AB is a diameter. Find ∠BAD."
    copied = "D lies on BC. Segments AB, AD. A, B lie on circle O."
    assert score_structure(copied, LINES, CIRCLES, question) == StructureScore(0, None, 0)
    assert score_structure(STRUCTURE, LINES, CIRCLES, question) == StructureScore(1, None, 1)


@pytest.mark.parametrize("facts", ["", "AB = 5", "x = 3\nAD ⊥ BC", "∠BAC = α°\nAB = 5\nAD ⊥ BC"])
@pytest.mark.parametrize("given", [[], ["collinear(BCD)", "A ∈ ⊙P"]])
def test_structure_neither_earns_nor_costs_among_the_facts(facts, given):
    gold = ["AB = 5", "∠BAC = α°", "AD ⊥ BC", "OA = OB"]
    for lines in (STRUCTURE, "Segments drawn: AB\n", "A lies on circle O\n"):
        assert score_facts(lines + facts, gold, given) == score_facts(facts, gold, given)
        assert number_recall(lines + facts, gold) == number_recall(facts, gold)


def test_a_reply_that_loops_is_scored_quickly():
    text = "\n".join(f"{b} lies on {a}{c}" for a, b, c in permutations(ascii_uppercase, 3))
    start = time.process_time()
    assert score_structure(text, LINES, []).collinear < 0.01
    assert time.process_time() - start < 10
