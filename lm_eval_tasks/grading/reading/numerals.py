"""Write in digits the numbers that are spelt out, in English, Chinese and Persian."""

import re

from lm_eval_tasks.grading.language import either
from mathflow_models.text import HAN


def _numbered(names: str, start: int, step: int = 1) -> dict[str, int]:
    return {name: start + step * index for index, name in enumerate(names.split())}


_CARDINALS = {
    **_numbered("zero one two three four five six seven eight nine ten eleven twelve", 0),
    **_numbered("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13),
    **_numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
    **_numbered("صفر یک دو سه چهار پنج شش هفت هشت نه ده یازده دوازده", 0),
}
_DENOMINATORS = _numbered("half third fourth fifth sixth seventh eighth ninth tenth", 2)
_DENOMINATORS["quarter"] = 4
_CARDINAL = either(*sorted(_CARDINALS, key=len, reverse=True))
_PRONOUN = r"(?<=the |his |hat |ach |ich |ast )one|(?<=no )one|one (?:of|another|can|could|must)\b"
_LATER_WORD = rf"[- ]hundred|(?<=hundred)(?: and)? {_CARDINAL}|(?<=ty)[- ]{_CARDINAL}"
_HAS_CARDINAL = re.compile(_CARDINAL)  # Far quicker than a pattern that ignores case.
# A number straight after another is a noun, as in "one zero".
_SPELLED = re.compile(
    rf"(?i)\b(?={_CARDINAL}\b)(?!{_PRONOUN})(?<!\d )(?P<whole>{_CARDINAL}(?:{_LATER_WORD})*)"
    rf"(?:[- ](?P<part>{either(*_DENOMINATORS)})s?)?\b(?P<noun> {_CARDINAL}\b)?"
)

_HAN_DIGITS = {**_numbered("零 一 二 三 四 五 六 七 八 九", 0), "两": 2}
_HAN_POWERS = {"十": 10, "百": 100, "千": 1000}
_DIGIT = f"[{''.join(_HAN_DIGITS)}]"
_HAS_HAN_NUMERAL = re.compile(f"[十{''.join(_HAN_DIGITS)}]")
_NUMERAL = rf"(?P<whole>(?:{_DIGIT}|十)(?:{_DIGIT}|[十百千]){{0,7}})(?:点(?P<places>{_DIGIT}+))?"
# Han numerals are also parts of words (三角形, 一定), so what stands around one must show a number.
_BEFORE = r"(?:^|(?<=[是为有共正负于之又或√=: ]))"
_COUNTED = "[个条种只人倍度米岁天]|次(?![函方项根式])|[厘分千毫]米|边形(?![A-Z的])"
_AFTER = rf"(?={_COUNTED}|[又或万]|分之|[^{HAN}]|$)"
_HAN_SPELLED = re.compile(_BEFORE + _NUMERAL + _AFTER)
_QUADRANT = re.compile("[一二三四](?=[、,和或第一二三四 ]*象限)")
_TERM = r"(?:\d++(?:\.\d++)?|[a-zπ]|√ ?\d++|√\{\d+\}){1,8}"
_SPOKEN = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)倍的?(?=[√π])", ""),
        (rf"百分之({_TERM})", r"\1%"),
        (rf"({_TERM})分之({_TERM})", r"\\frac{\2}{\1}"),
        (r"(?<=\d)又(?=\d+/|\\frac)", " "),
        (r"(?<=[\da-z)])的平方(?![根和差])", "^{2}"),
        (r"(?<=[\da-z)])的(\d+|[a-z])次[方幂]", r"^{\1}"),
        (r"正负(?=[\d√\\])", "±"),
        (r"(?:\b(?:negative|minus) |负|منفی )(?=[\d√∞π\\])", "-"),
    ]
]
# A test for speed. A pattern of `_SPOKEN` is tried only if one of its words is listed here.
_IS_SPOKEN = re.compile("[倍之又方幂负]|negative|minus|منفی")


def with_digits(text: str) -> str:
    """A flattened text with `twenty-one`, `two thirds`, `三分之二` or `2倍√3` as mathematics."""
    if _HAS_CARDINAL.search(text.casefold()):
        text = _SPELLED.sub(_digits, text)
    if _HAS_HAN_NUMERAL.search(text):
        text = _QUADRANT.sub(lambda digit: str(_HAN_DIGITS[digit[0]]), text)
        text = _HAN_SPELLED.sub(_han_digits, text)
    if _IS_SPOKEN.search(text):
        for pattern, replacement in _SPOKEN:
            text = pattern.sub(replacement, text)
    return text


def _digits(match: re.Match[str]) -> str:
    total = 0
    for word in re.split("[- ]", match["whole"].casefold()):
        total = total * 100 if word == "hundred" else total + _CARDINALS.get(word, 0)
    part = _DENOMINATORS.get((match["part"] or "").casefold())
    return (f"{total}/{part}" if part else str(total)) + (match["noun"] or "")


def _han_digits(match: re.Match[str]) -> str:
    total = digit = 0
    for character in match["whole"]:
        if character in _HAN_POWERS:
            total += (digit or 1) * _HAN_POWERS[character]
            digit = 0
        else:
            digit = digit * 10 + _HAN_DIGITS[character]
    if digit and match["whole"][-2:-1] in ("百", "千"):
        digit *= _HAN_POWERS[match["whole"][-2]] // 10  # 一百二 is 120.
    places = "".join(str(_HAN_DIGITS[character]) for character in match["places"] or "")
    return f"{total + digit}.{places}".rstrip(".")
