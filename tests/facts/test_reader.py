import pytest
from hypothesis import given
from hypothesis import strategies as st

from lm_eval_tasks.facts import read_facts

# The text, and the canonical facts separated by semicolons.
CASES = [
    # Lengths
    ("BA = 5.50 cm", "AB = 5.5"),
    ("AB=11/2", "AB = 5.5"),
    ("5 = AB", "AB = 5"),
    ("The length of side AB is 12 units.", "AB = 12"),
    ("Segment QR measures 7 inches", "QR = 7"),
    ("AB has a length of 9", "AB = 9"),
    ("Side BC is labeled as 4.", "BC = 4"),
    ("Side BC is labeled x", "BC = x"),
    ("The hypotenuse AC is 13 m long.", "AC = 13"),
    ("AB (the hypotenuse) = 10", "AB = 10"),
    ("The distance from P to Q is 6", "PQ = 6"),
    ("AB and CD are 5 and 6, respectively", "AB = 5; CD = 6"),
    ("Sides AB and AC are both 7 cm", "AB = 7; AC = 7; AB = AC"),
    ("AB = AC = 5", "AB = 5; AC = 5; AB = AC"),
    ("AB = 5 CD = 6", "AB = 5; CD = 6"),
    ("AB = CD and EF is 5", "AB = CD; EF = 5"),
    ("|AB| = 3", "AB = 3"),
    ("AB = 5m, BC = 3 m", "AB = 5; BC = 3"),
    ("AD = 3*sqrt(3)", "AD = 3√3"),
    (r"$AD = \sqrt{27}$", "AD = 3√3"),
    (r"\(AB = \dfrac{6}{\sqrt{2}}\,\text{cm}\)", "AB = 3√2"),
    ("PQ = 6 - x, QR = 2(x+1)", "PQ = -x + 6; QR = 2x + 2"),
    ("AB = 5 (given)", "AB = 5"),
    ("the base is known (AB = 5) and so on", "AB = 5"),
    ("A'B' = 4, A_1B_1 = 2", "A′B′ = 4; A₁B₁ = 2"),
    ("ＡＢ＝５，𝐶𝐷 = ½", "AB = 5; CD = 0.5"),
    ("AB is twice CD", "AB = 2CD"),
    (r"DE = \frac{1}{2} BC = 4", "BC = 2DE; DE = 4"),
    ("AD:DB = 2:3", "3AD = 2BD"),
    (r"\frac{AD}{DB} = \frac{AE}{EC}", "AD·CE = AE·BD"),
    (r"\overline{AB} \cong \overline{DC}", "AB = CD"),
    ("Segments AB and CD are congruent.", "AB = CD"),
    ("AB and AC have the same length", "AB = AC"),
    ("AB^2 + BC^2 = AC^2", "AB² + BC² = AC²"),
    ("AC, the hypotenuse, is 13", "AC = 13"),
    ("AB is of length 5", "AB = 5"),
    ("Side AB (5 cm) and ∠A (40°)", "AB = 5; ∠A = 40°"),
    ("AB - 5 cm", "AB = 5"),
    ("AB = 1,200", "AB = 1200"),
    ("AD and BD are marked with single ticks, indicating they are equal", "AD = BD"),
    # Angles
    ("The measure of angle CBA is 40 degrees.", "∠ABC = 40°"),
    (r"m\angle CBA = 40^{\circ}", "∠ABC = 40°"),
    (r"$\widehat{ABC}=40^\circ$", "∠ABC = 40°"),
    (r"\angle A B C=40^{\circ}", "∠ABC = 40°"),
    ("<ABC = 40", "∠ABC = 40°"),
    ("The angle at vertex B measures 40°", "∠B = 40°"),
    ("There is a 40° angle at B", "∠B = 40°"),
    ("Angle B: 40º", "∠B = 40°"),
    ("∠1 = 35°, angle 2 is 50°", "∠1 = 35°; ∠2 = 50°"),
    ("∠A = π/3", "∠A = 60°"),
    ("∠AXB = (7x + 10)°", "∠AXB = (7x + 10)°"),
    ("∠BXA=10+7*x°", "∠AXB = (7x + 10)°"),
    ("Angles ABC and ACB are equal", "∠ABC = ∠ACB"),
    ("∠A and ∠B are supplementary", "∠A + ∠B = 180°"),
    ("∠C = 180° - 50° - 60° = 70°", "∠C = 70°"),
    ("The angle between AB and AC is 30°", "∠BAC = 30°"),
    ("∠CBA = 90°", "AB ⊥ BC"),
    ("Angle ACB is a right angle.", "AC ⊥ BC"),
    ("Triangle ABC has a right angle at C", "∠C = 90°"),
    ("BD bisects angle ABC", "∠ABD = ∠CBD"),
    ("BD is the angle bisector of ∠ABC", "∠ABD = ∠CBD"),
    (r"\tan A = \frac34", "tan(∠A) = 0.75"),
    # Relations and shapes
    ("Line DC is parallel to line BA", "AB ∥ CD"),
    ("AB // CD || EF", "AB ∥ CD; AB ∥ EF; CD ∥ EF"),
    ("Lines l and m are parallel.", "l ∥ m"),
    (r"$l_1 \parallel l_2$", "l₁ ∥ l₂"),
    ("DA is perpendicular to CB", "AD ⊥ BC"),
    ("AC and BD intersect at right angles", "AC ⊥ BD"),
    ("Triangle EDA is similar to triangle CBA", "△ABC ∽ △ADE"),
    (r"\triangle ABC \cong \triangle FED", "△ABC ≌ △FED"),
    ("Triangles ABC and DEF are congruent", "△ABC ≌ △DEF"),
    ("Quadrilateral DCBA is a parallelogram", "parallelogram(ABCD)"),
    ("M is the midpoint of side BA", "AM = BM; collinear(AMB)"),
    ("Point D lies on segment BC", "collinear(BDC)"),
    ("PA is tangent to circle O", "tangent(AP)"),
    ("The radius of the circle is 5 cm", "radius = 5"),
    ("The measure of arc BA is 105°", "arc(AB) = 105°"),
    (r"\overset{\frown}{AB} = 105^\circ", "arc(AB) = 105°"),
    (r"S_{\triangle CBA} = 12\text{ cm}^2", "area(ABC) = 12"),
    ("The area of triangle ABC is 12 square units", "area(ABC) = 12"),
    # Graphs and charts
    ("Point A is at (2, -3) and B = (0.5, 4).", "A(2, -3); B(0.5, 4)"),
    (r"$P\left(-\frac{1}{2}, 3\right)$", "P(-0.5, 3)"),
    ("The coordinates of point C are (0, 4)", "C(0, 4)"),
    ("- A: (1, 2)", "A(1, 2)"),
    ("f(x) = (x - 1)^2 - 4", "y = x² - 2x - 3"),
    ("The line is 2x - y + 1 = 0", "y = 2x + 1"),
    (r"y=\frac{k}{x}", "x·y = k"),
    ("Bar A has a value of 12; the mean is 8", "A = 12; mean = 8"),
    ("Player L scored 8 points", "L = 8"),
    ("There are 43 students in group T", "T = 43"),
    ("Point D is located at the coordinates (0, -6)", "D(0, -6)"),
    ("The area of the shaded triangle LPN is 104", "area(LNP) = 104"),
    ("ABCD and EFGH are both squares", "square(ABCD); square(EFGH)"),
    # Names that spell words
    ("area(DEG) = 4, ∠ARC = 30°, ∠LEG = ∠RAY", "area(DEG) = 4; ∠ARC = 30°; ∠GEL = ∠RAY"),
    ("The area of THE is 6. AT = OF = 2", "area(EHT) = 6; AT = 2; FO = 2; AT = FO"),
    # Markup
    ("1. **AB** = 5\n2. **Angle ABC**: 30°\n- *CD* = 2", "AB = 5; ∠ABC = 30°; CD = 2"),
    ("- **Length of AB:** 5 cm", "AB = 5"),
    ("- Side AB: AB = 5", "AB = 5"),
    ("| Side | Length |\n|---|---|\n| AB | 5 |\n| BC | 7 |", "AB = 5; BC = 7"),
    ("| Group | A | B | C |\n|--|--|--|--|\n| Count | 3 | 4 | 5 |", "A = 3; B = 4; C = 5"),
    ('{"AB": 5, "angle ABC": "30 degrees"}', "AB = 5; ∠ABC = 30°"),
    (r"\begin{aligned} AB &= 5 \\ BC &= 6 \end{aligned}", "AB = 5; BC = 6"),
    ("&ang;ABC = 30&deg;", "∠ABC = 30°"),
    # Chinese
    ("线段AB的长度为5厘米，角ABC等于30度。", "AB = 5; ∠ABC = 30°"),
    ("∠ABC的度数是40°，BC长为6cm", "∠ABC = 40°; BC = 6"),
    ("AB平行于CD，AD垂直于BC", "AB ∥ CD; AD ⊥ BC"),
    ("直线AB与直线CD互相平行", "AB ∥ CD"),
    ("AB与AC相等，∠ACB是直角", "AB = AC; AC ⊥ BC"),
    ("AB、CD的长分别为5、6", "AB = 5; CD = 6"),
    ("点D、E分别是AB、AC的中点", "AD = BD; AE = CE; collinear(ADB); collinear(AEC)"),
    ("AD是BC边上的高，BE是∠ABC的角平分线", "AD ⊥ BC; ∠ABE = ∠CBE"),
    ("四边形ABCD是菱形", "rhombus(ABCD)"),
    ("△ABC是等边三角形", "equilateral(ABC)"),
    ("三角形ABC与三角形DEF相似", "△ABC ∽ △DEF"),
    ("PA是⊙O的切线，⊙O的半径为3", "tangent(AP); radius = 3"),
    ("点A的坐标是（-1，2）", "A(-1, 2)"),
    ("（1）AB=2根号3；（2）△ABC的面积等于6", "AB = 2√3; area(ABC) = 6"),
    # No claim
    ("AB is not parallel to CD", ""),
    (r"AB \neq CD, AB > 5, AB ≈ 3, AB <= 4, AB != 2, AB >= 1", ""),
    ("We cannot conclude that AB = CD.", ""),
    ("Prove that AB ∥ CD", ""),
    ("AB不平行于CD，无法确定AB=CD", ""),
    ("AB is perpendicular to the x-axis, CD ∥ y轴", ""),
    ("Find the length of AB.", ""),
    ("AB is a chord. This is a triangle with 3 sides.", ""),
    ("2 + 3 = 5, AB = 1/0, CD = 9^9^9^9", ""),
]


@pytest.mark.parametrize(("text", "facts"), CASES)
def test_phrasings(text, facts):
    expected = set(filter(None, facts.split("; ")))
    assert read_facts(text) == expected
    for fact in expected:
        assert read_facts(fact) == {fact}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("∠ABC = 30°", "∠BAC = 30°"),
        ("△ABC ∽ △DEF", "△ABC ∽ △EDF"),
        ("area(ABCD) = 4", "area(ACBD) = 4"),
        ("A(1, 2)", "A(2, 1)"),
        ("AB = 1/3", "AB = 0.333"),
        ("AB = 2CD", "CD = 2AB"),
    ],
)
def test_different_facts_stay_different(one, other):
    assert read_facts(one)
    assert read_facts(one).isdisjoint(read_facts(other))


PIECES = [
    *"ABCxy=+-/^()|°√∠△∥⊥∽,:; 0129.\n{}$%²π",
    *("AB", "CD", "ABC", " is ", " and ", r"\frac", "sin", "的中点", "是", " midpoint of ", "arc "),
    *(" bisects ", " lies on ", "collinear(", "area(", " are ", "tangent", "∈ ⊙", "square "),
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text())
def test_any_text_gives_facts_that_can_be_read_again(text):
    assert all(read_facts(fact) for fact in read_facts(text))


@pytest.mark.parametrize(
    "unit", ["(", "AB = ", "9", "(x+y+z)^8·", r"\frac{", "A, ", "A(", " ", "AB and ", "√", "1:"]
)
def test_degenerate_replies_do_not_hide_the_facts_before_them(unit):
    assert "PQ = 7" in read_facts("PQ = 7.\nCD = " + unit * 100_000)
