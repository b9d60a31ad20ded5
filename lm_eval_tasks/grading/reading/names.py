"""The names and labels that values go by, and whether two of them can mean one thing."""

import re
from collections.abc import Sequence
from functools import lru_cache

from lm_eval_tasks.grading.notation import compact
from lm_eval_tasks.grading.reading.expressions import parse
from lm_eval_tasks.grading.reading.values import Value
from mathflow_models.text import HAN

_LETTERS = r"(?:[A-Z](?:'|_?\d|_\{\d\})? ?)+|[a-zα-ω]\d?|(?<=[∠ ])\d"
_SUBSCRIPT = r"_ ?(?:\{(?:[^{}]|\{[^{}]*\})*\}|\w+)|△ ?[A-Z]{3}|max|min|\^\{?-1\}?"
SYMBOL = (
    rf"(?:m?[∠△⌒]|\\?(?:sin|cos|tan))? ?(?:{_LETTERS})'*(?:{_SUBSCRIPT})?"
    rf"(?:\((?:[^()]|\([^()]*\))+\)|\[[^\[\]]+\])?(?:{_SUBSCRIPT})?"
)
_VECTOR = r"\\(?:vec|bar|overline) ?\{?[A-Za-z_\d ]+\}?"
#: A left-hand side that only names what is asked: `x`, `S_{10}`, `f(x)`, `∠A`, `|AB|`, `S.A.`.
NAME = re.compile(
    rf"{SYMBOL}|\|[^|]+\||{_VECTOR}(?: ?\* ?{_VECTOR})?|[A-Z] ?[∩∪] ?[A-Z]|(?:[A-Z]\.)+"
    r"|\\?(?:sin|cos|tan) ?(?:[(<][^,]+,[^,]+[)>]|\([^()]+\))|\\sum.*[A-Za-z]_.*"
)
# The topics of one group exclude one another.
_TOPICS = [
    {
        "increasing": "increas|递增|增区间|增函数|单调(?:性|区间)",
        "decreasing": "decreas|递减|减区间|减函数|单调(?:性|区间)",
    },
    {"maximum": "max|[最极][大值]|最多", "minimum": "min(?!u|or|e)|[最极](?:小(?!正周期)|值)|最少"},
    {"domain": "domain|定义域|دامنه", "range": r"range|值域|\bبرد\b"},
    {
        "mean": r"\bmean\b|expect|期望|平均数|\be[(\[]",
        "variance": r"variance|方差|\bd\(",
        "median": "median|中位数",
        "mode": r"\bmode\b|众数",
        "distribution": r"分布列|\bp\(\w ?=",
    },
    {
        "area": "area|面积|مساحت",
        "perimeter": "perimeter|circumference|周长|محیط",
        "volume": "volume|体积|حجم",
        "radius": "radius|半径|شعاع",
        "diameter": "diameter|直径",
        "centre": "centre|center|圆心",
    },
    {"sine": r"正弦值|\bsin", "cosine": r"余弦值|\bcos", "tangent": r"正切值|\btan\b"},
]
_TOPIC_WORDS = [(topic, re.compile(said)) for group in _TOPICS for topic, said in group.items()]
# Two different names of one of these sorts name different things.
_SORTS = [re.compile(x) for x in (r"[a-zα-ω](?:_.+)?", "∠.+", "[A-Z]{1,2}", r".+\(.+\)", ".+_.+")]


@lru_cache(maxsize=256)
def topics(text: str) -> frozenset[str]:
    """The known nouns that a text speaks of, such as `area` and `maximum`, in English."""
    lower = text.lower()
    return frozenset(topic for topic, said in _TOPIC_WORDS if said.search(lower))


def topics_clash(first: str, second: str) -> bool:
    """Whether two texts speak of things that exclude one another, as area and perimeter do."""
    ours = topics(first)
    if not ours:
        return False
    theirs = topics(second)
    for group in _TOPICS:
        our_share, their_share = ours.intersection(group), theirs.intersection(group)
        if our_share and their_share and our_share.isdisjoint(their_share):
            return True
    return False


@lru_cache(maxsize=256)
def spelling(name: str) -> str:
    """One spelling for `x1` and `x_{1}`, and for `AB`, `|BA|` and `A B`."""
    tree = parse(name.strip("| "))
    return tree if isinstance(tree, str) else re.sub(r"[{}\\]", "", compact(name))


def stem(name: str) -> str:
    """What the roots `x_1` and `x_2` have in common."""
    return re.sub(r"(?<![abSk])_\d", "", spelling(name))


def title(value: Value) -> str:
    """All that a value is called: its label and its name."""
    return f"{value.label} {value.name}".strip()


@lru_cache(maxsize=256)
def terms(text: str) -> frozenset[str]:
    """The symbols, topics, Chinese characters and longer words in a text."""
    symbols = re.findall(rf"(?<![\\A-Za-z])(?:{SYMBOL})(?![A-Za-z])", text)
    said = re.findall(rf"[{HAN}]|[a-z]{{4,}}", re.sub("[的为是值所以因此故]", "", text.lower()))
    return frozenset({*map(spelling, symbols), *topics(text), *said})


def owner(name: str, wanted: Sequence[str]) -> int | None:
    """The one of several titles that has most in common with a name."""
    scores = [0 if topics_clash(name, x) else len(terms(name) & terms(x)) for x in wanted]
    highest = max(scores, default=0)
    return scores.index(highest) if highest and scores.count(highest) == 1 else None


def names_clash(first: Value, second: Value) -> bool:
    """Whether two values are named as different things.

    `x = 3` is not `y = 3`, but `f(x)` and `y`, or `V` and `Volume`, may name one thing.
    """
    if topics_clash(first.label or first.name, second.label or second.name):
        return True
    short, long = sorted((stem(first.name), stem(second.name)), key=len)
    if short == "x" and "(" in long:
        return True
    if long.startswith(re.sub(r"\([a-z]\)", "", short)):
        return False
    if short[0] == "∠" and len(long) == 4 and short == long[0] + long[2]:
        return False  # ∠B may be ∠ABC.
    return any(sort.fullmatch(short) and sort.fullmatch(long) for sort in _SORTS)
