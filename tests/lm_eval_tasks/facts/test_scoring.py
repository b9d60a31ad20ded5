import pytest

from lm_eval_tasks.facts import FactScore, number_recall, score_facts

ON_BC = ["collinear(BDC)"]

# The text, gold, given, the number matched and the number extra.
CASES = [
    ("BA = 5, angle CBA is 30°", ["AB = 5", "∠ABC = 30°"], [], 2, 0),
    ("AB = 6", ["AB = 5"], [], 0, 1),
    ("AB = 5, AB = 5, BA = 5", ["AB = 5"], [], 1, 0),
    # Listing every value costs precision, and contradictions prove nothing.
    ("AB = 4, AB = 5, AB = 6", ["AB = 5"], [], 1, 2),
    ("AB = 3, AB = 4", ["AB = 5"], [], 0, 2),
    ("AB = AC = 5", ["AB = AC", "AB = 5"], [], 2, 0),
    ("AB = 5, AC = 5", ["AB = AC", "AB = 5"], [], 2, 0),
    ("AB = 7, AC = 7", ["AB = AC", "AB = 5"], [], 0, 2),
    ("x = 1, y = 3", ["y = 2x + 1", "y = -x + 4"], [], 0, 2),
    # What is given earns nothing and costs nothing.
    ("AB ∥ CD", ["AB = 5"], ["AB ∥ CD"], 0, 0),
    ("AB = 5, CD = 2", ["AB = 5", "CD = 2"], ["BA = 5"], 1, 0),
    ("AB = 5, AC = 5", ["AB = AC"], ["AB = 5", "AC = 5"], 0, 0),
    ("∠ABC = 70°, ∠ACB = 70°", ["∠ABC = ∠ACB"], ["∠ABC = 70°"], 1, 0),
    ("D lies on BC. O is the center. AB = 5", ["AB = 5"], [], 1, 0),
    # One-letter angles
    ("∠B = 40°", ["∠ABC = 40°"], [], 1, 0),
    ("∠B = ∠C", ["∠ABC = ∠ACB"], [], 1, 0),
    ("∠A = 40°", ["∠ABC = 40°"], [], 0, 1),
    ("∠B = 40°", ["∠ABC = 40°", "∠CBD = 20°"], [], 0, 0),
    ("∠B = 50°", ["∠ABC = 40°", "∠CBD = 20°"], [], 0, 1),
    ("There is a right angle at C", ["AC ⊥ BC"], [], 1, 0),
    ("sin B = 3/5", ["sin(∠ABC) = 0.6"], [], 1, 0),
    # Numbered angles
    ("∠1 = ∠ABE", ["∠ABE = 40°"], [], 0, 0),
    ("∠1 = ∠ABE, ∠1 = 40°", ["∠ABE = 40°"], [], 1, 0),
    ("∠1 = ∠ABE = 50°", ["∠ABE = 40°"], [], 0, 1),
    ("∠1 = ∠CBE, ∠1 = 40°", ["∠ABE = 40°"], [], 0, 1),
    ("∠1 = 40°", ["∠ABE = 40°"], [], 0, 1),
    ("∠1 = ∠ABE, ∠2 = ∠CBE, ∠1 = ∠2", ["∠ABE = ∠CBE"], [], 1, 0),
    ("∠1 = ∠ABE, ∠1 = 90°", ["AB ⊥ BE"], [], 1, 0),
    ("∠1 = ∠ABE, ∠1 = ∠CBE, ∠1 = ∠DBE, ∠1 = 40°", ["∠ABE = 40°"], [], 1, 2),
    ("∠1 = ∠ABE, ∠ABE = 40°", ["∠1 = 40°"], [], 1, 0),
    ("∠1 = ∠ABE", ["∠1 = ∠ABE"], [], 1, 0),
    ("∠1 = ∠CBE", ["∠1 = 40°", "∠CBE = 50°"], [], 0, 1),
    # Other names on the same line
    ("∠ABD = 40°", ["∠ABC = 40°"], ON_BC, 1, 0),
    ("∠ABD = 40°", ["∠ABC = 40°"], [], 0, 1),
    ("∠ABD = 40°, D lies on BC", ["∠ABC = 40°"], [], 0, 1),
    ("∠ADB = 40°", ["∠ADC = 40°"], ON_BC, 0, 1),
    ("∠ADC = 90°", ["AD ⊥ BC"], ON_BC, 1, 0),
    ("BD ∥ EF", ["BC ∥ EF"], ON_BC, 1, 0),
    ("BD = 2, DC = 3, BC = 5", ["BD = 2", "CD = 3"], ON_BC, 2, 0),
    ("The radius is 5", ["AO = 5"], ["A ∈ ⊙O"], 1, 0),
    ("nothing", ["AO = BO"], ["A ∈ ⊙O", "B ∈ ⊙O"], 0, 0),
    # Shapes
    ("ABCD is a parallelogram", ["AB ∥ CD", "AD ∥ BC"], [], 2, 0),
    ("ABCD is a rectangle", ["AB ∥ CD", "AD ∥ BC"], [], 0, 1),
    ("△ABC is isosceles", ["AB = AC"], [], 0, 0),
]


@pytest.mark.parametrize(("text", "gold", "given", "matched", "extra"), CASES)
def test_what_earns_and_what_costs(text, gold, given, matched, extra):
    score = score_facts(text, gold, given)
    assert (len(score.matched), len(score.extra)) == (matched, extra)


def test_the_score_lists_its_evidence():
    assert score_facts("BA = 5, CD = 9", ["AB = 5", "CD = 2", "EF = 1", "GH = 3"]) == FactScore(
        0.5, 0.25, 1 / 3, ("AB = 5",), ("CD = 2", "EF = 1", "GH = 3"), ("CD = 9",)
    )


def test_no_gold_is_no_credit():
    assert score_facts("", []).f1 == 0


def test_gold_that_could_never_match_is_refused():
    with pytest.raises(ValueError, match="not a fact"):
        score_facts("AB = 5", ["a nice triangle"])
    with pytest.raises(TypeError, match="collection"):
        score_facts("AB = 5", "AB = 5")


@pytest.mark.parametrize(
    ("text", "gold", "question", "share"),
    [
        ("I see 5 and 30.", ["AB = 5", "∠ABC = 30°"], "", 1),
        ("15, 50, 0.5 and 5.2", ["AB = 5"], "", 0),
        ("1. a triangle\n2) a line\n(3) a point\nStep 4: done", ["A(1, 2)", "B(3, 4)"], "", 0),
        ("40, 1, 2, 3, 4, 5, 6, 7, 8", ["AB = 5", "CD = 40"], "", 0.5),
        ("The sides are 3, 4, 5, 6.5", ["AB = 5", "CD = 6.5"], "", 1),
        ("∠1 and x^2", ["A(1, 2)"], "", 0),
        ("5", ["AB = 5", "CD = 7"], "EF = 5. Find x.", 0),
        ("5", ["AB = 5"], "EF = 5. Find x.", None),
        ("90", ["AB ⊥ BC"], "", None),
        (r"\frac{11}{2}", ["AB = 5.5"], "", 1),
        ("y = (x - 1)² - 4", ["y = x² - 2x - 3"], "", 1),
        ("边长为5厘米", ["AB = 5", "CD = 7"], "", 0.5),
    ],
)
def test_number_recall(text, gold, question, share):
    assert number_recall(text, gold, question) == share
