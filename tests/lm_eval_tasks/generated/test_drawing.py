from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from lm_eval_tasks.generated import family_names
from lm_eval_tasks.generated.checks import FalseProblem, verify
from lm_eval_tasks.generated.drawing.marks import MarkPlanner
from lm_eval_tasks.generated.drawing.paint import paint
from lm_eval_tasks.generated.drawing.scene import SIZE, Layer
from lm_eval_tasks.generated.drawing.typesetting import FACES, typeset
from lm_eval_tasks.generated.figure import Figure
from lm_eval_tasks.generated.problems import stream


def problems(family, count):
    return list(islice(stream(5, "train", [family], ["zh", "en"]), count))


def ink(image):
    return np.asarray(image.convert("L")) < 160


@pytest.mark.parametrize("family", family_names())
def test_painted_labels_touch_no_line_no_label_and_no_edge(family):
    for problem in problems(family, 2):
        scene = problem.scene
        taken = ink(list(paint(replace(scene, labels=[])))[-1])
        for label in scene.labels:
            if label.last == Layer.DERIVED:
                alone = replace(label, layer=Layer.BARE)
                blank = replace(scene, strokes=[], fills=[], dots=[], labels=[alone])
                glyphs = ink(next(paint(blank)))
                assert glyphs.any()
                assert not (glyphs & taken).any(), label
                taken |= glyphs
        assert taken.shape == (SIZE, SIZE)
        assert not (taken[[0, -1]].any() or taken[:, [0, -1]].any())


@pytest.mark.parametrize("family", family_names())
def test_each_diagram_adds_to_the_one_before(family):
    bare, given, derived = (image.tobytes() for image in paint(problems(family, 1)[0].scene))
    assert len({bare, given, derived}) == 3


@pytest.mark.parametrize("face", FACES)
def test_a_missing_glyph_is_an_error_and_never_a_box(face):
    assert {glyph.font for glyph in typeset("平均数", face, 20)} == {"chinese-subset.otf"}
    with pytest.raises(LookupError, match="龘"):
        typeset("龘", face, 20)


@pytest.mark.parametrize(
    ("fact", "has_mark"),
    [
        ("BD = 1", True),
        ("BC = 2", False),
        ("∠BAD = 45°", True),
        ("∠BAC = 80°", False),
        ("AD ⊥ BC", True),
        ("BD = CD", True),
        ("AB = 2BD", False),
    ],
)
def test_a_mark_that_could_be_misread_is_not_drawn(fact, has_mark):
    figure = Figure({"A": 1j, "B": -1, "C": 1, "D": 0}, "AB AC BDC AD")
    assert MarkPlanner(None, figure).plan(fact, Layer.GIVEN) == has_mark


@pytest.mark.parametrize(
    "change", [{"answer": 1000}, {"given": ["AB ∥ AC"]}, {"derived": ["AB = 1000"]}]
)
def test_a_family_cannot_state_what_its_figure_contradicts(change):
    with pytest.raises(FalseProblem):
        verify(replace(problems("triangles", 1)[0].draft, **change))


def test_letters_pose_and_style_vary():
    drawn = problems("triangles", 12)
    assert len({tuple(problem.letters.values()) for problem in drawn}) > 4
    assert len({problem.scene.style for problem in drawn}) > 8
    assert {problem.scene.points["B"].real < SIZE / 2 for problem in drawn} == {True, False}
