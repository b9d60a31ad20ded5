"""Rewrite English and Chinese statements as symbols: "AB is parallel to CD" as `AB ∥ CD`.

The rules run in order: first the names of things, then lists, then verbs. They are written
in the notation of `patterns`.
"""

import re
from functools import cache

from lm_eval_tasks.facts import names
from lm_eval_tasks.facts.patterns import SHAPES, compiled, items, listed
from lm_eval_tasks.facts.references import REFERENCES, Replacement, Rule


def _each(template: str) -> Replacement:
    """State the template of every item in the list that is the first group."""
    return lambda match: "".join(
        f"; {template.format(item, *match.groups()[1:])}" for item in items(match[1])
    )


def _respectively(template: str) -> Replacement:
    """State the template of each item in the first group with its match in the second."""

    def pair(match: re.Match[str]) -> str:
        left, right = items(match[1]), items(match[2])
        if len(left) != len(right):
            return match[0]
        return "".join(f"; {template.format(*both)}" for both in zip(left, right, strict=True))

    return pair


def _joined(sign: str) -> Replacement:
    """Join the items of the first group with a sign: "AB and CD" as `AB ∥ CD`."""
    return lambda match: "; " + f" {sign} ".join(items(match[1])) + " "


def _plural(sign: str) -> Replacement:
    """Put a sign before each item of the first group: "angles A and B" as `∠A and ∠B`."""
    return lambda match: " and ".join(sign + item for item in items(match[1]))


def _halves(point: str, whole: str) -> str:
    """The facts that a point is the midpoint of a segment."""
    start, end = names.points(whole)
    return f"; {start}{point} = {point}{end}; collinear({start}{point}{end});"


def _midpoints(match: re.Match[str]) -> str:
    middles, wholes = items(match[1]), items(match[2])
    if len(middles) == 1:
        middles *= len(wholes)
    return "".join(map(_halves, middles[-len(wholes) :], wholes))


def _median(match: re.Match[str]) -> str:
    return _halves(names.points(match[1])[1], match[2])


def _bisector(ray: str, angle: str) -> str:
    """The fact that a ray halves an angle, or none if their letters do not fit."""
    letters = names.points(angle)
    inner = [point for point in names.points(ray) if point not in letters]
    if len(letters) != 3 or len(inner) != 1 or letters[1] not in ray:
        return ";"
    one, vertex, other = letters
    return f"; ∠{one}{vertex}{inner[0]} = ∠{inner[0]}{vertex}{other};"


def _on_segment(match: re.Match[str]) -> str:
    start, end = names.points(match[2])
    return "".join(f"; collinear({start}{point}{end});" for point in items(match[1]))


def _shape(word: str, polygon: str) -> str:
    name = next(n for n, others in SHAPES.items() if re.match(f"(?i:{n}|{others})", word + "△"))
    return f"; {name}({polygon}); {polygon}"


def _ratios(match: re.Match[str]) -> str:
    """Write `a:b:c = 1:2:3` as one equation of quotients for each two neighbouring terms."""
    sides = [side.split(":") for side in match[0].split("=")]
    if len({len(side) for side in sides}) > 1:
        return match[0].replace(":", "/")
    return "; ".join(
        " = ".join(f"({side[i].strip()})/({side[i + 1].strip()})" for side in sides)
        for i in range(len(sides[0]) - 1)
    )


def _ratio_or_heading(match: re.Match[str]) -> str:
    """`AD:DB = 2` is a ratio, but `AB: AB = 2` and `∠A: ∠BAC = 40°` repeat a heading."""
    one, other = (set(names.points(name)) for name in match.groups())
    return f"; {match[2]}" if one <= other else f"{match[1]}/{match[2]}"


def _between(match: re.Match[str]) -> str:
    """The angle between two segments that share an end."""
    one, other = (set(names.points(name)) for name in match.groups())
    if len(one & other) != 1:
        return ";"
    return "∠" + "".join([*one - other, *one & other, *other - one])


_NAMED = {"半径": "radius", "直径": "diameter", "平均": "mean", "中位": "median"}
_NAMED |= dict.fromkeys(("总人", "总数", "总和"), "total")

_NOUNS: list[Rule] = [
    # What is doubted, denied or still to be proved is not a claim.
    (
        r"(?:\b<whether|prove|cannot|can′t|can't|unclear if|no (?:indication|evidence)"
        r"|not (?:\w{1,12} ){0,2}(?:that|if|given|true|say|assume|conclude)>\b"
        r"|是否|求证|无法|不能|不一定)[^,;.\n]{0,200}",
        ";",
    ),
    # The axes are not lines called x and y.
    (r"(?<![A-Za-z])[xy](?:[-\s]ax[ie]s|轴|-coordinate|-intercept)", "¦"),
    (r"\b<there are> (\d{1,9}) [a-z]{1,20} in <group|class|category> ({POINT})", r"\2 = \1;"),
    (r"\b(arc|angle)(?=[A-Z])", r"\1 "),
    (r"\b<angles> (" + listed(r"(?:{NAME}|[1-9]\b)") + ")", _plural("∠")),
    (r"\b<triangles> (" + listed("{POLYGON}") + ")", _plural("△")),
    (r"(?:\b<triangle>|三角形) △?(?={POLYGON})", "△"),
    (
        r"(?:\b<right[- ]angled?(?: (?:is )?(?:mark|symbol|square|sign)\w{0,2})?(?: is)? at>"
        r"|直角顶点[是为]) (?:<the|vertex|point>|点| ){0,4}({POINT})",
        r"; ∠\1 = 90°;",
    ),
    (r"(?:\b<right angle>|直角) ∠?({POLYGON})", r"; ∠\1 = 90°;"),
    (r"\b<angle between> (?:<lines|segments|sides> )?({SEGMENT}) and ({SEGMENT})", _between),
    (r"({NUMBER}°) <angle at> (?:<vertex|point> )?({POINT})", r"; ∠\2 = \1;"),
    (r"(?:\b<angle(?: at(?: the)?(?: vertex| point)?)?>|角) \(?({NAME})\)(?= [=:])", r"∠\1"),
    (r"(?:\b<angle(?: at(?: the)?(?: vertex| point)?)?>|角) (?={NAME})", "∠"),
    (r"(?:\b<angle>|角) (?=[1-9] (?:[=:,;()\n是为即]|\.(?!\d)|is|are|and|measures|refers|$))", "∠"),
    (r"(?<![\w)])[<](?={POLYGON})", "∠"),
    (r"\bm (?=[∠⌒]|arc)|\b<angle> (?=∠)|Rt(?=△)", ""),
    (r"\bm\(({ANGLE})\)", r"\1"),
    (r"(?:\b<(?:minor |major )?arc>|[劣优]?弧|⌒) ⌒?({NAME})", r"arc(\1)"),
    (r"\b<length of(?: the)?> arc(?=\()", "arclength"),
    (r"\barc(\([^()]{2,9}\))的(?:长度|弧长|长)", r"arclength\1"),
    *REFERENCES,
    (r"(?:\b<diameter>|直径) ({SEGMENT})", r"; \1 = diameter; \1"),
    (r"(?:\b<radius>|半径) (?={SEGMENT})", ""),
    (
        r"(?:\b<line segments?|segments?|sides?|lines?|rays?|chords?|edges?|diagonals?|hypotenuse"
        r"|legs?|base|points?|vertex|group|bar|category|class>\b"
        r"|线段|直线|射线|对角线|斜边|[边弦点])"
        r" (?={NAME}|[a-z][₀-₉]?(?![A-Za-z]| [a-z]{3,}(?<!and)\b(?<!parallel)))",
        " ",
    ),
    (r"({NAME})[点组边类](?!上)", r"\1"),
    (
        r"(?:圆心)?({POINT}) (?:{AND}|到) (?:圆心)?({POINT})两?点?之?间?的(?:距离|线段|连线)",
        r"\1\2",
    ),
    (r"\b<area of(?: the)? sector> ({NAME})|扇形 ({NAME})的?面积", r"sector(\1\2)"),
    (
        r"\b(<area|perimeter|height|slope>) (?:of )?{FIGURE}({NAME})",
        lambda match: f"{match[1].lower()}({match[2]})",
    ),
    (r"\b(<area|perimeter>)[(_]△?({POLYGON})\)?", lambda m: f"{m[1].lower()}({m[2]})"),
    (r"(?<![A-Za-z])[SA](?:_|(?=[△▱四矩菱正梯])) {FIGURE}({POLYGON})", r"area(\1)"),
    (r"(?<![A-Za-z])[CP](?:_|(?=[△▱四矩菱正梯])) {FIGURE}({POLYGON})", r"perimeter(\1)"),
    (r"\[({POLYGON})\]|{FIGURE}({POLYGON}) 的?面积", r" area(\1\2)"),
    (r"{FIGURE}({POLYGON}) 的?周长", r" perimeter(\1)"),
    (r"{FIGURE}({POLYGON}) 的高", r" height(\1)"),
    (r"({SEGMENT}) 的斜率", r"slope(\1)"),
    (r"半径长?|直径长?|平均[数值]|中位数|总人?数|总和", lambda m: f" {_NAMED[m[0][:2]]} "),
    (r"\b(?:Radius|Diameter|Mean|Median|Total|Height|Area|Perimeter)\b", lambda m: m[0].lower()),
    (r"\b<average>\b", "mean"),
    (r"\b(radius|diameter) of {CIRCLE}(?: {POINT})?(?: \(?[rd]\b\)?)?", r"\1"),
    (r"\b(radius|diameter) \(?[rd]\b\)?", r"\1"),
    (r"\b(mean|median|total)(?: (?!is|are)[a-z]{2,12}\b){1,5}(?= (?:is\b|[=:]))", r"\1"),
    (r"(?<!\ba[ ])\b<(?:the )?(?:lengths?|measures?|values?|size|measurement) of(?: the)?> ", ""),
    (r"\b<length|measure>\(({QUANTITY})\)", r"\1"),
    (r"(?<=[A-Z\d)′]) (?:的(?:长度|角度|度数|大小|长|值)|长度|长|<length|measure>(?= [=:]))", ""),
    (r"\bthe (?=[∠△]|{QUANTITY})", ""),
    (r"\b[fg]\(x\)", "y"),
    (r"\bl([12])\b", lambda match: "l" + "₁₂"[int(match[1]) - 1]),
    # An aside between a name and its value: "AB (the hypotenuse) = 5".
    (r"({QUANTITY}) \((?:[a-z]{2}[A-Za-z -]{1,40}|[一-鿿]{1,12})\)", r"\1"),
    (r"({QUANTITY}), (?:the|an?) [a-z]{2}[a-z -]{1,30},(?= (?:=|is\b|measures))", r"\1"),
    (r"(?<![=+·/-])(?<![=+·/-][ ])({ANGLE}|{SEGMENT}) \(({NUMBER}) \)(?! [=+·/-])", r"\1 = \2;"),
    (r"(?m)^ ({ANGLE}|{SEGMENT}) [-—] ({NUMBER}) \.?$", r"\1 = \2"),
    (r"(?<![a-z])\(({QUANTITY})\)(?= (?:[=:]|is\b))", r" \1"),
]

_THINGS = "(" + listed("{THING}") + ")"
_POINTS = "({POINT}(?: {AND} {POINT}){0,7})"
_SEGMENTS = "({SEGMENT}(?: {AND} {SEGMENT}){0,7})"
# A list of objects ends where the next statement begins: "the midpoint of AB and CD = 5".
_OBJECTS = r"({SEGMENT}(?: {AND} {SEGMENT}(?! (?:[-+:=⊥∥]|is\b|bisects|equals|has\b))){0,7})"
# A list cannot begin in the middle of an equation: "AB = CD and EF is 5".
_FRESH = r"(?<![=+·/∥⊥∽≌-])(?<![=+·/∥⊥∽≌-][ ])"
_MARKED = r"(?:<marked|shown|drawn|labell?ed|given> (?:<as|to be> )?)?"

_STATEMENTS: list[Rule] = [
    (
        _FRESH + "(" + listed("{QUANTITY}") + r") (?:\bare\b|\bmeasure\b|分别[是为]|分别等于) "
        "(" + listed("{NUMBER}") + ")",
        _respectively("{} = {}"),
    ),
    (
        _FRESH + "(" + listed("{QUANTITY}") + r") (?:\b(?:are|(?:both|each) (?:measure|equal)s?)\b"
        r"(?: both| each| all)?(?: equal to)?|[都均](?:[是为]|等于)) {VALUE}",
        lambda match: "; " + " = ".join(items(match[1])) + " = ",
    ),
    (_FRESH + _THINGS + " {IS} (?:<right angles>|直角)", _each("{} = 90°")),
    (
        _FRESH + _THINGS + r" (?:\bare (?:both |all )?" + _MARKED + r"<equal|congruent"
        r"|the same>(?! to)|\bhave (?:the same|equal) <length|measure|size>"
        r"|\b(?:are|have) [a-z -]{1,60},? (?:indicating|showing|so)(?: that)? they are equal"
        r"|相等|全等)",
        _joined("≌"),
    ),
    (
        _FRESH + _THINGS + r" (?:\bare " + _MARKED + "parallel|(?:互相|相互)?平行(?![于四A-Z]))",
        _joined("∥"),
    ),
    (
        _FRESH + _THINGS + r" (?:\bare " + _MARKED + r"perpendicular|\b(?:meet|intersect|form)"
        r"(?: at)?(?: a)? right angles?|(?:互相|相互)?垂直(?![于平A-Z]))",
        _joined("⊥"),
    ),
    (_FRESH + _THINGS + r" (?:\bare similar|相似(?![于△]))", _joined("∽")),
    (r"({ANGLE}) {AND} ({ANGLE}) (?:are supplementary|互补)", r"\1 + \2 = 180°"),
    (r"({ANGLE}) {AND} ({ANGLE}) (?:are complementary|互余)", r"\1 + \2 = 90°"),
    (r"\b<sum of> " + _THINGS, _joined("+")),
    (
        _THINGS + r" (?:<(?:add up|sum) to>|[之的]和[是为])",
        lambda m: " + ".join(items(m[1])) + " = ",
    ),
    (_POINTS + r" {IS} (?:the |a )?mid-?points? of " + _OBJECTS, _midpoints),
    (_POINTS + r" (?:分别)?[是为] " + _SEGMENTS + " 边?上?的?中点", _midpoints),
    (
        r"(?:\b<midpoint of> ({SEGMENT}) is|({SEGMENT})的中点[是为]) ({POINT})",
        lambda m: _halves(m[3], m[1] or m[2]),
    ),
    (r"({POINT}) bisects ({SEGMENT})", _midpoints),
    (r"({SEGMENT}) is (?:the|a) median (?:to|on) ({SEGMENT})", _median),
    (r"({SEGMENT}) [是为] ({SEGMENT}) 边?上的中线", _median),
    (
        r"({SEGMENT}) is (?:the|an?) (?:altitude|height) (?:from {POINT} )?(?:to|on) ({SEGMENT})",
        r"\1 ⊥ \2",
    ),
    (r"({SEGMENT}) [是为] ({SEGMENT}) 边?上的高", r"\1 ⊥ \2"),
    (
        r"({SEGMENT}) (?:bisects|is (?:the|an?) (?:angle )?bisector of|平分) ({ANGLE})",
        lambda match: _bisector(match[1], match[2]),
    ),
    (r"({SEGMENT}) [是为] ({ANGLE}) 的角?平分线", lambda match: _bisector(match[1], match[2])),
    (r"({ANGLE}) is bisected by ({SEGMENT})", lambda match: _bisector(match[2], match[1])),
    (_SEGMENTS + r" (?:{IS} (?:a |the )?tangents?\b|touch(?:es)? {CIRCLE})", _each("tangent({});")),
    (
        _SEGMENTS
        + r" (?:分别|都)?(?:[是为与和] {CIRCLE} {POINT}? (?:的切线|相切)|切 {CIRCLE}|[是为]切线)",
        _each("tangent({});"),
    ),
    (r"(?:\b<tangent>(?: to {CIRCLE} {POINT}? is)?|切线) ({SEGMENT})", r"; tangent(\1); \1"),
    (r"({SEGMENT}) (?:is (?:a|the)?|[是为] (?:{CIRCLE} {POINT}? 的)?) diameter", r"\1 = diameter;"),
    (r"({POINT}) (?:is the cent(?:er|re)|[是为]圆心)", r"; centre(\1);"),
    (r"(?:\b<cent(?:er|re)(?:e?d)?(?: at| is)?>|圆心[是为]?) ({POINT})", r"; centre(\1);"),
    (
        _POINTS + r" (?:(?:\b<lies?|is|are> on |[都均]?在 ){CIRCLE}|∈ ⊙) ({POINT})",
        _each("{} ∈ ⊙{};"),
    ),
    (
        _POINTS
        + r" (?:\b<lies?|is|are>(?: a)? on|[都均]?在) ({SEGMENT})(?! 的延| produced| extended)",
        _on_segment,
    ),
    (
        "(" + listed("{POINT}") + r") (?:are collinear|三?点?共线)",
        lambda match: f"; collinear({''.join(items(match[1]))});",
    ),
    (
        r"({POLYGON}) (?:is|forms|[是为]) (?:an? |一个)?({SHAPE})",
        lambda m: _shape(m[2], m[1]) + ";",
    ),
    (
        "(" + listed("{POLYGON}") + r") {IS} ({SHAPE})",
        lambda match: "".join(_shape(match[2], name) + ";" for name in items(match[1])),
    ),
    (r"(?<![A-Za-z])({SHAPE}) △?({POLYGON})", lambda match: _shape(match[1], match[2])),
]

_RATIO = r"{TERM}(?: : {TERM}){1,3}"
_VERBS: list[Rule] = [
    (r"(?:\bis )?" + _MARKED + r"\bparallel (?:to|with)\b|平行于?(?= {LINE})", " ∥ "),
    (r"(?:\bis )?" + _MARKED + r"\bperpendicular (?:to|with)\b|垂直于?(?= {LINE})", " ⊥ "),
    (r"(?:\bis )?\bsimilar to\b|相似于", " ∽ "),
    (r"(?:\bis )?\bcongruent (?:to|with)\b|全等于", " ≌ "),
    (r"≌(?! △| {POLYGON})", "="),
    (
        r"({ANGLE}) (?:{IS}|=|:) " + _MARKED + r"(?:a |一个)?(?:<right angle|right>\b|直角)",
        r"\1 = 90°;",
    ),
    (r"\bis <twice>(?: as long as)?", "= 2·"),
    (r"\bis <(?:one[- ])?half>(?: of)?", "= (1/2)·"),
    (r"(?:[是为]|等于) ({QUANTITY}) 的一半", r"= \1/2"),
    (
        r"(?:[是为]|等于) ({QUANTITY}) 的 ({NUMBER}|两) 倍",
        lambda m: f"= {m[2].replace('两', '2')}·{m[1]}",
    ),
    (r"\b<ratio of> ({QUANTITY}) to ({QUANTITY}) is", r"\1:\2 ="),
    (
        r"(?:\b(?:is|are) )?\b(?:equal (?:in length )?to|equals?|the same (?:length )?as)\b"
        r"|(?<!不)等于",
        " = ",
    ),
    (r"\b<coordinates? of> ({POINT}) (?:{IS}|[=:]) ", r"\1 = "),
    (
        r"({POINT}) (?:的?坐标[是为]?:?|(?:is )?(?:located )?at(?: the)?(?: coordinates)?"
        r"|(?:has|with) coordinates|{IS}|[=:])? "
        r"(?=\((?:[^(),;\n]|\([^,;\n]{0,30}\)){1,30},)",
        r"\1",
    ),
    (
        r"({POINT}) (?:所?(?:表示|对应)的?数?[是为]?|有|的?(?:人数|频数|得分)[是为]?) {VALUE}",
        r"\1 = ",
    ),
    (
        r"({POINT}) (?:represents|corresponds to|is (?:located )?at|has|contains|scored)"
        r"(?: the number| a (?:value|frequency|count|height) of)? {VALUE}",
        r"\1 = ",
    ),
    (_RATIO + "(?: = " + _RATIO + "){1,3}", _ratios),
    (r"({QUANTITY}) : ({QUANTITY})(?= = {NUMBER}(?![\d:]))", _ratio_or_heading),
    (
        r"\b<has|with> an? (radius|diameter|area|perimeter|height|mean|total) of(?: length)?",
        r"; \1 =",
    ),
    (
        r"({QUANTITY}|(?<![A-Za-z])[a-z]) (?:,? (?:which )?(?:{IS}(?: " + _MARKED + r"(?:with )?)?"
        r"|measur(?:es|ing)|(?:has|with|(?:is )?of) (?:an? )?(?:length|measure|value)(?: of)?"
        r"|上?标注?[为有着])|:|→)"
        r" :? {VALUE}(?![^,;.\n=:]{0,20}[xy] =|[a-z] =)",
        r"\1 = ",
    ),
    (r"\b(radius|diameter) (?:of )?(?=\d)", r"\1 = "),
    # The article is no factor.
    (r"\b[Aa][ ](?=radius|diameter)", ""),
]


@cache
def _rules() -> list[tuple[re.Pattern[str], Replacement]]:
    """All the rules in order, compiled on first use because that is slower than the import."""
    return [(compiled(pattern), result) for pattern, result in (*_NOUNS, *_STATEMENTS, *_VERBS)]


def in_symbols(text: str) -> str:
    """Plain text with every statement that a rule knows written in symbols."""
    for pattern, replacement in _rules():
        text, changes = pattern.subn(replacement, text)
        if changes:
            text = re.sub(" {2,}", " ", text)
    return text
