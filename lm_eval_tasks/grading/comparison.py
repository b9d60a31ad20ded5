"""Step 3: compare two values. Kinds that no rule here relates are undecided, never wrong."""

import re
from collections.abc import Sequence

from lm_eval_tasks.grading.expressions import is_figure, variables
from lm_eval_tasks.grading.language import has_words, words
from lm_eval_tasks.grading.matches import STATUS, Context, Match, all_true, any_true, best
from lm_eval_tasks.grading.names import names_clash, same_name, spelling
from lm_eval_tasks.grading.notation import compact
from lm_eval_tasks.grading.phrases import same_phrase
from lm_eval_tasks.grading.quantities import compare_quantities, compare_ratios, quotients
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.regions import MIRRORED, region_of
from lm_eval_tasks.grading.relations import relation_of, same_relation
from lm_eval_tasks.grading.values import (
    Circled,
    Named,
    Numbered,
    Parts,
    Proof,
    Qualified,
    Quantified,
    Quantity,
    Ratio,
    Region,
    Relation,
    Restated,
    Sign,
    Statement,
    Unread,
    Value,
    Words,
    core,
    leaves,
    members,
    name_of,
    variables_of,
)
from lm_eval_tasks.grading.verdict import PartVerdict

_ORDER_MATTERS = re.compile(words("respectively|order|به ترتیب", "分别|依次|顺序|__[^_]+__"))
_ASKS_FOR_FALSE = re.compile(words("false|incorrect|not true", "错误|不正确|不成立|假命题"))
_SET_NOTATION = re.compile(r"[<>≤≥≠∞∪∈∅∖]|\[.*\)|\(.*\]")
_MOST_PARTS = 24


def compare(answer: Value, gold: Value, context: Context) -> Match:
    if answer.text and compact(answer.text) == compact(gold.text):
        return Match(True, "exact")
    if any(isinstance(side, Words | Unread | Proof) for side in (answer, gold)):
        verbal = has_words(answer.text) or has_words(gold.text)
        return Match(same_phrase(answer.text, gold.text), "text" if verbal else "unreadable")
    for rule in (_dummies, _notes, _regions, _relations, _names, _working, _lists):
        if match := rule(answer, gold, context):
            return match
    return _compare_plain(answer, gold, context)


def _dummies(answer: Value, gold: Value, context: Context) -> Match | None:
    if not isinstance(answer, Quantified) and not isinstance(gold, Quantified):
        return None
    ours, theirs = (x.value if isinstance(x, Quantified) else x for x in (answer, gold))
    spare = variables_of(theirs) - variables_of(ours)
    if isinstance(answer, Quantified) and len(spare) == 1:
        ours = _renamed(ours, answer.variable, min(spare))
    match = compare(ours, theirs, context)
    domains = {x.domain for x in (answer, gold) if isinstance(x, Quantified)}
    # In "x > 1, x ∈ Z" the domain is half of the answer.
    restricts = region_of(ours) and domains != {"R"} and type(answer) is not type(gold)
    return Match(None, "condition") if len(domains) > 1 or restricts else match


def _renamed(value: Value, old: str, new: str) -> Value:
    return read(re.sub(rf"(?<![A-Za-z\\]){re.escape(old)}(?![A-Za-z])", lambda _: new, value.text))


def _notes(answer: Value, gold: Value, context: Context) -> Match | None:
    if isinstance(answer, Qualified) and isinstance(gold, Qualified):
        pairs = ((answer.value, gold.value), (answer.note, gold.note))
        return Match(all_true(compare(a, b, context).same for a, b in pairs), "condition")
    noted = answer if isinstance(answer, Qualified) else gold
    if not isinstance(noted, Qualified):
        return None
    if "不唯一" in noted.note.text and noted is gold:
        return Match(compare(answer, noted.value, context).same or None, "example")
    own, condition = region_of(noted.value), region_of(noted.note)
    if own and condition and isinstance(core(noted.value), Relation | Region):
        both = Parts(noted.text, (noted.value, noted.note), "and")
        return compare(both, gold, context) if noted is answer else compare(answer, both, context)
    match, other = (
        compare(x, gold, context) if noted is answer else compare(answer, x, context)
        for x in (noted.value, noted.note)
    )
    if _restates(noted.note, noted.value):
        return best([match, other])
    # A response may add a side condition, but may not drop the gold's.
    added = noted is answer and isinstance(noted.note, Relation | Region | Named | Parts)
    if match.same and added and not same_name(name_of(noted.note) or "?", name_of(answer) or "!"):
        return match
    return match if match.same is False and not other.same else Match(None, "condition")


def _restates(first: Value, second: Value) -> bool:
    """Whether two forms are equal, or one is the other rounded."""
    match = compare(first, second, Context("round", thorough=False))
    return bool(match.same) or match.rule == "rounded"


def _regions(answer: Value, gold: Value, context: Context) -> Match | None:
    explicit = isinstance(answer, Region) or isinstance(gold, Region)
    if not explicit and not _SET_NOTATION.search(answer.text + " " + gold.text):
        return None
    labels = [
        [name_of(x) for x in members(side) if has_words(name_of(x) or "")]
        for side in (answer, gold)
    ]
    if any(labels) and (all(labels) or max(map(len, labels)) > 1):
        return None
    first, second = region_of(answer), region_of(gold)
    if not first or not second:
        return None
    same = first.intervals == second.intervals
    renamed = first.variable and second.variable and names_clash(first.variable, second.variable)
    return Match(None if same and renamed else same, "region")


def _relations(answer: Value, gold: Value, context: Context) -> Match | None:
    if not isinstance(answer, Relation) and not isinstance(gold, Relation):
        return None
    first, second = relation_of(answer), relation_of(gold)
    if first and second:
        return Match(same_relation(first, second), "relation")
    if first and isinstance(gold, Sign):
        return Match(_fills_blank(first, gold, context.question), "sign")
    relation, other = (first, core(gold)) if first else (second, core(answer))
    if not relation or not isinstance(other, Quantity | Ratio):
        return None
    if relation.signs != ("=",):
        return Match(False, "relation")
    left, _, right = relation.text.rpartition("=")
    curve = variables(relation.sides[0]) & {"x", "y"}
    if second and variables_of(other) == {"x"} and (solved := relation_of(read(f"y={other.text}"))):
        return Match(same_relation(solved, second), "relation")
    match = compare(read(right), other, context) if first else compare(other, read(right), context)
    # The 2 in "x² + y² = 2" is an answer only if that sum was asked for.
    asked = compact(left.partition("=")[0]) in compact(context.question)
    if match.same and not asked and (curve or variables_of(other)):
        return Match(None if first or not curve else False, "relation")
    return match


def _fills_blank(relation: Relation, gold: Sign, question: str) -> bool | None:
    """`a < b` gives a sign only once the question shows which side is which."""
    sides = re.split("[<>≤≥≠=]", re.sub(r"[\s_{}]", "", relation.text))
    blanks = re.sub(r"[\s_{}]|\( *\)", "", question)
    if len(sides) == 2 and (sides[0] + sides[1] in blanks) != (sides[1] + sides[0] in blanks):
        sign = relation.signs[0]
        return gold.text == (sign if sides[0] + sides[1] in blanks else sign.translate(MIRRORED))
    return None


def _names(answer: Value, gold: Value, context: Context) -> Match | None:
    if not isinstance(answer, Named):
        return compare(answer, gold.value, context) if isinstance(gold, Named) else None
    if not isinstance(gold, Named):
        return compare(answer.value, gold, context)
    calls = [re.fullmatch(r"(\w)\(([a-z])\)", x.name) for x in (answer, gold)]
    if calls[0] and calls[1] and calls[0][2] not in {calls[1][2], *variables_of(gold)}:
        if calls[1][2] in variables_of(answer):
            return Match(None, "name")
        answer = _renamed(answer, calls[0][2], calls[1][2])
        if not isinstance(answer, Named):
            return Match(None, "name")
    match = compare(answer.value, gold.value, context)
    if match.same and names_clash(answer.name, gold.name):
        return Match(False if {answer.name, gold.name} <= set("xyz") else None, "name")
    first, second = relation_of(answer), relation_of(gold)
    if match.same is False and first and second and variables_of(gold):
        return Match(same_relation(first, second), "relation")
    return match


def _working(answer: Value, gold: Value, context: Context) -> Match | None:
    if isinstance(gold, Restated):
        return best(compare(answer, form, context) for form in reversed(gold.forms))
    if not isinstance(answer, Restated):
        return None
    *earlier, last = answer.forms
    kept = [last, *(form for form in earlier[-2:] if "." in last.text and _restates(last, form))]
    return best(compare(form, gold, context) for form in kept)


def _lists(answer: Value, gold: Value, context: Context) -> Match | None:
    if isinstance(gold, Circled) or isinstance(answer, Circled):
        return None
    given: Sequence[Value]
    wanted: Sequence[Value]
    given, wanted = (x.items if isinstance(x, Parts | Numbered) else (x,) for x in (answer, gold))
    if given == (answer,) and wanted == (gold,):
        return None
    joints = [x.joint if isinstance(x, Parts) else "sequence" for x in (answer, gold)]
    if len(given) != len(wanted):
        given, wanted = (_spread(side) for side in (answer, gold))
    if len(given) == 1 and len(wanted) > 1 and re.fullmatch(r"[-\d]+(?:,\d{3})+", answer.text):
        # Beside a list, the comma in "100,120" separates values, not thousands.
        return compare(read(answer.text.replace(",", ", ")), gold, context)
    if len(members(answer)) > 1 == len(members(gold)) and _holds_tuples(answer):
        given, wanted = members(answer), [gold]
    elif len(members(gold)) > 1 == len(members(answer)) and _holds_tuples(gold):
        given, wanted = [answer], members(gold)
    if max(len(given), len(wanted)) > _MOST_PARTS:
        return Match(None, "too_large")
    table = [[compare(a, b, context).same for a in given] for b in wanted]
    if len(given) != len(wanted):
        return _unequal_lists(given, wanted, table, joints[0])
    if (
        joints == ["tuple", "tuple"]
        and answer.text[0] + answer.text[-1] != gold.text[0] + gold.text[-1]
    ):
        return Match(False, "brackets")
    if "tuple" in joints and {"or", "set"} & set(joints):
        return Match(False, "brackets")
    order, sure = _pairing(given, wanted, table, joints, context)
    results = [table[row][column] for row, column in enumerate(order)]
    parts = tuple(
        PartVerdict(item.text, STATUS[same], given[column].text)
        for item, same, column in zip(wanted, results, order, strict=True)
    )
    same = all_true(results)
    return Match(
        None if same and not sure else same, "parts", () if joints[1] == "tuple" else parts
    )


def _spread(value: Value) -> Sequence[Value]:
    return value.items if isinstance(value, Parts) and members(value) == [value] else members(value)


def _holds_tuples(value: Value) -> bool:
    return all(isinstance(core(member), Parts) for member in members(value))


Table = list[list[bool | None]]


def _unequal_lists(
    given: Sequence[Value], wanted: Sequence[Value], table: Table, joint: str
) -> Match:
    found = [any_true(row) for row in table]
    parts = tuple(PartVerdict(x.text, STATUS[same]) for x, same in zip(wanted, found, strict=True))
    bracketed = joint in ("tuple", "set") and len(given) > 1
    # "x₁ = x₂ = 3" and "x = 3" say the same, and so do "1/2 or 0.5" and "1/2".
    if all(map(all, table)) and not bracketed and (len(wanted) == 1 or all(map(name_of, wanted))):
        return Match(True, "restated")
    if len(wanted) == 1 and any(found) and all(_restates(x, given[0]) for x in given[1:]):
        return Match(None if bracketed else True, "restated")
    # "x = 3, y = 4" may give the value that was asked for beside another.
    names = {re.sub(r"_\d$", "", spelling(name)) for x in given if (name := name_of(x))}
    extra = all(found) and (len(names) > 1 or joint == "sequence") and joint != "or"
    vague = any(isinstance(leaf, Words | Unread) for x in (*given, *wanted) for leaf in leaves(x))
    unlike = all(same is None for row in table for same in row)
    return Match(None if extra or vague or unlike else False, "parts", parts if parts[1:] else ())


def _pairing(
    given: Sequence[Value],
    wanted: Sequence[Value],
    table: Table,
    joints: Sequence[str],
    context: Context,
) -> tuple[list[int], bool]:
    """Which of the answer's items goes with each of the gold's, and whether that is certain."""
    in_order = list(range(len(wanted)))
    ours, theirs = ([name_of(item) or "" for item in side] for side in (given, wanted))
    if joints[1] == "tuple" and not any(theirs):
        theirs = list("xyz"[: len(wanted)]) if set(ours) <= set("xyz") else theirs
    roots = all(re.fullmatch(r"x(?:_\d)?|", spelling(name)) for name in ours + theirs)
    by_name = [
        [n for n, our in enumerate(ours) if our and name and same_name(our, name)]
        for name in theirs
    ]
    if not roots and sorted(by_name) == [[n] for n in in_order]:
        return [n for [n] in by_name], True
    # Two sets of labels that cannot be matched leave the order in doubt.
    sure = not all(map(has_words, ours + theirs))
    if {"sequence", "tuple"} & set(joints) or all(table[n][n] for n in in_order):
        return in_order, sure
    if "or" not in joints and "set" not in joints and _ORDER_MATTERS.search(context.question):
        return in_order, sure
    order, free = [], list(in_order)
    for row in table:
        order.append(min(free, key=lambda n: (True, None, False).index(row[n])))
        free.remove(order[-1])
    # The gold "a = 1, b = 2" is not plainly given by "2, 1".
    return order, sure and (roots or len(set(theirs)) == 1 or all(ours))


def _compare_plain(answer: Value, gold: Value, context: Context) -> Match:
    match answer, gold:
        case Quantity(), Quantity():
            spelt = all(is_figure(x.tree) and x.text[0].isupper() for x in (answer, gold))
            # BA is the segment AB, but not the ordering AB.
            if spelt and sorted(compact(answer.text)) == sorted(compact(gold.text)):
                segment = len(compact(gold.text)) == 2 and not _ORDER_MATTERS.search(
                    context.question
                )
                return Match(segment or None, "name")
            return compare_quantities(answer, gold, context)
        case Ratio(), Ratio():
            return compare_ratios(answer, gold)
        case (Ratio(), Quantity()) | (Quantity(), Ratio()):
            a, b = (_as_quantity(side) for side in (answer, gold))
            return compare_quantities(a, b, context) if a and b else Match(False, "ratio")
        case Statement(), Statement():
            return Match(answer.meaning == gold.meaning, "geometry")
        case Sign(), Sign():
            return Match(False, "sign")
        case (Circled(), _) | (_, Circled()):
            first, second = _chosen(answer, context), _chosen(gold, context)
            return Match(None if first is None or second is None else first == second, "circled")
        case (Region(), Quantity()) | (Quantity(), Region()):
            return Match(False, "region")
    return Match(None, "unlike")


def _as_quantity(value: Value) -> Quantity | None:
    if isinstance(value, Ratio) and len(value.terms) == 2:
        return Quantity(value.text, value.text, quotients(value)[0])
    return value if isinstance(value, Quantity) else None


def _chosen(value: Value, context: Context) -> frozenset[int] | None:
    if isinstance(value, Circled):
        return (
            value.denied
            if value.denied and _ASKS_FOR_FALSE.search(context.question)
            else value.chosen
        )
    numbers = [member.text for member in members(value)]
    return frozenset(map(int, numbers)) if all(map(str.isdecimal, numbers)) else None
