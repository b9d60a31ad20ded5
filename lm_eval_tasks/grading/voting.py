"""Which of several responses give the same answer. Nothing here sees the gold."""

from collections.abc import Sequence

from lm_eval_tasks.grading.comparing.comparison import compare
from lm_eval_tasks.grading.comparing.forms import has_wrong_form, is_copied
from lm_eval_tasks.grading.comparing.precision import Precision
from lm_eval_tasks.grading.comparing.quantities import Context
from lm_eval_tasks.grading.finding.clauses import sentences
from lm_eval_tasks.grading.finding.replies import plain_reply
from lm_eval_tasks.grading.notation import compact
from lm_eval_tasks.grading.options import leading_labels, read_options
from lm_eval_tasks.grading.reading.evaluation import real_value
from lm_eval_tasks.grading.reading.names import stem, topics
from lm_eval_tasks.grading.reading.questions import ParsedQuestion, read_question
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.values import Parts, Quantity, Value, is_read
from lm_eval_tasks.grading.verdict import Labels


def last_words(response: str) -> str | None:
    """What a response votes for if no answer was found in it. A judge may yet grade it."""
    return next(reversed(sentences(plain_reply(response))), None)


def as_option(answer: str, choices: Sequence[str], labels: Labels, *, is_label: bool) -> str:
    """The label of the first option that is this answer, or else the answer as it is."""
    options = read_options(tuple(choices), labels)
    if is_label:
        indices = (leading_labels(answer, options) or [()])[0]
    else:
        indices = options.first_like(options.equal_to(answer))
        indices = () if indices[1:] else indices
    return options.name(options.first_like(indices)) or answer


def camps(
    answers: Sequence[str | None], question: str = "", precision: Precision | None = None
) -> list[int | None]:
    """For each answer, the place of the first that no gold could tell from it.

    A missing answer is in no camp.
    """
    context = Context(read_question(question), precision=precision)
    leaders: dict[str, int] = {}
    found: list[int | None] = []
    for place, answer in enumerate(answers):
        if answer and answer not in leaders:
            firsts = (text for text, leader in leaders.items() if answers[leader] == text)
            equal = next((x for x in firsts if _are_alike(read(answer), read(x), context)), None)
            leaders[answer] = place if equal is None else leaders[equal]
        found.append(leaders[answer] if answer else None)
    return found


def _are_alike(first: Value, second: Value, context: Context) -> bool:
    """Being equal is not enough: `5` equals `5 m`, yet only one of them is right for 5 cm."""
    if not is_read(first) or not is_read(second):
        return compact(first.source).casefold() == compact(second.source).casefold()
    if _presentation(first, context.question) != _presentation(second, context.question):
        return False
    if first.note and second.note and not _are_alike(first.note, second.note, context):
        return False
    if isinstance(first, Parts) and isinstance(second, Parts):
        # A gold may ask for an order, unless the items are alternatives or a set.
        pairs = zip(*(_in_order(side) for side in (first, second)), strict=True)
        return all(_are_alike(ours, theirs, context) for ours, theirs in pairs)
    if context.precision and _round_alike(first, second, context.precision):
        return True
    exact = context._replace(precision=None)
    matches = compare(first, second, exact), compare(second, first, exact)
    if not all(match.same and match.rule != "rounded" for match in matches):
        return False
    # Where the form counts, each must do as the gold of the other.
    return not any(
        is_copied(ours, theirs, context.question) or has_wrong_form(ours, theirs, context.question)
        for ours, theirs in ((first, second), (second, first))
    )


def _presentation(value: Value, question: ParsedQuestion) -> tuple[object, ...]:
    """All that a gold can see of a value, other than what it amounts to."""
    # The question supplies the name and the unit of a value that has none.
    asked = {ask.symbol for ask in question.asks} if len(question.asks) == 1 else set()
    name = "" if stem(value.name) in asked else stem(value.name)
    dress: tuple[object, ...] = type(value), name, topics(value.label), value.note is None
    if isinstance(value, Parts):
        brackets = value.text[0] + value.text[-1] if value.joint == "tuple" else ""
        return *dress, value.joint, value.numbers, len(value.items), brackets
    if isinstance(value, Quantity):
        return *dress, value.unit or question.unit, value.remark.casefold(), value.approximate
    return dress


def _in_order(parts: Parts) -> Sequence[Value]:
    if parts.joint not in ("or", "set"):
        return parts.items
    return sorted(parts.items, key=lambda item: (stem(item.name), _size_of(item) or 0))


def _size_of(value: Value) -> float | None:
    return real_value(value.tree) if isinstance(value, Quantity) else None


def _round_alike(first: Value, second: Value, precision: Precision) -> bool:
    """With a number of decimal places, every gold is a rounded number."""
    ours, theirs = _size_of(first), _size_of(second)
    if precision.places is None or ours is None or theirs is None:
        return False
    rounded = read(f"{ours:.{precision.places}f}")
    return all(compare(x, rounded, Context(precision=precision)).same for x in (first, second))
