"""Golds that a response might be taken to give: whatever it mentions, alone and in lists."""

import re
from itertools import combinations

from lm_eval_tasks.grading import grade

VALUE = re.compile(
    r"\\frac\{\d+\}\{\d+\}|[(\[]-?\d+, ?-?\d+[)\]]|[a-z] ?[<>] ?-?\d+|y ?= ?\d*x ?[-+] ?\d+"
    r"|(?<![\d.])-?\d+(?:\.\d+)?|\b(?:[Yy]es|[Nn]o|red|blue|green)\b"
)


def rival_golds(row, generator, most=10):
    if row["choices"]:
        return list(dict.fromkeys([row["gold"], *"ABCDE"[: len(row["choices"])]]))
    mentioned = list(dict.fromkeys(reversed(VALUE.findall(row["response"]))))
    last, earlier = mentioned[:4], mentioned[4:]
    lists = [", ".join(reversed(last[:count])) for count in (2, 3) if len(last) >= count]
    drawn = generator.sample(earlier, min(len(earlier), most - len(last) - len(lists)))
    return list(dict.fromkeys([row["gold"], *last, *lists, *drawn]))


def are_one_answer(golds, row):
    """Whether each two golds are one answer: equal, rounded, or the same % or ° in two ways."""

    def is_equal(answer, gold):
        verdict = grade(rf"\boxed{{{answer}}}", gold, row["choices"], row["question"])
        return verdict.correct or verdict.rule.endswith("rounded")

    return all(
        any(is_equal(a + unit, b) for a, b in (pair, pair[::-1]) for unit in ("", "%", "°"))
        for pair in combinations(golds, 2)
    )
