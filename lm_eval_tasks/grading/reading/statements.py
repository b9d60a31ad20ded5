"""Read what no arithmetic can compare: geometric facts, bearings, signs and known words."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.language import either, words
from lm_eval_tasks.grading.reading.expressions import POINT, figure_name
from lm_eval_tasks.grading.reading.values import Statement
from mathflow_models.text import CIRCLED

_SPELLINGS = {
    "∥": "//|平行于?|is parallel to",
    "⊥": "垂直于?|is perpendicular to",
    "≌": "全等于?|is congruent to",
    "∽": "相似于?|is similar to",
    "⊙": "圆|circle",
    "△": "三角形|triangle",
    "": "直线|线段|点|Rt|line|segment|[Pp]oint",
}
_BEFORE_POINT = re.compile(f" ?{either(*(f'({x})' for x in _SPELLINGS.values()))} ?(?=[A-Z△])")
_CALCULATES = re.compile(r"[-=+*^√]|\\frac|\d/")
_ENDS_IN_A_RELATION = re.compile("[^,;=、]+?(?<!^没)(相[交切离]|[有无]关[联系]?)")
_CAPITAL = re.compile("[A-Z△]")
# The words of one vocabulary exclude one another. Those joined by `|` mean the same.
_VOCABULARIES = {
    "truth": "yes|true|是|是的|对|正确|بله|درست no|false|否|不是|错|错误|خیر|نادرست",
    "existence": "存在 不存在",
    "ability": r"(?<![可功才只])能|可以|有[\d.%\s]+的把握 不能|不可以|没有[\d.%\s]+的把握",
    "validity": "成立 不成立",
    "fairness": "公平 不公平",
    "association": "有关|有关联|有关系 无关|无关联|没有关系",
    "person": "甲 乙 丙 丁",
    "parity": "odd|奇函数 even|偶函数 neither|非奇非偶函数",
    "trend": "increasing|单调递增|增函数 decreasing|单调递减|减函数 constant",
    "weekday": "monday tuesday wednesday thursday friday saturday sunday",
    "month": "jan|january feb|february mar|march apr|april may jun|june jul|july aug|august "
    "sep|sept|september oct|october nov|november dec|december",
    "colour": "red green blue yellow black white grey|gray orange purple brown pink",
    "contact": "相交 相切 相离 平行 垂直 异面",
    "triangle": "等腰直角三角形 锐角三角形 直角三角形 钝角三角形 等腰三角形 等边三角形|正三角形",
    "quadrilateral": "平行四边形 菱形 矩形|长方形 正方形 等腰梯形 直角梯形",
    "sign": ">|大于 <|小于 =|等于 ≥ ≤ ≠",
}
_LINE = rf"((?:{POINT} ?){{2}}|[a-z](?:_?\d)?)"
_TRIANGLE = rf"△ ?((?:{POINT} ?){{3}})"
_POLES = {"N": 0, "北": 0, "E": 90, "东": 90, "S": 180, "南": 180, "W": 270, "西": 270}
_POLE = r"([NESW](?:orth|ast|outh|est)?|[nesw](?:orth|ast|outh|est)|[北东南西])"
_DEGREES = r"(\d{1,2}(?:\.\d{1,9})?) ?(?:°|度|degrees)?"
_MARKS = rf"[{CIRCLED}](?:(?:[ ,、]|{language.AND})*[{CIRCLED}])*"
_FALSE = words("false|incorrect|wrong|not true", "不正确|错误?|不对|不成立|假命题")
_TRUE = words("true|correct", "正确|对|成立|真命题")
_JUDGED = re.compile(rf"({_MARKS}) ?(?:[都均也是为]|is |are |both )*(?:({_FALSE})|{_TRUE})")
_UNSURE = re.compile(
    either(language.UNSURE, language.OR, words("whether|none|no", "是否|能否|可能"))
)


def _lines(first: str, sign: str, second: str) -> object:
    return sign, {figure_name(first), figure_name(second)}


def _triangles(first: str, sign: str, second: str) -> object:
    """What is said is which corner goes with which."""
    ours, theirs = sorted((re.findall(POINT, x) for x in (first, second)), key=sorted)
    return sign, set(zip(ours, theirs, strict=True))


def _bearing(*pieces: str) -> object:
    """Degrees clockwise from north."""
    poles = [_POLES[piece[0].upper()] for piece in pieces if not piece[0].isdecimal()]
    start, towards = poles[::-1] if pieces[0][0].isdecimal() else poles
    angle = next(Fraction(piece) for piece in pieces if piece[0].isdecimal())
    turn = (towards - start + 180) % 360 - 180  # 90 if it is clockwise, and -90 if it is not.
    return (start + angle * (turn // 90)) % 360


def _vocabulary(listing: str) -> tuple[str, Callable[..., object]]:
    """The pattern of a vocabulary, and a meaning that tells which of its groups matched."""
    groups = [f"({words(x) if x[0].isascii() and x[0].isalpha() else x})" for x in listing.split()]
    return either(*groups), lambda *found: tuple(map(bool, found))


# For each sort of statement, its pattern, and what makes a meaning of that pattern's groups.
_FORMS: dict[str, tuple[str, Callable[..., object]]] = {
    "lines": (rf"{_LINE} ?([∥⊥]) ?{_LINE}", _lines),
    "triangles": (rf"{_TRIANGLE}([≌∽]) ?{_TRIANGLE}", _triangles),
    "position": (
        rf"({POINT}) ?在 ?([⊙△] ?(?:{POINT})+) ?的?([内上外])[部面]?",
        lambda point, figure, side: (point, figure_name(figure), side),
    ),
    "bearing": (
        either(
            rf"{_POLE} ?{_DEGREES} ?{_POLE}",
            rf"{_POLE}偏{_POLE} ?{_DEGREES}(?: ?的?方向上?)?",
            rf"{_DEGREES} {_POLE} of {_POLE}",
        ),
        lambda *found: _bearing(*filter(None, found)),
    ),
    "circled": (f"({_MARKS})", lambda marks: {CIRCLED.index(x) + 1 for x in marks if x in CIRCLED}),
    **{sort: _vocabulary(listing) for sort, listing in _VOCABULARIES.items()},
}
_PATTERNS = {sort: re.compile(pattern) for sort, (pattern, _) in _FORMS.items()}
_LONGEST = 40
_OPENS_WITH_TRUTH = re.compile(rf"{either(_FORMS['truth'][0], '不?能')}(?=,|$)")
# These are common in prose, and are taken for the answer only if a sentence states nothing else.
_COMMON = ("existence", "ability", "validity", "person")
_NEVER_WITHIN_PROSE = ("truth", "sign", "circled")
_DISTINCTIVE = [sort for sort in _FORMS if sort not in _COMMON + _NEVER_WITHIN_PROSE]
_WITHIN_PROSE = [
    re.compile(either(*(_FORMS[sort][0] for sort in sorts))) for sorts in (_DISTINCTIVE, _COMMON)
]


def _with_signs(text: str) -> str:
    if re.fullmatch(r"(?:\([1-9]\)[ ,、]*){2,}", text):
        return "".join(CIRCLED[int(digit) - 1] for digit in re.findall(r"\d", text))
    if not _CAPITAL.search(text):
        return text
    return _BEFORE_POINT.sub(lambda word: list(_SPELLINGS)[(word.lastindex or 1) - 1], text)


def read_statement(text: str) -> Statement | None:
    """The statement that a whole text is, if it is one."""
    # Chinese needs no verb before these, as in "直线与圆相切".
    if ending := _ENDS_IN_A_RELATION.fullmatch(text):
        return None if _UNSURE.search(text) else read_statement(ending[1])
    if text != "=" and _CALCULATES.search(text):
        return None
    plain = _with_signs(text)
    if len(plain) > _LONGEST:
        return None
    for sort, pattern in _PATTERNS.items():
        if found := pattern.fullmatch(plain):
            _, meaning_of = _FORMS[sort]
            return Statement(text, sort, meaning_of(*found.groups()))
    return None


def opening_truth(sentence: str) -> str | None:
    """The yes or no that a sentence opens with."""
    opening = _OPENS_WITH_TRUTH.match(sentence)
    return opening[0] if opening else None


def asserted(sentence: str) -> str | None:
    """The last statement in a sentence; with its clause, if that puts it in doubt."""
    return next(statements_in(sentence), None)


def statements_in(sentence: str) -> Iterator[str]:
    """What `asserted` finds, and then any commoner statement beside it, such as "it can"."""
    clauses = re.split("[,;]", _with_signs(sentence))
    for pattern in _WITHIN_PROSE:
        clause = next(filter(pattern.search, reversed(clauses)), None)
        if clause is not None:
            found = [match[0] for match in pattern.finditer(clause)]
            doubted = _UNSURE.search(clause.replace(found[-1], " ")) or clause.endswith("?")
            yield clause if doubted or len(set(found)) > 1 else found[-1]


def chosen_marks(lines: list[str], question: str) -> str | None:
    """The circled numbers that some sentences sum up with, or else judge one by one."""
    lines = [line for line in lines if re.search(f"[{CIRCLED}]", line)]
    if not lines:
        return None
    summary = re.search(rf"(?:^|[是有为填选:]|is|are) ?({_MARKS})(?:$|, ?共| ?\()", lines[-1])
    if summary and not _JUDGED.search(lines[-1], summary.end()):
        return summary[1]
    text = " ".join(lines)
    wants_false = bool(re.search(_FALSE, question))
    false = {mark: bool(word) for marks, word in _JUDGED.findall(text) for mark in marks}
    mentioned = [mark for mark in CIRCLED if mark in text]
    if not all(mark in false for mark in mentioned):
        return None
    return "".join(mark for mark in mentioned if false[mark] == wants_false) or None
