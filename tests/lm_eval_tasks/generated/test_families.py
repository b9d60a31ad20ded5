"""Properties of every family, checked by an evaluator that shares no code with the generator."""

import cmath
import math
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import combinations, islice, pairwise
from random import Random
from statistics import mean, pvariance

import numpy as np
import pytest

from lm_eval_tasks.facts import number_recall, read_facts, score_facts
from lm_eval_tasks.generated import family_names
from lm_eval_tasks.generated.catalog import all_families
from lm_eval_tasks.generated.checks import verify
from lm_eval_tasks.generated.draft import Unsuitable
from lm_eval_tasks.generated.options import options
from lm_eval_tasks.generated.problems import stream
from lm_eval_tasks.generated.records import record

every_family = pytest.mark.parametrize("family", family_names())


@cache
def sample(family, languages=("zh", "en")):
    problems = islice(stream(11, "test", [family], languages), 20)
    return [(problem, record(problem, i, 11, "test")) for i, problem in enumerate(problems)]


def coordinates(problem):
    return {problem.letters.get(k, k): complex(z) for k, z in problem.draft.figure.points.items()}


def evaluate(text, at, unknowns=(), chart=False):
    """Translate the generator's own notation to Python."""

    def size(kind, name):
        points = [at[letter] for letter in name]
        sides = list(pairwise([*points, points[0]]))
        if kind == "∠":
            a, b, c = (abs(p - q) for p, q in sides)
            return math.degrees(math.acos(max(-1, min(1, (a * a + b * b - c * c) / (2 * a * b)))))
        if kind == "area":
            return abs(sum(p.real * q.imag - p.imag * q.real for p, q in sides)) / 2
        if len(points) == 1:
            return points[0].imag if chart else points[0].real
        return sum(abs(p - q) for p, q in sides) / (2 if len(points) == 2 else 1)

    values = [z.imag for z in at.values()] or [0]
    known = {"total": sum(values), "mean": mean(values), "π": math.pi, **dict(unknowns)}
    text = re.sub(
        r"(area|perimeter)\(([A-Z]+)\)|(∠?)([A-Z]+)",
        lambda m: f"({size(m[1] or m[3], m[2] or m[4]):.15f})",
        text,
    )
    text = re.sub(
        r"sin|tan|[a-zπωφ]+",
        lambda m: f"({known[m[0]]:.15f})" if m[0] in known else m[0],
        re.sub(r"√(\d+)", r"(\1**0.5)", text.replace("°", "")),
    )
    text = re.sub(r"(?<=[\d)])\(", "*(", text).replace("²", "**2").replace("·", "*")
    ratios = {f.__name__: (lambda d, f=f: f(math.radians(d))) for f in (math.sin, math.tan)}
    return eval(text, ratios)


def errors(fact, at, unknowns, chart=False):
    """Numbers that are zero exactly when a canonical fact is true."""
    p = [at[letter] for letter in re.findall("[A-Z]", fact)]
    if " = " in fact:
        left, right = (evaluate(side, at, unknowns, chart) for side in fact.split(" = "))
        return [left - right]
    if match := re.fullmatch(r"[A-Z]\((.*), (.*)\)", fact):
        return [p[0].real - evaluate(match[1], {}), p[0].imag - evaluate(match[2], {})]
    if "∥" in fact or "⊥" in fact:
        turn = cmath.phase((p[1] - p[0]) / (p[3] - p[2]))
        return [math.sin(turn) if "∥" in fact else math.cos(turn)]
    if "∽" in fact:
        ratios = [abs(p[i] - p[j]) / abs(p[i + 3] - p[j + 3]) for i, j in combinations(range(3), 2)]
        return [a - b for a, b in pairwise(ratios)]
    assert fact.startswith("collinear"), fact
    return [((z - p[0]) / (p[-1] - p[0])).imag for z in p[1:-1]]


def solve(question, at, unknowns):
    """The answer to an English question, from the coordinates."""
    names = re.findall(r"(?<![A-Za-z])[A-Z]+(?![a-z])", question)
    heights = {name: z.imag for name, z in at.items()}
    x = re.search(r"at x = (\d+)", question)
    order = sorted(set(at) - {"O"}, key=list(at).index)

    def spun():
        a, b, c, d = order
        return (evaluate(f"∠{a}O{b} + ∠{c}O{d}", at) / 360) ** 2

    def dart():
        a, _, _, _, e, f = order
        return evaluate(f"area({a}{e}{f})/area({names[0]})", at)

    def wave():
        crest, trough = (at[name] for name in order)
        return crest.imag * math.cos(math.pi * (int(x[1]) - crest.real) / (trough - crest).real)

    oracles = {
        "the measure of": lambda: evaluate(f"∠{names[-1]}", at),
        "the length of": lambda: evaluate(names[-1], at),
        "the area of": lambda: evaluate(f"area({names[-1]})", at),
        "the perimeter of": lambda: evaluate(f"perimeter({names[-1]})", at),
        "tan∠": lambda: evaluate(f"tan(∠{names[-1]})", at),
        "to the origin": lambda: abs(at[names[-1]]),
        "y-coordinate": lambda: heights[names[-1]],
        "value of k": lambda: at[order[0]].real * at[order[0]].imag,
        "value of x": lambda: unknowns["x"],
        "a² + b²": lambda: sum(evaluate(f"area({square})", at) for square in names),
        "the product": lambda: at[names[0]].real * at[names[1]].real,
        "variance": lambda: pvariance(heights.values()),
        "pie chart": lambda: 360 * sum(heights[name] for name in names) / sum(heights.values()),
        "all integers": lambda: sum(range(*(int(at[n].real) for n in order))[1:]),
        "spun twice": spun,
        "at random": dart,
        "on the curve": wave,
    }
    (oracle,) = (oracle for phrase, oracle in oracles.items() if phrase in question)
    return oracle()


def test_there_is_a_family_for_each_of_the_fifteen_subfields():
    subfields = {(family.subject, family.subfield) for family in all_families().values()}
    assert Counter(subject for subject, _ in subfields) == {
        "plane": 6,
        "functions": 5,
        "algebra": 4,
    }


@every_family
def test_the_answer_agrees_with_the_coordinates_and_one_option_is_right(family):
    for problem, row in sample(family, ("en",)):
        figure = problem.draft.figure
        truth = solve(row["only_question"], coordinates(problem), figure.unknowns)
        if row["question_type"] == "free_form":
            assert row["choices"] == ["None"]
            assert evaluate(row["answer"], {}) == pytest.approx(truth)
        else:
            values = [evaluate(choice, {}) for choice in row["choices"]]
            right = [value == pytest.approx(truth) for value in values]
            assert right == [letter == row["answer"] for letter in "ABCD"]
            assert len(set(values)) == 4
        assert 2 <= len(row["solution"]) <= 5


@every_family
def test_gold_facts_hold_in_the_coordinates(family):
    for problem, row in sample(family):
        figure, at = problem.draft.figure, coordinates(problem)
        for fact in row["facts"]["ei"] + row["facts"]["rp"]:
            if "y" not in fact:
                assert np.allclose(errors(fact, at, figure.unknowns, figure.is_chart), 0, atol=1e-6)
            else:
                places = [dict(figure.unknowns, x=z.real, y=z.imag) for z in at.values()]
                assert any(abs(errors(fact, at, place)[0]) < 1e-6 for place in places)


def freedom(problem, row, facts):
    """How fast the answer can change while the facts and the figure's make-up stay true."""
    figure, start = problem.draft.figure, coordinates(problem)
    lines = [fact for fact in row["facts"]["neutral"] if fact.startswith("collinear")]
    rim = [problem.letters[name] for name in figure.circle[1:]]
    radii = [f"O{a} = O{b}" for a, b in pairwise(rim)]

    def state(vector):
        at = {name: complex(*vector[2 * i : 2 * i + 2]) for i, name in enumerate(start)}
        unknowns = dict(zip(figure.unknowns, vector[2 * len(at) :], strict=True))
        rows = [e for f in facts + lines + radii for e in errors(f, at, unknowns, figure.is_chart)]
        return np.array([*rows, solve(row["only_question"], at, unknowns)])

    x = np.array(
        [*(v for z in start.values() for v in (z.real, z.imag)), *figure.unknowns.values()]
    )
    jacobian = np.array([(state(x + h) - state(x - h)) / 2e-5 for h in np.eye(len(x)) * 1e-5]).T
    rules, answer = jacobian[:-1], jacobian[-1]
    explained = np.linalg.lstsq(rules.T, answer, rcond=1e-7)[0] @ rules
    return np.linalg.norm(answer - explained) / np.linalg.norm(answer)


@pytest.mark.parametrize(
    "family",
    [name for name, f in all_families().items() if f.subject != "functions" and name != "numbers"],
)
def test_the_given_facts_fix_the_answer_and_the_derived_ones_do_not(family):
    cases = [case for case in sample(family, ("en",))[:10] if not case[0].draft.figure.curves]
    assert cases
    for problem, row in cases:
        assert freedom(problem, row, row["facts"]["ei"]) < 1e-4, row["question"]
        assert freedom(problem, row, row["facts"]["rp"]) > 1e-2, row["question"]


@every_family
def test_the_texts_state_exactly_their_facts(family):
    for _, row in sample(family):
        ei, rp, neutral = row["facts"].values()
        assert score_facts(row["EC1"], ei, rp + neutral).f1 == 1, row["EC1"]
        assert score_facts(row["IP"], rp, ei + neutral).f1 == 1, row["IP"]
        assert score_facts(row["EC1"], ei).f1 == score_facts(row["IP"], rp).f1 == 1
        assert number_recall(row["EC1"], ei) == 1


@every_family
def test_another_problems_facts_score_near_zero(family):
    rows = [row for _, row in sample(family)]
    for field, stage in (("EC1", "ei"), ("IP", "rp")):
        scores = [score_facts(a[field], b["facts"][stage]).f1 for a, b in pairwise(rows)]
        # Problems of one family share a construction, and often their letters.
        assert mean(scores) < 0.25


@every_family
def test_no_text_gives_away_what_its_diagram_should_show(family):
    for _, row in sample(family):
        ei, rp, neutral = row["facts"].values()
        assert not score_facts(f"{row['DI']} {row['IP']} {row['only_question']}", ei).matched
        assert not score_facts(f"{row['DI']} {row['EC1']} {row['only_question']}", rp, ei).matched
        assert not set(ei + rp) & (set(neutral) | read_facts(row["only_question"]))


@every_family
def test_each_language_is_pure(family):
    for _, row in sample(family):
        text = " ".join([row["question"], row["IP"], *row["solution"]])
        other = "[一-鿿，。]" if row["language"] == "en" else "[a-z]{4}"
        assert not re.search(other, text)


@every_family
def test_diagrams_are_to_scale(family):
    for problem, _ in sample(family):
        figure, drawn = problem.draft.figure, problem.scene.points
        if figure.is_chart:
            pairs = [
                (figure.points[a] - figure.points[b], drawn[a].imag - drawn[b].imag)
                for a, b in combinations(drawn, 2)
            ]
        elif figure.kind == "wave":
            pairs = [
                (figure.points[a].real - figure.points[b].real, drawn[a].real - drawn[b].real)
                for a, b in combinations(drawn, 2)
            ]
        else:
            pairs = [
                (figure.points[a] - figure.points[b], drawn[a] - drawn[b])
                for a, b in combinations(drawn, 2)
            ]
        scales = [abs(pixels / exact) for exact, pixels in pairs if exact]
        assert scales == pytest.approx([scales[0]] * len(scales))


@every_family
def test_every_given_number_is_drawn_and_the_bare_figure_has_none(family):
    for problem, row in sample(family):
        labels = problem.scene.labels
        assert not re.search(r"\d", "".join(label.text for label in labels if label.layer == 0))
        given = "\n".join(f"see {label.text}" for label in labels if label.layer == 1)
        assert number_recall(given, row["facts"]["ei"]) == 1


def test_the_place_and_rank_of_the_right_option_tell_little():
    rows = [row for family in family_names() for _, row in sample(family) + sample(family, ("en",))]
    rows = [row for row in rows if row["question_type"] == "multi_choice"]
    ranks = Counter()
    for row in rows:
        values = [evaluate(choice, {}) for choice in row["choices"]]
        ranks[sorted(values).index(values["ABCD".index(row["answer"])])] += 1
    for counts in (ranks, Counter(row["answer"] for row in rows)):
        assert max(counts.values()) / len(rows) < 0.35


@every_family
def test_many_drafts_are_true_and_have_four_options(family):
    """Without drawing, so that rare numbers are reached too."""
    rng, count = Random(0), 0
    for variant in all_families()[family].variants * 150:
        with suppress(Unsuitable):
            draft = variant(rng)
            verify(draft)
            assert len({round(float(option), 6) for option in options(draft, rng)}) == 4
            count += 1
    assert count >= 10
