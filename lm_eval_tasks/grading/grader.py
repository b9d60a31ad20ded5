"""Grade a response."""

import re
from collections.abc import Sequence

from lm_eval_tasks.grading.verdict import Labels, Verdict


def resolve_gold(
    gold: str, choices: Sequence[str], labels: Labels = "letters"
) -> tuple[int, ...] | None:
    names = list(("ABCDEFGHIJ" if labels == "letters" else "123456789")[: len(choices)])
    named = re.sub(r"[\s(),]", "", gold)
    if named and all(name in names for name in named):
        return tuple(sorted({names.index(name) for name in named}))
    return (list(choices).index(gold),) if gold in choices else None


def split_choices(question: str) -> tuple[str, list[str]]:
    stem, *options = re.split(r"\n[A-J][:.]", question)
    return stem.strip().removesuffix("Choices:").strip(), [option.strip() for option in options]


def states_answer(
    text: str,
    gold: str,
    choices: Sequence[str] | None = None,
    *,
    gold_indices: Sequence[int] | None = None,
) -> bool:
    return grade(text, gold, choices, gold_indices=gold_indices).correct


def grade(
    response: str,
    gold: str,
    choices: Sequence[str] | None = None,
    question: str | None = None,
    *,
    gold_indices: Sequence[int] | None = None,
    labels: Labels = "letters",
    truncated: bool = False,
) -> Verdict:
    found = re.findall(r"(?:\\boxed\{|[Aa]nswer(?: is|:) *|故选)([^}\n]+)", response)
    if not found:
        return Verdict("no_answer", None, "none")
    answer = found[-1].strip(" .")
    same = answer == gold
    if choices:
        wanted = tuple(gold_indices) if gold_indices else resolve_gold(gold, choices, labels)
        same = resolve_gold(answer, choices, labels) == wanted
    return Verdict("correct" if same else "wrong", answer, "marker/exact")
