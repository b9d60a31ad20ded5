"""Each answer is found again from the question's own text, by brute force on a fine grid."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from lm_eval_tasks.generated.graph_questions import write_graph_questions
from lm_eval_tasks.generated.graph_questions.question import Graph
from lm_eval_tasks.generated.graph_questions.topics import KINDS
from lm_eval_tasks.generated.graph_questions.writing import make_question
from mathflow_models.errors import UserError
from mathflow_models.plotting.calculator import Calculator
from mathflow_models.plotting.grammar import branches, parse
from mathflow_models.plotting.limits import Budget
from mathflow_models.plotting.meaning import Definitions, Reader
from mathflow_models.plotting.tokens import tokenise

# Every solution of the generated equations is a multiple of 1/240, or crosses between two.
XS = np.arange(-20 * 240, 20 * 240 + 1) / 240
VIEW = XS[abs(XS) <= 6.5]


def function(latex):
    side = branches(branches(parse(tokenise(latex)))[0])[-1]
    formula = Reader(Definitions(), Budget(10**9)).read(side, {})
    return lambda x: Calculator(Budget(10**9)).values(formula, {"x": np.asarray(x, dtype=float)})


def same(a, b):
    return np.allclose(a, b, equal_nan=True)


def is_right(kind, question, option):
    maths = re.findall(r"\$(.+?)\$", question.english)
    stated = [m for m in maths if "=" in m]
    f = function(question.stem.formula) if question.stem else None
    g = function(option.formula) if isinstance(option, Graph) else None
    given = [int(n) for n in re.findall(r"-?\d+", option)] if g is None else None
    match kind:
        case "count_intersections":
            gap = function(stated[0])(XS) - function(stated[1])(XS)
            return given == [np.sum(gap == 0) + np.sum(gap[:-1] * gap[1:] < 0)]
        case "count_floor_solutions":
            return given == [np.sum(abs(np.floor(XS) - function(stated[0])(XS)) < 1e-9)]
        case "read_maximum":
            before, at, after = f(given[0] + np.array([-0.01, 0, 0.01]))
            return before < at > after and abs(at) < 5
        case "pick_hyperbola" | "pick_staircase":
            return same(function(stated[0])(VIEW), g(VIEW))
        case "pick_inverse":
            domain = VIEW[~np.isnan(f(VIEW))]
            return same(g(f(domain)), domain)
        case "find_decreasing" | "read_monotonicity":
            steps = np.diff((f or function(stated[0]))(np.linspace(*given, 200)))
            return (steps < 0).all() if "decreasing" in question.english else (steps > 0).all()
        case "pick_absolute_value":
            wanted = {
                "y=|f(x)|": abs(f(VIEW)),
                "y=f(|x|)": f(abs(VIEW)),
                "y=-|f(x)|": -abs(f(VIEW)),
                "y=|f(-x)|": abs(f(-VIEW)),
            }
            return same(wanted[stated[1]], g(VIEW))
        case "read_asymptotes":
            return given == [VIEW[np.isnan(f(VIEW))].item() - round(float(f(1e9)))]
        case "least_distance_sum":
            return given == [round(function(stated[0])(XS).min(), 9)]
        case "meet_inverse":
            h = function(stated[0])
            return same(h(h(given)), given)


@pytest.mark.parametrize("index", range(len(KINDS)), ids=[kind.__name__ for kind in KINDS])
def test_exactly_one_option_is_right(index):
    for seed in range(40):
        question, options = make_question(seed, index)
        assert len(set(options)) == 4
        right = [o for o in options if is_right(KINDS[index].__name__, question, o)]
        assert right == [question.right], question
        formulas = (set(re.findall(r"\$.+?\$", t)) for t in (question.english, question.persian))
        assert {m for m in next(formulas) if "=" in m} == {m for m in next(formulas) if "=" in m}


def test_every_topic_comes_early_and_answers_are_balanced():
    made = [make_question(3, index) for index in range(24)]
    assert len({question.topic for question, _ in made[:7]}) == 7
    assert set(Counter(options.index(q.right) for q, options in made).values()) == {6}


def test_both_languages_hold_the_same_problems_in_every_layout(tmp_path):
    english, persian = (
        json.loads(write_graph_questions(tmp_path / name, 4, 7, name).read_text(encoding="utf-8"))
        for name in ("en", "fa")
    )
    layouts = {(bool(r["original_image"]), bool(r["options"][0]["image"])) for r in english}
    assert len(layouts) == 4
    for index, (one, other) in enumerate(zip(english, persian, strict=True)):
        assert re.search("[آ-ی]", other["question_text"])
        assert {**one, "question_text": ""} == {**other, "question_text": ""}
        question, options = make_question(7, index)
        assert options[int(one["answer"]) - 1] == question.right
        images = [i for i in (one["original_image"], *(o["image"] for o in one["options"])) if i]
        assert len({image["path"] for image in images}) == len(images)
        for image in images:
            with Image.open(tmp_path / "fa" / image["path"]) as picture:
                assert picture.format == "PNG"


@pytest.mark.parametrize(("count", "language"), [(0, "en"), (1, "de")])
def test_bad_settings_are_refused(tmp_path, count, language):
    with pytest.raises(UserError):
        write_graph_questions(tmp_path, count, 0, language)
