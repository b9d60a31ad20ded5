"""Tell words from mathematics, and read numbers that are written as words."""

import re

from lm_eval_tasks.grading.characters import HAN, PERSIAN

FUNCTIONS = (
    "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "sin", "cos", "tan", "cot", "sec", "csc",
    "ctg", "tg", "log", "ln", "lg", "exp", "abs",
)  # fmt: skip
_FUNCTION_CALL = re.compile(rf"[a-z]?(?:(?:{'|'.join(FUNCTIONS)})[xyzabcnABC]?)+")
_SHORT_WORDS = re.compile(
    "is|of|to|in|on|at|as|by|be|if|it|or|no|so|we|an|do|go|up|he|my|us|for|not|any|why|try|got"
    "|how|now|few|box|dot|all|add|cost|most|first|almost|begin|below|empty|city|fly|dry|sky"
)
LETTERS = re.compile(rf"(?<![\\A-Za-z])[A-Za-z]{{2,}}(?:'[st]\b)?|[{HAN}]+|[{PERSIAN}]+")


def is_word(letters: str) -> bool:
    """Whether a run of letters is language, and not a product (`abc`, `mgh`) or a name (`ABC`)."""
    if not letters.isascii():
        return True
    lower = letters.lower()
    if letters.isupper():
        return lower in ("yes", "no", "true", "false", "none", "not", "or", "and")
    if _SHORT_WORDS.fullmatch(lower):
        return True
    if len(lower) < 3 or _FUNCTION_CALL.fullmatch(letters) or not letters[1:].islower():
        return False
    if len(lower) > 4:
        return True
    return bool(re.search("[aeiou]", lower)) and list(lower) != sorted(lower)


def has_words(text: str) -> bool:
    if not LETTERS.search(text):
        return False
    text = re.sub(r"_ ?\{[^{}]*\}|\\(?:begin|end)\{\w+\}|_[A-Za-z]+", "", text)
    return any(is_word(run) for run in LETTERS.findall(text))


def _numbered(names: str, start: int, step: int = 1) -> dict[str, int]:
    return {name: start + step * index for index, name in enumerate(names.split())}


_CARDINALS = {
    **_numbered("zero one two three four five six seven eight nine ten eleven twelve", 0),
    **_numbered("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13),
    **_numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
    **_numbered("صفر یک دو سه چهار پنج شش هفت هشت نه ده یازده دوازده", 0),
}
_DENOMINATORS = {
    **_numbered("half third fourth fifth sixth seventh eighth ninth tenth", 2),
    "quarter": 4,
}
_CARDINAL = "|".join(sorted(_CARDINALS, key=len, reverse=True))
_SPELLED = re.compile(
    # "One" is as often a pronoun as a number.
    rf"(?<!the )(?<!this )(?<!that )(?<!each )(?<!which )(?<!no )(?<!least )(?<!\d )"
    rf"\b(?!one (?:of|another|can|could|must|might)\b)"
    rf"(?P<whole>(?:{_CARDINAL})(?:(?:[- ]| and )hundred|(?<=hundred)(?: and)? (?:{_CARDINAL})"
    rf"|(?<=ty)[- ](?:{_CARDINAL}))*)(?:[- ](?P<part>{'|'.join(_DENOMINATORS)})s?)?\b",
    re.IGNORECASE,
)
_HAN_DIGITS = {**_numbered("零 一 二 三 四 五 六 七 八 九", 0), "两": 2}
_HAN_POWERS = {"十": 10, "百": 100, "千": 1000}
_HAN_NUMBER = "[零一二两三四五六七八九十][零一二两三四五六七八九十百千]{0,7}"
# Han numerals are also parts of words (三角形, 一定), so only a counted or isolated one is read.
_HAN_SPELLED = re.compile(
    rf"(?:^|(?<=[是为有共: ]))(?:(?P<part>{_HAN_NUMBER})分之)?(?P<whole>{_HAN_NUMBER})"
    rf"(?=[个条种只次人倍度米岁天]|[^{HAN}]|$)"
)


def with_digits(text: str) -> str:
    """The text with `twenty-one`, `two thirds`, `十二` or `سه` written in digits."""
    text = re.sub(r"(?i)\b(one|two|three|four|no) zero\b", r"\1 root", text)
    return _HAN_SPELLED.sub(_han_digits, _SPELLED.sub(_digits, text))


def _digits(match: re.Match[str]) -> str:
    total = 0
    for word in re.split("[- ]", match["whole"].casefold()):
        total = total * 100 if word == "hundred" else total + _CARDINALS.get(word, 0)
    part = _DENOMINATORS.get((match["part"] or "").casefold())
    return f"{total}/{part}" if part else str(total)


def _han_digits(match: re.Match[str]) -> str:
    whole = _han_value(match["whole"])
    return f"{whole}/{_han_value(match['part'])}" if match["part"] else str(whole)


def _han_value(numeral: str) -> int:
    total = digit = 0
    for character in numeral:
        if character in _HAN_POWERS:
            total, digit = total + (digit or 1) * _HAN_POWERS[character], 0
        else:
            digit = digit * 10 + _HAN_DIGITS[character]
    return total + digit
