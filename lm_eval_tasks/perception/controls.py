"""What replies score that no model wrote, to tell reading a diagram from guessing at it."""

import random
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations

from lm_eval_tasks.core.records import Item
from lm_eval_tasks.facts import POINT, points
from lm_eval_tasks.perception.benchmark import score_stage

CONSTANT_FACTS = 4


def constant_replies(items: Mapping[str, Item]) -> dict[str, str]:
    """The commonest EI facts of the other problems. Counting its own would give a few away."""
    counts = Counter(fact for item in items.values() for fact in set(item.facts["ei"]))
    ranked = sorted(counts, key=lambda fact: (-counts[fact], fact))
    replies = {}
    for name, item in items.items():
        own = set(item.facts["ei"])
        commonest = Counter({fact: counts[fact] for fact in ranked[: CONSTANT_FACTS + len(own)]})
        others = commonest - Counter(own)
        best = sorted(others, key=lambda fact: (-others[fact], fact))
        replies[name] = "; ".join(best[:CONSTANT_FACTS])
    return replies


def shuffled_replies(items: Mapping[str, Item]) -> dict[str, str]:
    """Each problem's own EI facts, with their letters dealt at random, seeded by its id."""
    return {name: _shuffled("; ".join(item.facts["ei"]), name) for name, item in items.items()}


def all_pairs_reply(item: Item) -> str:
    """Joins every two letters of the figure's strokes, which needs only the letters to be read."""
    letters = sorted(set(points("".join(item.drawn.drawn_lines if item.drawn else ()))))
    return "Segments drawn: " + ", ".join(map("".join, combinations(letters, 2)))


def _shuffled(text: str, seed: str) -> str:
    letters = sorted(set(points(text)))
    # Of a generator's methods, only `random` is the same in every version of Python.
    generator = random.Random(seed)
    dealt = dict(zip(letters, sorted(letters, key=lambda _: generator.random()), strict=True))
    return re.sub(POINT, lambda letter: dealt[letter[0]], text)


def ei_f1(item: Item, reply: str) -> float:
    facts = tuple((stage, tuple(own)) for stage, own in item.facts.items())
    return _ei_f1(facts, item.question, reply)


@lru_cache(maxsize=2**15)
def _ei_f1(facts: tuple[tuple[str, tuple[str, ...]], ...], question: str, reply: str) -> float:
    """The runs of one report mostly have the same problems, which are scored only once."""
    return score_stage(reply, "ei", dict(facts), question).f1
