"""The names that values go by, and whether two of them can mean one thing."""

import re

from lm_eval_tasks.grading.expressions import parse
from lm_eval_tasks.grading.language import has_words
from lm_eval_tasks.grading.notation import compact

_LETTERS = r"(?:[A-Z](?:'|_?\d|_\{\d\})? ?)+|[a-zα-ω]\d?|(?<=[∠ ])\d"
_SYMBOL = re.compile(
    rf"(?:m?[∠△⌒]|\\?(?:sin|cos|tan))? ?(?:{_LETTERS})'*(?:_.+|△[A-Z]{{3}}|max|min|\^\{{?-1\}}?)?"
    r"(?:\([^=]+\)|\[.+\])?|\|[^|]+\||\\[a-z]+ ?\{[A-Za-z ]+\}|[A-Z] ?[∩∪] ?[A-Z]|(?:[A-Z]\.)+"
)
# The first that fits counts, so "largest area" is a maximum.
_TOPICS = {
    "increasing": "increas|递增|增区间|增函数",
    "decreasing": "decreas|递减|减区间|减函数",
    "local maximum": "local max|极大",
    "local minimum": "local min|极小",
    "maximum": "max|最大",
    "minimum": r"min(?!u|or)|最小(?!正周期)",
    "domain": "domain|定义域|دامنه",
    "range": r"range|值域|\bبرد\b",
    "area": "area|面积|مساحت",
    "perimeter": "perimeter|circumference|周长|محیط",
    "volume": "volume|体积|حجم",
    "radius": "radius|半径|شعاع",
    "diameter": "diameter|直径",
    "mean": r"\bmean|expect|期望|平均数",
    "variance": "variance|方差",
}
_TOPIC_PATTERNS = {name: re.compile(f"(?i){pattern}") for name, pattern in _TOPICS.items()}
# Two different names of one of these sorts name different things.
_SORTS = [
    re.compile(sort) for sort in (r"[a-zα-ω](?:_.+)?", "∠.+", "[A-Z]{1,2}", r".+\(.+\)", ".+_.+")
]


def is_name(text: str) -> bool:
    """Whether a left-hand side only names what is asked: `x`, `S_{10}`, `f(x)`, `∠A`, `Area`."""
    if has_words(text):
        return True
    outside = re.sub(r"\([^()]*\)|\{[^{}]*\}|\|.*\|", "", text)
    return not re.search(r"[+*/]|[^^]-", outside) and bool(_SYMBOL.fullmatch(text))


def topic(name: str) -> str | None:
    return next((topic for topic, words in _TOPIC_PATTERNS.items() if words.search(name)), None)


def spelling(name: str) -> str:
    """One spelling for `x1` and `x_{1}`, and for `AB`, `|BA|` and `A B`."""
    tree = parse(name.strip("|") if re.fullmatch(r"\|[A-Z ]+\|", name) else name)
    return tree if isinstance(tree, str) else re.sub(r"[{}\\]", "", compact(name))


def same_name(first: str, second: str) -> bool:
    """Whether two names are known to mean one thing."""
    a, b = spelling(first), spelling(second)
    if topic(a) and topic(b):
        return topic(a) == topic(b)
    if has_words(first) and has_words(second):
        return a.casefold() in b.casefold() or b.casefold() in a.casefold()
    return a == b


def names_clash(first: str, second: str) -> bool:
    """`x = 3` is not `y = 3`, but `f(x)`, `y`, `V` and `Volume` may name one thing."""
    a, b = sorted((spelling(first), spelling(second)), key=len)
    if topic(a) and topic(b):
        return topic(a) != topic(b)
    if b.startswith(a) or (a[0] == "∠" and len(b) == 4 and a == b[0] + b[2]):
        return False
    return any(sort.fullmatch(a) and sort.fullmatch(b) for sort in _SORTS)
