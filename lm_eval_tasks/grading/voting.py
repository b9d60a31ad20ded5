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
    """The last sentence, which a response votes for if no answer was found in it."""
    lines = sentences(plain_reply(response))
    return lines[-1] if lines else None


def as_option(answer: str, choices: Sequence[str], labels: Labels, *, is_label: bool) -> str:
    """The label of the first option that is this answer, or else the answer as it is."""
    options = read_options(tuple(choices), labels)
    if is_label:
        found = leading_labels(answer, options)
        indices = found.indices if found else ()
    else:
        equal = options.first_like(options.equal_to(answer))
        indices = equal if len(equal) == 1 else ()
    return options.name(options.first_like(indices)) or answer


def camps(
    answers: Sequence[str | None], question: str = "", precision: Precision | None = None
) -> list[int | None]:
    """Group equal answers: for each, the index of the first that no gold could tell from it.

    A missing answer is in no group.
    """
    context = Context(read_question(question), precision=precision)
    group_of: dict[str, int] = {}
    firsts: list[str] = []
    for index, answer in enumerate(answers):
        if not answer or answer in group_of:
            continue
        for first in firsts:
            if _are_alike(read(answer), read(first), context):
                group_of[answer] = group_of[first]
                break
        else:
            group_of[answer] = index
            firsts.append(answer)
    return [group_of[answer] if answer else None for answer in answers]


def _are_alike(first: Value, second: Value, context: Context) -> bool:
    """Whether every gold would give two answers the same mark.

    Being equal is not enough: `5` equals `5 m`, yet only one of them is right for 5 cm.
    """
    if not is_read(first) or not is_read(second):
        return compact(first.source).casefold() == compact(second.source).casefold()
    if _presentation(first, context.question) != _presentation(second, context.question):
        return False
    if first.note and second.note and not _are_alike(first.note, second.note, context):
        return False
    if isinstance(first, Parts) and isinstance(second, Parts):
        # A gold may ask for an order, unless the items are alternatives or a set.
        pairs = zip(_in_order(first), _in_order(second), strict=True)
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
    shared: tuple[object, ...] = type(value), name, topics(value.label), value.note is None
    if isinstance(value, Parts):
        brackets = value.text[0] + value.text[-1] if value.joint == "tuple" else ""
        return *shared, value.joint, value.numbers, len(value.items), brackets
    if isinstance(value, Quantity):
        return *shared, value.unit or question.unit, value.remark.casefold(), value.approximate
    return shared


def _in_order(parts: Parts) -> Sequence[Value]:
    if parts.joint not in ("or", "set"):
        return parts.items
    return sorted(parts.items, key=lambda item: (stem(item.name), _size_of(item) or 0))


def _size_of(value: Value) -> float | None:
    return real_value(value.tree) if isinstance(value, Quantity) else None


def _round_alike(first: Value, second: Value, precision: Precision) -> bool:
    """Whether two numbers round to the same, if the precision is in decimal places."""
    ours, theirs = _size_of(first), _size_of(second)
    if precision.places is None or ours is None or theirs is None:
        return False
    rounded = read(f"{ours:.{precision.places}f}")
    return all(compare(x, rounded, Context(precision=precision)).same for x in (first, second))
