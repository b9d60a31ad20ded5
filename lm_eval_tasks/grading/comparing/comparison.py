"""Compare two values. Kinds that no rule here relates are undecided, never wrong."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.comparing.quantities import Context, compare_amounts
from lm_eval_tasks.grading.comparing.relations import relation_of, same_relation
from lm_eval_tasks.grading.language import either, words
from lm_eval_tasks.grading.notation import compact
from lm_eval_tasks.grading.reading.evaluation import identical
from lm_eval_tasks.grading.reading.expressions import Operation, parse, variables
from lm_eval_tasks.grading.reading.names import (
    names_clash,
    owner,
    spelling,
    stem,
    terms,
    title,
    topics,
    topics_clash,
)
from lm_eval_tasks.grading.reading.questions import ParsedQuestion
from lm_eval_tasks.grading.reading.reader import are_named_apart, read
from lm_eval_tasks.grading.reading.regions import MIRRORED, region_of
from lm_eval_tasks.grading.reading.values import (
    Joint,
    Parts,
    Proof,
    Quantity,
    Ratio,
    Region,
    Relation,
    Statement,
    Value,
    Words,
    is_read,
    members,
    variables_of,
)
from lm_eval_tasks.grading.verdict import (
    BEST_FIRST,
    STATUS,
    Match,
    PartVerdict,
    all_true,
    any_true,
    best,
)
from mathflow_models.text import HAN

QUICK = Context(thorough=False)
_ROUNDING = Context(ParsedQuestion("round"), thorough=False)
_SET_NOTATION = re.compile(r"[<>≤≥≠∞∪∈∅∖]|\[.*\)|\(.*\]")
# A clause that says something itself may be the answer, with the last one a remark on it.
_EARLIER_CLAUSE = rf"(?:{language.LINK}|[{HAN}].{{6}}).*,"
_IN_DOUBT = re.compile(
    either(language.UNSURE, language.JOIN, words("whether|none|no", "是否"), _EARLIER_CLAUSE)
)
_NOT_UNIQUE = re.compile("(?:答案)?不唯一|not unique")
_FUNCTION = re.compile(r"\w\(([a-z])\)")
_DIRECTION = re.compile(language.DIRECTION)
_MOST_PARTS = 24
_UNORDERED = frozenset({"or", "set"})
_ORDERED = frozenset({"sequence", "tuple"})

#: Whether each item of the gold (a row) is the same as each item of the answer (a column).
_Agreement = list[list[bool | None]]


def compare(answer: Value, gold: Value, context: Context) -> Match:
    """Whether an answer is the same as a gold, by the first rule that applies to their kinds."""
    if answer.source and compact(answer.source) == compact(gold.source.replace("\n", " ")):
        return Match(True, "exact")
    if answer.note or gold.note:
        return _noted(answer, gold, context)
    if isinstance(answer, Words | Proof) or isinstance(gold, Words | Proof):
        return Match(True if same_phrase(answer.source, gold.source) else None, "text")
    match = (
        _regions(answer, gold, context)
        or _functions(answer, gold, context)
        or _equations(answer, gold, context)
        or _statements(answer, gold, context)
        or _lists(answer, gold, context)
        or compare_amounts(answer, gold, context)
        or Match(None, "unlike")
    )
    if not match.same:
        return match
    if match.rule != "relation" and title(answer) and title(gold) and names_clash(answer, gold):
        if {answer.name, gold.name} <= set("xyz"):
            return Match(False, "name")
        if not _are_free_names(answer, gold, context.question):
            return Match(None, "name")
    # "Left by 3" is not given by "3", nor by "right by 3".
    return Match(None, "direction") if _directions(gold) - _directions(answer) else match


def _directions(value: Value) -> set[str]:
    return set(_DIRECTION.findall(value.source.casefold()))


def _are_free_names(answer: Value, gold: Value, question: ParsedQuestion) -> bool:
    """Whether each side made up its own name for what the question leaves unnamed."""
    if not question.asks or topics_clash(title(answer), title(gold)):
        return False
    used = terms(question.text)
    return all("_" in x.name and spelling(x.name) not in used for x in (answer, gold))


def same_phrase(answer: str, gold: str) -> bool:
    """Whether the answer is the gold, or a plain sentence that ends by asserting it."""

    def plain(text: str) -> str:
        text = re.sub(r"\b(?:the|an?(?= [a-z]{3})|is|are) ", "", text.strip().casefold())
        return re.sub(r"(?<!\d)[\s.,;!?'\"。、]|[\s.,;!?'\"。、](?!\d)", "", text) or text

    doubt = _IN_DOUBT.search(answer)
    links = re.finditer(language.LINK, answer[: doubt.start() if doubt else None])
    endings = [answer, *(answer[link.end() :] for link in links)]
    if re.fullmatch(rf"[{HAN}]{{4,}}", gold) and not _IN_DOUBT.search(answer[: -len(gold)]):
        endings.append(answer[-len(gold) :])
    return bool(gold) and plain(gold) in map(plain, endings)


def _noted(answer: Value, gold: Value, context: Context) -> Match:
    """Compare values of which one at least has a side condition or a second form."""
    ours, theirs = (replace(side, note=None, source=side.text) for side in (answer, gold))
    # Where the answer is not unique, one that differs from an example may still be right.
    if gold.note and _NOT_UNIQUE.search(gold.note.text):
        return Match(True if compare(answer, theirs, context).same else None, "example")
    if answer.note and _NOT_UNIQUE.fullmatch(answer.note.text):
        return Match(True if compare(ours, gold, context).same else None, "example")
    if answer.note and restates(answer.note, ours):
        return best(compare(form, gold, context) for form in (ours, answer.note))
    if gold.note and restates(gold.note, theirs):
        return best(compare(answer, form, context) for form in (theirs, gold.note))
    first, second = region_of(answer), region_of(gold)
    if first and second and _SET_NOTATION.search(ours.text + theirs.text):
        return compare(first, second, context)
    if isinstance(answer.note, Statement) and answer.note.name:
        # "2nπ, n ∈ Z" is "2kπ, k ∈ Z".
        only_in_gold = variables_of(gold) - variables_of(answer)
        if len(only_in_gold) == 1:
            ours = replace(_renamed(ours, answer.note.name, min(only_in_gold)), name=ours.name)
    match = compare(ours, theirs, context)
    if match.same is False:
        crossed = ((answer.note, theirs), (ours, gold.note))
        rival = any(a and b and compare(a, b, context).same for a, b in crossed)
        return Match(None, "condition") if rival else match
    if answer.note and gold.note:
        notes = compare(replace(answer.note, name=""), replace(gold.note, name=""), context)
        return Match(True if match.same and notes.same else None, "condition")
    # A response may add a condition on a variable, but may drop only the gold's "k ∈ Z".
    is_harmless = _is_idle_domain(answer.note or gold.note, ours) or _adds_a_condition(answer)
    return match if is_harmless else Match(None, "condition")


def _is_idle_domain(note: Value | None, value: Value) -> bool:
    """Whether a note only gives the domain of a parameter, as `k ∈ Z` does after `2kπ`."""
    if not isinstance(note, Statement) or note.sort != "domain":
        return False
    # In "x > 1, x ∈ Z" the domain is half of the answer.
    region = region_of(value)
    return region is None or region.name not in ("", note.name)


def _adds_a_condition(answer: Value) -> bool:
    """Whether an answer's note is a condition, and no second value for the same thing."""
    note = answer.note
    if not isinstance(note, Relation | Region | Parts | Quantity):
        return False
    if isinstance(note, Relation) or stem(note.name) not in ("", stem(answer.name)):
        return True
    return isinstance(note, Parts) and all(map(_is_a_condition, members(note)))


def _is_a_condition(value: Value) -> bool:
    return bool(value.name) or isinstance(value, Relation | Region | Statement)


def restates(first: Value, second: Value) -> bool:
    """Whether two forms are equal, or one is the other rounded."""
    match = compare(first, second, _ROUNDING)
    return bool(match.same) or match.rule == "rounded"


def _renamed(value: Value, old: str, new: str) -> Value:
    return read(re.sub(rf"(?<![A-Za-z\\]){re.escape(old)}(?![A-Za-z])", lambda _: new, value.text))


def _regions(answer: Value, gold: Value, context: Context) -> Match | None:
    """Compare sets of real numbers. Like the rules below, it gives None for other kinds."""
    explicit = isinstance(answer, Region) or isinstance(gold, Region)
    if not explicit and not _SET_NOTATION.search(answer.text + " " + gold.text):
        return None
    first, second = (region_of(_as_asked(side, context.question)) for side in (answer, gold))
    if first and second:
        same = first.intervals == second.intervals
        return Match(None if same and names_clash(first, second) else same, "region")
    number = isinstance(gold if first else answer, Quantity)
    return Match(False, "region") if explicit and number else None


def _as_asked(value: Value, question: ParsedQuestion) -> Value:
    """A value with one letter for the expression whose range is asked for: `1 < a + b < 2`."""
    if not isinstance(value, Relation) or all(isinstance(x, str | Fraction) for x in value.sides):
        return value
    symbols = (parse(ask.symbol) for ask in question.asks if ask.family == "range")
    asked = [tree for tree in symbols if isinstance(tree, Operation)]
    return replace(value, sides=tuple("t" if side in asked else side for side in value.sides))


def _functions(answer: Value, gold: Value, context: Context) -> Match | None:
    """Compare functions whose arguments differ in name: `g(x) = 2x` is `g(t) = 2t`."""
    ours, theirs = _FUNCTION.fullmatch(answer.name), _FUNCTION.fullmatch(gold.name)
    if not ours or not theirs or ours[1] == theirs[1]:
        return None
    if theirs[1] in variables_of(answer):
        return Match(None, "variable")
    return compare(_renamed(answer, ours[1], theirs[1]), gold, context)


def _equations(answer: Value, gold: Value, context: Context) -> Match | None:
    """Compare two relations, or one with the value that it gives."""
    first, second = relation_of(answer), relation_of(gold)
    explicit = isinstance(answer, Relation) or isinstance(gold, Relation)
    # "y = 2x" and "x = y/2" are one line, although each names a different value.
    if first and second and (explicit or answer.name in variables_of(gold)):
        return Match(same_relation(first, second), "relation")
    relation, other = (first, gold) if first else (second, answer)
    if not explicit or not relation or not isinstance(other, Quantity | Ratio):
        return None
    if relation.signs != ("=",):
        return Match(False, "relation")
    if second and variables_of(other) == {"x"} and (line := relation_of(read(f"y={other.text}"))):
        return Match(same_relation(line, second), "relation")
    sides = re.split("[=≈]", relation.text)
    right = read(sides[-1])
    match = compare(right, other, context) if first else compare(other, right, context)
    # The 2 in "x² + y² = 2" is an answer only if that sum was asked for.
    asked = compact(sides[0]) in compact(context.question.text) or identical(*relation.sides)
    may_be_a_curve = variables(relation.sides[0]) & {"x", "y"} or variables_of(other)
    if match.same and not asked and may_be_a_curve:
        return Match(None, "relation")
    return match


def _statements(answer: Value, gold: Value, context: Context) -> Match | None:
    """Compare a statement with another, or with what may be another way to write it."""
    if not isinstance(gold, Statement):
        marks = isinstance(answer, Statement) and answer.sort == "circled"
        return _statements(gold, answer, context) if marks else None
    if isinstance(answer, Statement) and answer.sort == gold.sort:
        return Match(answer.meaning == gold.meaning, gold.sort)
    if gold.sort == "circled" and all(x.text.isdecimal() for x in members(answer)):
        return Match({int(x.text) for x in members(answer)} == gold.meaning, gold.sort)
    # "a < b" gives a sign only once the question shows which side is which.
    sides = re.split("([<>≤≥≠=])", re.sub(r"[\s_{}]", "", answer.source))
    blanks = re.sub(r"[\s_{}]|\( *\)|\\underline", "", context.question.text)
    if gold.sort == "sign" and len(sides) == 3:
        left, sign, right = sides
        forwards = left + right in blanks
        backwards = right + left in blanks
        if forwards != backwards:
            return compare(read(sign if forwards else sign.translate(MIRRORED)), gold, context)
    return Match(None, "unlike")


def _lists(answer: Value, gold: Value, context: Context) -> Match | None:
    """Compare several values item by item."""
    if not isinstance(answer, Parts) and not isinstance(gold, Parts):
        return None
    if isinstance(gold, Parts) and _restates_itself(gold) and len(members(answer)) < 2:
        return best(compare(answer, form, context) for form in gold.items)
    if not isinstance(answer, Parts) and re.fullmatch(r"[-\d]+(?:,\d{3})+", answer.text):
        # Beside a list, the comma in "100,120" separates values, not thousands.
        return compare(read(answer.text.replace(",", ", ")), gold, context)
    given, wanted = _items(answer, gold), _items(gold, answer)
    if len(given) > len(wanted):
        given = [item for item in given if not _is_beside_the_point(item, gold)] or given
    elif len(given) < len(wanted):
        wanted = [item for item in wanted if not _says_there_is_none(item)] or wanted
    if max(len(given), len(wanted)) > _MOST_PARTS:
        return Match(None, "too_large")
    joints = _joint_of(answer), _joint_of(gold)
    answer_joint, gold_joint = joints
    table = [[compare(a, b, context).same for a in given] for b in wanted]
    if len(given) != len(wanted):
        return _unequal_lists(given, wanted, table, answer_joint)
    brackets = {side.text[0] + side.text[-1] for side in (answer, gold) if side.text[0] in "(["}
    if "tuple" in joints and (_UNORDERED.intersection(joints) or len(brackets) > 1):
        return Match(False, "brackets")
    order, sure = _pairing(given, wanted, table, joints, context)
    # "5 or 3" does not say which of two things has which value.
    are_apart = isinstance(gold, Parts) and (gold.numbers or are_named_apart(list(wanted)))
    if answer_joint == "or" and gold_joint != "or" and are_apart:
        return Match(None, "parts")
    results = [table[row][column] for row, column in enumerate(order)]
    parts = tuple(
        PartVerdict(item.source, STATUS[same], given[column].source)
        for item, same, column in zip(wanted, results, order, strict=True)
    )
    same = all_true(results)
    if same and not sure:
        same = None
    # The coordinates of a point are not parts of an answer.
    return Match(same, "parts", () if gold_joint == "tuple" else parts)


def _joint_of(value: Value) -> Joint:
    return value.joint if isinstance(value, Parts) else "sequence"


def _is_beside_the_point(item: Value, gold: Value) -> bool:
    """Whether an item says "there is no maximum", or is a table that the gold only refers to."""
    is_referred_to = "distribution" in topics(item.name) and "分布列见" in gold.source
    return is_referred_to or _says_there_is_none(item)


def _says_there_is_none(item: Value) -> bool:
    return isinstance(item, Region) and not item.intervals and bool(topics(item.label))


def _restates_itself(value: Parts) -> bool:
    """Whether "or" joins forms of one value, as in `1/2 or 0.5`."""
    return value.joint == "or" and all(restates(x, value.items[0]) for x in value.items[1:])


def _items(value: Value, other: Value) -> Sequence[Value]:
    """What a value lists. Beside a list of points, a point is one item and not two."""
    if not isinstance(value, Parts):
        return [value]
    if value.joint == "set" or (isinstance(other, Parts) and len(other.items) == len(value.items)):
        others = members(other)
        nested = len(others) > 1 and all(isinstance(member, Parts) for member in others)
        return [value] if value.joint == "tuple" and nested else value.items
    alone = value.joint == "tuple" and not any(isinstance(x, Parts) for x in members(other)[1:])
    return value.items if alone else members(value)


def _unequal_lists(
    given: Sequence[Value], wanted: Sequence[Value], table: _Agreement, joint: str
) -> Match:
    """Compare lists of different lengths, which are the same only if one repeats itself."""
    found = [any_true(row) for row in table]
    # "x₁ = x₂ = 3" and "x = 3" say the same, and so do "1/2 or 0.5" and "1/2".
    repeats = len(wanted) == 1 and any(found) and all(restates(x, given[0]) for x in given[1:])
    if repeats or (all(map(all, table)) and all(item.name for item in wanted)):
        return Match(None if joint in ("tuple", "set") else True, "restated")
    # "x = 3, y = 4" may give the value that was asked for beside another.
    apart = len({stem(item.name) or topics(item.label) or "" for item in given}) > 1
    extra = all(found) and joint != "or" and (apart or joint == "sequence")
    vague = not all(map(is_read, (*given, *wanted))) or all(None in row for row in table)
    parts = tuple(
        PartVerdict(x.source, STATUS[same]) for x, same in zip(wanted, found, strict=True)
    )
    return Match(None if extra or vague else False, "parts", parts if len(parts) > 1 else ())


def _pairing(
    given: Sequence[Value],
    wanted: Sequence[Value],
    table: _Agreement,
    joints: Sequence[str],
    context: Context,
) -> tuple[list[int], bool]:
    """Which of the answer's items goes with each of the gold's, and whether that is certain."""
    in_order = list(range(len(wanted)))
    titles = [title(item) for item in wanted]
    _, gold_joint = joints
    if gold_joint == "tuple" and not any(titles):
        titles = list("xyz"[: len(wanted)])
    elif not are_named_apart(list(wanted)):
        titles = []
    owners = [owner(title(item), titles) if titles else None for item in given]
    if set(owners) == set(in_order):
        return [owners.index(n) for n in in_order], True
    # Labels that cannot all be matched leave the order in doubt.
    sure = all(n in (None, column) for column, n in enumerate(owners))
    sure = sure and not all(item.label and titles for item in (*given, *wanted))
    may_have_order = _UNORDERED.isdisjoint(joints)
    order_is_asked = may_have_order and re.search(language.IN_ORDER, context.question.text)
    if order_is_asked or _ORDERED.intersection(joints) or all(table[n][n] for n in in_order):
        return in_order, sure
    order: list[int] = []
    for row in table:
        free = (column for column in in_order if column not in order)
        order.append(min(free, key=lambda column: BEST_FIRST.index(row[column])))
    # The gold "a = 1, b = 2" is not plainly given by "2, 1".
    return order, not titles
