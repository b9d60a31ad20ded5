"""Whether an answer of the right value does what the question says: compute, solve or factor."""

import re
from fractions import Fraction
from functools import lru_cache

from lm_eval_tasks.grading.comparing.relations import same_relation
from lm_eval_tasks.grading.language import spans_between, words, words_in
from lm_eval_tasks.grading.notation import CACHE_SIZE, compact, trim
from lm_eval_tasks.grading.reading.evaluation import identical
from lm_eval_tasks.grading.reading.expressions import Expression, Operation, parse, variables
from lm_eval_tasks.grading.reading.questions import ParsedQuestion
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.values import Quantity, Relation, Value, members

_TRANSFORMS = re.compile(
    words(
        "compute|calculate|evaluate|simplify|solve|factor(?:i[sz]e)?|expand|rationali[sz]e"
        "|what is|value of|find|determine",
        r"计算|化简|分解|展开|解[方不]|求|结果|的值|解集|= ?(?:_|\?|\( *\)|$)|حاصل",
    )
)
_FACTORS = re.compile(words("factor(?:i[sz]e)?(?! of)|factored form", "因式分解|分解因式"))
_EXPANDS = re.compile(words("expand(?:ed)?", "展开(?!式|图)"))
_REDUCES = re.compile(words("simplify|simplest form|lowest terms|reduce", "最简|化简|约分"))
_OPERATES = re.compile(r"(?<=.)[-+*/^!(]|√|\\|[a-z]")
_FRACTION = re.compile(r"-?(?:(\d+)/(\d+)|\\frac\{(\d+)\}\{(\d+)\})")


def is_copied(answer: Value, gold: Value, question: ParsedQuestion) -> bool:
    """Whether an answer is still the question's own expression, while the gold has moved on."""
    if not _OPERATES.search(answer.text) or not _TRANSFORMS.search(question.request):
        return False
    posed = _expressions_in(question)
    return any(
        _repeats(item, own) and not any(_repeats(x, own) for x in members(gold))
        for item in members(answer)
        for own in posed
    )


def has_wrong_form(answer: Value, gold: Value, question: ParsedQuestion) -> bool:
    """Whether an answer is less factored, expanded or reduced than the question and gold are."""
    if not isinstance(answer, Quantity) or not isinstance(gold, Quantity):
        return False
    if answer.tree is None or gold.tree is None or answer.tree == gold.tree:
        return False
    if variables(gold.tree):
        if _FACTORS.search(question.request):
            return _factors(answer.tree) < _factors(gold.tree)
        unexpanded = "(" in answer.amount and "(" not in gold.amount
        return unexpanded and bool(_EXPANDS.search(question.request))
    unreduced = _is_reducible(answer.amount) and not _is_reducible(gold.amount)
    return unreduced and bool(_REDUCES.search(question.request))


def _outline(value: Quantity) -> str:
    """What two values have in common if they are written alike, in any order of terms."""
    return compact(value.text) if value.tree is None else _sorted(value.tree)


@lru_cache(maxsize=CACHE_SIZE)
def _expressions_in(question: ParsedQuestion) -> list[Value]:
    """The calculations, equations and inequalities that a question writes out."""
    text = " ".join(question.sentences[-3:])
    spans = (text[start:end] for start, end in spans_between(words_in(text), len(text)))
    bare = (trim(re.sub(r"[ =?.]*(?:_{2,}|\( *\))?[ ?.]*$", "", span)) for span in spans)
    values = (x for span in bare if _OPERATES.search(span) for x in members(read(span)))
    return [value for value in values if _is_compound(value)]


def _is_compound(value: Value) -> bool:
    if isinstance(value, Relation):
        return sum(map(_size, value.sides)) > len(value.sides)
    if not isinstance(value, Quantity) or value.name:
        return False
    return value.tree is None or _size(value.tree) > 1


def _repeats(value: Value, posed: Value) -> bool:
    """Whether a value equals what was posed, and is written no more simply."""
    if isinstance(value, Relation) and isinstance(posed, Relation):
        unsolved = not any(isinstance(side, str) for side in value.sides)
        return unsolved and bool(same_relation(value, posed))
    if not isinstance(value, Quantity) or not isinstance(posed, Quantity):
        return False
    if _outline(value) == _outline(posed):
        return True
    ours = parse(value.amount)
    theirs = posed.tree
    if ours is None or theirs is None or variables(theirs):
        return False
    return (
        _size(ours) >= _size(theirs) and _is_a_calculation(value) and bool(identical(ours, theirs))
    )


def _is_a_calculation(value: Quantity) -> bool:
    """Whether a constant could be worked out further, unlike 5/6 and 2√2."""
    is_rational = not re.search(r"[√πa-z]", value.amount.replace(r"\frac", ""))
    return is_rational and not _FRACTION.fullmatch(compact(value.amount))


def _size(tree: Expression) -> int:
    """How many numbers, letters and functions an expression has."""
    if not isinstance(tree, Operation):
        return 1
    size = sum(map(_size, tree.operands))
    is_function = tree.name not in ("+", "*", "^", "negate", "reciprocal")
    return size + 1 if is_function else size


def _sorted(tree: Expression) -> str:
    if not isinstance(tree, Operation):
        return str(tree)
    operands = [_sorted(operand) for operand in tree.operands]
    if tree.name in ("+", "*"):
        operands.sort()
    return f"{tree.name}({','.join(operands)})"


def _factors(tree: Expression) -> int:
    """How many factors with a variable in them a product is written with."""
    if not variables(tree):
        return 0
    match tree:
        case Operation("*" | "negate" | "reciprocal", operands):
            return sum(map(_factors, operands))
        case Operation("^", (base, Fraction() as power)):
            return _factors(base) * max(int(power), 1)
    return 1


def _is_reducible(amount: str) -> bool:
    fraction = _FRACTION.fullmatch(compact(amount))
    if not fraction:
        return False
    numerator, denominator = (int(term) for term in fraction.groups() if term)
    return denominator > 0 and Fraction(numerator, denominator).denominator != denominator
