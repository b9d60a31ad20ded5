"""What can be told from a gold alone, before there is a response."""

from lm_eval_tasks.grading.phrases import is_known_phrase
from lm_eval_tasks.grading.reading import gold_texts, read
from lm_eval_tasks.grading.values import Numbered, Parts, Proof, Unread, Words, leaves, name_of


def gold_parts(gold: str) -> list[str]:
    """The answers to separate questions in a gold; none if it answers one, as `1 or 3` does."""
    value = read(gold_texts(gold)[0])
    if isinstance(value, Numbered) and value.items[1:]:
        numbers = ("".join(f"({n})" for n in number) for number in value.numbers)
        return [f"{number} {item.text}" for number, item in zip(numbers, value.items, strict=True)]
    if not isinstance(value, Parts) or value.joint not in ("sequence", "list"):
        return []
    named = len({name_of(item) for item in value.items}) == len(value.items)
    return [item.text for item in value.items] if named or value.joint == "sequence" else []


def needs_judge(gold: str) -> bool:
    """Whether the rules cannot read a free-form gold, and so can accept only its own wording."""
    found = [leaf for leaf in leaves(read(gold_texts(gold)[0])) if not isinstance(leaf, Proof)]
    return not found or any(
        isinstance(leaf, Unread | Words) and not is_known_phrase(leaf.text) for leaf in found
    )
