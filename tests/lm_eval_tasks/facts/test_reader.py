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
    ("AB = 2y**2-1", "AB = 2y² - 1"),
    ("Side AB has length**5**", "AB = 5"),
    ("AC, the hypotenuse, is 13", "AC = 13"),
    ("AB is of length 5", "AB = 5"),
    ("Side AB (5 cm) and ∠A (40°)", "AB = 5; ∠A = 40°"),
    ("AB - 5 cm", "AB = 5"),
    ("AB = 1,200", "AB = 1200"),
    ("AD and BD are marked with single ticks, indicating they are equal", "AD = BD"),
    (r"AB = 2 1/2 miles, CD = 1\frac{1}{4} mi", "AB = 2.5; CD = 1.25"),
    ("AB = 2 m + 3, CD = 3 m + 4 m, ∠ABC = 2m", "AB = 2·m + 3; CD = 7; ∠ABC = 2·m°"),
    # Words between a name and its value
    ("AJ is a diameter with length 15 cm", "AJ = 15; AJ = diameter"),
    ("AJ is the diameter of circle O and measures 15", "AJ = 15; AJ = diameter"),
    ("The diameter AJ of the circle is 15", "AJ = 15; AJ = diameter"),
    ("OA is a radius of length 5. AB is a chord measuring 8 cm", "AO = 5; AB = 8"),
    ("Chord AB of circle O has length 8", "AB = 8"),
    ("The circle has a diameter of length 10", "diameter = 10"),
    ("It is a circle of a radius of 4", "radius = 4"),
    ("PA is tangent to the circle and has length 12", "AP = 12; tangent(AP)"),
    ("AD is an altitude to BC with length 6", "AD = 6; AD ⊥ BC"),
    ("AD is perpendicular to BC and has length 6", "AD = 6; AD ⊥ BC"),
    ("AD is perpendicular to BC, which has length 6", "BC = 6; AD ⊥ BC"),
    ("M is the midpoint of AB, which is 10", "AB = 10; AM = BM; collinear(AMB)"),
    ("The height AD is 6, and the altitude BE to AC is 5", "AD = 6; BE = 5"),
    ("AC is the hypotenuse, labeled x", "AC = x"),
    ("∠AOB is a central angle of 80°", "∠AOB = 80°"),
    ("arc AB is a minor arc of length 5", "arclength(AB) = 5"),
    ("AB is a chord and CD measures 5", "CD = 5"),
    ("AJ是⊙O的直径，长度为15厘米", "AJ = 15; AJ = diameter"),
    ("弦AB长8，CD是长为6的弦，EF上标有x", "AB = 8; CD = 6; EF = x"),
    ("AD是BC边上的高，长为6；∠ABC是圆周角，度数为40°", "AD = 6; AD ⊥ BC; ∠ABC = 40°"),
    # A segment named by its ends
    ("the distance from the centre D to B is x", "BD = x"),
    ("The line connecting the center O to point B is labeled x", "BO = x"),
    ("The side between A and B has length 3x + 5", "AB = 3x + 5"),
    ("The arc from A to B measures 100°", "arc(AB) = 100°"),
    ("The length of the arc from A to B is 5", "arclength(AB) = 5"),
    ("圆心D到B的距离为x，连接A和B的线段长为5", "BD = x; AB = 5"),
    # The value first
    ("The number 12 is written on AB, and x is the length of CD", "AB = 12; CD = x"),
    ("a 5 cm segment AB and a 40° angle ABC", "AB = 5; ∠ABC = 40°"),
    ("The angle marked 40° is ∠ABC.", "∠ABC = 40°"),
    ("(40)°=∠A;(12)=AB", "∠A = 40°; AB = 12"),
    # Numbered angles
    ("∠1 is ∠ABE, ∠CBE is labeled 2, ∠ABD is marked 3°", "∠1 = ∠ABE; ∠2 = ∠CBE; ∠ABD = 3°"),
    ("Angle 1 (angle ABE) measures 40°", "∠1 = ∠ABE; ∠ABE = 40°"),
    ("∠1 (∠ABE) + ∠CBE (∠2) = 90°", "∠1 = ∠ABE; ∠2 = ∠CBE; ∠ABE + ∠CBE = 90°"),
    ("∠1即∠ABE，∠ABD记为∠3，∠2是∠ABC的一半", "∠1 = ∠ABE; ∠3 = ∠ABD; 2∠2 = ∠ABC"),
    ("∠1:∠ABC = 2:3, angle 1 and angle 2 are equal", "3∠1 = 2∠ABC; ∠1 = ∠2"),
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
    ("The distance from O to AB is 3. The altitude to BC is 5. The side opposite A is 4.", ""),
    ("AB is a chord of an arc measuring 80°. AB is a side of 2 triangles.", ""),
    ("AB is not a chord of length 8. ∠2 is ∠ABC's complement.", ""),
    ("2 + 3 = 5, AB = 1/0, CD = 9^9^9^9", ""),
]


@pytest.mark.parametrize(("text", "facts"), CASES)
def test_phrasings(text, facts):
    expected = set(filter(None, facts.split("; ")))
    assert read_facts(text) == expected
    for fact in expected:
        assert read_facts(fact) == {fact}


@pytest.mark.parametrize("separator", [";", "\n"])
@pytest.mark.parametrize("order", [1, -1])
def test_compact_spellings_read_like_spaced_ones(separator, order):
    spaced = [
        *("AB = 12", "∠ABC = 30°", "∠ABD = (3x + 5)°", "∠ABE = 3x + 5", "arc AB = 103°"),
        *("AB ⊥ CD", "AB ∥ EF", "AC = 3√2", "AD = 4z - 1", "AE = h", "AF = 2m + 3", "AG = c"),
        *("IS = 5.5", "∠SIN = 2m°", "AH = a"),
    ]
    compact = ["=".join(fact.split("=")[::order]).replace(" ", "") for fact in spaced]
    expected = {fact for text in spaced for fact in read_facts(text)}
    assert len(expected) == len(spaced)
    assert read_facts(separator.join(compact)) == expected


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
