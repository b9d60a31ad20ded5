"""Textbook diagrams, measured again from their layouts and pixels."""

import json
import re
from cmath import phase
from itertools import combinations
from math import pi
from string import ascii_uppercase

import pytest

from lm_eval_tasks.facts import read_facts, score_facts
from lm_eval_tasks.generated.textbook import draw_diagram
from lm_eval_tasks.generated.textbook.values import can_be_equal
from lm_eval_tasks.perception.data import load_diagrams
from tests.support.running import mathflow


@pytest.fixture(scope="module")
def diagrams():
    return [draw_diagram(1, "test", number) for number in range(300)]


def places(diagram):
    layout = diagram.layout
    return {letter: layout.points[point] for point, letter in layout.structure.letters.items()}


def measure(diagram, name):
    at = [places(diagram)[letter] for letter in name.removeprefix("∠")]
    return abs(at[1] - at[0]) if len(at) == 2 else abs(phase((at[0] - at[1]) / (at[2] - at[1])))


def heading(diagram, name):
    start, end = (places(diagram)[letter] for letter in name)
    return (end - start) / abs(end - start)


def test_every_mark_is_true_of_the_drawing(diagrams):
    seen = set()
    for diagram in diagrams:
        for statement in diagram.statements:
            if not re.fullmatch(r"[A-Z∠ =⊥∥]+", statement):
                continue
            sign = statement.split()[1]
            first, *others = statement.split(f" {sign} ")
            seen.add((sign, len(first)))
            for other in others:
                if sign == "=":
                    assert measure(diagram, other) == pytest.approx(
                        measure(diagram, first), abs=0.01
                    )
                else:
                    turn = heading(diagram, other) / heading(diagram, first)
                    assert (turn.real if sign == "⊥" else turn.imag) == pytest.approx(0, abs=0.01)
    assert seen == {("=", 2), ("=", 4), ("⊥", 2), ("∥", 2)}


def test_a_number_in_an_angle_is_near_its_size(diagrams):
    found = [
        abs(measure(diagram, match[1]) * 180 / pi - int(match[2]))
        for diagram in diagrams
        for match in map(re.compile(r"(∠\w+) = (\d+)°").fullmatch, diagram.statements)
        if match
    ]
    assert len(found) > 50 and max(found) < 20


def test_every_letter_and_sign_is_in_the_picture_and_has_ink(diagrams):
    for diagram in diagrams:
        picture = diagram.picture
        for box in [box for sign, box, _ in diagram.layout.signs if sign.spelling]:
            low, high = box.corners()
            assert (
                min(low.real, low.imag, picture.width - high.real, picture.height - high.imag) > 0
            )
            # A sans-serif I fills its box, so some paper is taken in on either side.
            left, right = max(0, low.real - 2), min(picture.width, high.real + 2)
            crop = picture.crop((left, low.imag, right, high.imag)).convert("L")
            darkest, lightest = crop.getextrema()
            assert darkest < lightest - 40


def test_each_drawn_line_and_circle_passes_through_its_points_in_order(diagrams):
    triples = on_circles = 0
    for diagram in diagrams:
        structure = diagram.layout.structure
        for line in structure.drawn_lines():
            for a, b, c in combinations(line, 3):
                triples += 1
                parts = measure(diagram, a + b) + measure(diagram, b + c)
                assert parts == pytest.approx(measure(diagram, a + c))
        for centre, on in structure.drawn_circles():
            if centre:
                on_circles += 1
                radii = [measure(diagram, centre + point) for point in on]
                assert min(radii) == pytest.approx(max(radii))
    assert triples > 200 and on_circles > 30


def test_the_statements_are_the_facts_and_do_not_contradict_each_other(diagrams):
    for diagram in diagrams:
        facts = diagram.facts
        assert all(map(read_facts, diagram.statements))
        assert score_facts("\n".join(diagram.statements), facts["ei"], facts["neutral"]).f1 == 1
        false = "".join(list(places(diagram))[:2]) + " = 9871"
        assert score_facts(false, facts["ei"], facts["neutral"]).extra


@pytest.mark.parametrize(
    ("one", "other", "possible"),
    [
        ("2x+3", "4x-1", True),
        ("x", "12", True),
        ("3x+5°", "40°", True),
        ("2x+3", "2x-5", False),
        ("3-x", "9-x", False),
        ("7", "9", False),
    ],
)
def test_which_labels_can_be_equal(one, other, possible):
    assert can_be_equal(one, other) is possible


def test_it_draws_what_real_diagrams_hold(diagrams):
    text = "\n".join(statement for diagram in diagrams for statement in diagram.statements)
    for kind in (r"= x$", r"\d[xy] \+ \d", "√", "^arc ", r"\d\.\d", r"\)°", "α", r"\d/\d"):
        assert re.search(kind, text, re.MULTILINE), kind
    assert set(ascii_uppercase) <= set(text)
    assert sum(max(d.picture.size) > 1.4 * min(d.picture.size) for d in diagrams) > 40


def test_it_draws_what_other_publishers_do(diagrams):
    def share(holds):
        return sum(map(bool, map(holds, diagrams))) / len(diagrams)

    def signs(diagram):
        return [drawn.sign for drawn in diagram.layout.signs]

    assert share(lambda d: d.picture.convert("L").convert("RGB") == d.picture) > 0.3
    assert share(lambda d: max(d.picture.size) < 220) > 0.05
    assert share(lambda d: len(d.layout.structure.letters) < len(d.layout.points)) > 0.15
    assert share(lambda d: not re.search(r"[\da-zα-θ]", "".join(d.statements))) > 0.05
    assert share(lambda d: any(drawn.box.turn for drawn in d.layout.signs)) > 0.02
    for kind in ("plain arc", "clutter", "equation", "ticks 3"):
        assert share(lambda d, kind=kind: kind in {sign.kind for sign in signs(d)}), kind


def test_a_seed_and_a_split_decide_the_diagram(diagrams):
    assert draw_diagram(1, "test", 7).picture == diagrams[7].picture
    assert draw_diagram(1, "train", 7).picture != diagrams[7].picture
    assert draw_diagram(2, "test", 7).picture != diagrams[7].picture


def test_the_command_writes_what_the_perception_task_reads(diagrams, tmp_path):
    for count in (5, 3):
        assert (
            mathflow("data", "generate", tmp_path, "--textbook", "--count", count, "--seed", 1) == 0
        )
    data = load_diagrams(str(tmp_path))
    assert data.sample and len(list((tmp_path / "images").iterdir())) == 3
    assert [p.facts["ei"] for p in data.problems] == [d.facts["ei"] for d in diagrams[:3]]
    lines = [diagram.layout.structure.drawn_lines() for diagram in diagrams[:3]]
    assert [problem.drawn.drawn_lines for problem in data.problems] == lines
    assert json.loads((tmp_path / "problems.json").read_bytes())["test-1-00000"]["generated"]
    assert "no families" in mathflow(
        "data", "generate", tmp_path, "--textbook", "--families", "plane"
    )
