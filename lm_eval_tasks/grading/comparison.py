"""Compare a chosen answer with the gold: by parts, as sets, as relations, then as values."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from lm_eval_tasks.grading.characters import CIRCLED, HAN, PERSIAN, normalise
from lm_eval_tasks.grading.expressions import parse, variables
from lm_eval_tasks.grading.notation import REMEMBERED, compact, enclosed, flatten, split, trim
from lm_eval_tasks.grading.regions import read_region
from lm_eval_tasks.grading.relations import (
    EQUALS,
    chain_results,
    compare_relations,
    is_name,
    names_conflict,
)
from lm_eval_tasks.grading.values import Context, Match, all_of, any_of, compare_values
from lm_eval_tasks.grading.words import has_words, with_digits

_MAX_LENGTH, _MAX_PARTS, _MAX_BRACKET_RUN = 600, 24, 12
_SEPARATOR = re.compile(
    r"[,;]? ?(?:\b(?:and|or|و|یا)\b|或者?|和|与|及)|[;\n、]+"
    r"|(?<!\d),|,(?!\d{3}(?!\d))|(?<=\d{4}),"
)
_NUMBERING = re.compile(
    r"(?:^|(?<=[\s;,.。]))(?:\((?:[1-9]|[a-e]|[iI]{1,3})\):?|[1-9a-e]\)|[1-9]\.(?= ))"
)
_CAPTION = re.compile(
    rf"(?:[A-Za-z{HAN}{PERSIAN}][A-Za-z{HAN}{PERSIAN}' -]{{1,60}}?)"
    r"(?::|\b(?:is|are)\b|[为是]|برابر(?: است)? با):? ?(?=.)"
)
_ABOUT = re.compile(r"^(?:(?:about|approximately|approx\.|around|exactly|only|just) |[≈=约] ?)")
_ORDER_MATTERS = re.compile(r"(?i)respectively|\border(?:ed)?\b|分别|依次|顺序|به ترتیب|__[^_]+__")
_SET_NOTATION = re.compile(r"[<>≤≥≠∞∪∈∅∖]|^\[.*\)$|^\(.*\]$|^R$")
_ASIDE = re.compile(r"(?P<value>[^()]+?)(?: ?\((?P<choice>or |或)| \()(?P<other>[^()]+)\)")
_INEQUALITY = re.compile("[<>≤≥≠]")


class Parts(NamedTuple):
    items: Sequence[str]
    #: True for numbered parts and tuples, False for sets and alternatives, None for a plain list.
    ordered: bool | None = None
    brackets: str = ""


@lru_cache(maxsize=REMEMBERED)
def gold_spellings(gold: str) -> Sequence[str]:
    """The tidy, flattened forms of a gold answer: one, unless it lists accepted alternatives."""
    text = flatten(normalise(gold))
    text = re.sub(r"^(-?\d+)\. (\d+ ?\.?)$", r"\1.\2", text)
    text = re.sub(r"(?<![\d/])(\d{1,3}) (\d{3})(?=$|[ .][^\d]|\.$)", r"\1\2", text)
    if aside := re.fullmatch(r"(.+?) ?\((?:或|or )(.+)\)\.?", text):
        return [trim(aside[1]), trim(aside[2])]
    return [trim(spelling) for spelling in re.split("# ?#", text)]


def compare(answer: str, gold: str, context: Context) -> Match:
    """Compare two flattened answers."""
    answer, gold = trim(answer), trim(gold)
    if compact(answer) == compact(gold):
        return Match(True, "exact")
    if _too_large(answer) or _too_large(gold):
        return Match(None, "too_large")
    if aside := _ASIDE.fullmatch(answer):
        # "1/2 (50%)" says one thing twice, and "3 (or 5)" says two things.
        if compare(aside["value"], aside["other"], context._replace(thorough=False)).same:
            answer = aside["value"]
        elif aside["choice"]:
            answer = f"{aside['value']} or {aside['other']}"
    if _SET_NOTATION.search(answer) or _SET_NOTATION.search(gold):
        first, second = (read_region(_without_name(_bare(text))) for text in (answer, gold))
        if first is not None and second is not None:
            names = [re.findall(r"(?<![\\A-Za-z])[xy](?![A-Za-z)])", x)[:1] for x in (answer, gold)]
            renamed = all(names) and names[0] != names[1]
            return Match(None if first == second and renamed else first == second, "region")
    given, wanted = read_parts(answer), read_parts(gold)
    if len(given.items) != len(wanted.items):
        # Beside a list, the comma in "100,120" separates values, not thousands.
        listed = [read_parts(text.replace(",", ", ")) for text in (answer, gold)]
        if len(listed[0].items) == len(listed[1].items):
            given, wanted = listed
    if max(len(given.items), len(wanted.items)) > _MAX_PARTS:
        return Match(None, "too_large")
    if len(given.items) == len(wanted.items) == 1:
        return _compare_single(_bare(given.items[0]), _bare(wanted.items[0]), context)
    match = _compare_parts(given, wanted, context)
    # A comma in a sentence does not make it a list, so unequal counts prove nothing.
    if match.same is False and any(map(_is_prose, wanted.items)):
        return Match(None, "text")
    return match


def _is_prose(text: str) -> bool:
    return has_words(text) and not re.search(r"\d", text)


def _too_large(text: str) -> bool:
    if len(text) <= _MAX_BRACKET_RUN:
        return False
    depth = 0
    for bracket in re.findall(r"[()\[\]{}]", text[:_MAX_LENGTH]):
        depth += 1 if bracket in "([{" else -1
        if depth > _MAX_BRACKET_RUN:
            return True
    return len(text) > _MAX_LENGTH


@lru_cache(maxsize=REMEMBERED)
def _bare(text: str) -> str:
    """The answer without a caption (`Area: `, `最大值为`) or a leading `about`."""
    text = re.sub(r"^\([A-E]\) (?=[-\d\\√])", "", text)
    caption = _CAPTION.match(text)
    if caption and has_words(caption[0]) and not _is_prose(text[caption.end() :]):
        text = text[caption.end() :]
    digits = with_digits(text) if has_words(text) else text
    return _ABOUT.sub("", digits if digits[:1].isdecimal() else text)


def _without_name(text: str) -> str:
    return re.sub(r"^(?:[A-Z](?: ?[∩∪] ?[A-Z])?|[A-Za-z]{4,}) ?= ?(?=[(\[{])", "", text)


@lru_cache(maxsize=REMEMBERED)
def read_parts(text: str) -> Parts:
    """Split a flattened answer into its parts, of which a single value has one."""
    if re.fullmatch(f"[{CIRCLED} ,、和]+", text):
        return Parts([str(CIRCLED.index(mark) + 1) for mark in text if mark in CIRCLED], False)
    if re.fullmatch(r"(?:\([1-9]\)[ ,、和]*){2,}", text):
        return Parts(re.findall(r"\d", text), False)
    numbers = list(_NUMBERING.finditer(text))
    if len(numbers) > 1 and numbers[0].start() == 0:
        items = [trim(re.sub(r"\band *$", "", item)) for item in _NUMBERING.split(text)[1:]]
        if all(items):
            return Parts(items, True)
    items, separators = split(_SEPARATOR, text)
    items = [trim(item) for item in items if trim(item)] or [text]
    if len(items) > 1:
        joins = "".join(separators)
        alternatives = re.search("or|或|یا", joins)
        ordered = True if ";" in joins else False if alternatives else None
        return Parts([sign for item in items for sign in _both_signs(item)], ordered)
    named = re.fullmatch(r"(?:[A-Z]'?(?:_\w)? ?=?|[^=]{1,20}=) ?([({\[].*,.*)", _bare(text))
    inner = named[1] if named else _bare(text)
    if enclosed(inner):
        members = [trim(item) for item in split(re.compile("[,;]"), inner[1:-1])[0]]
        if inner[0] == "{":
            return Parts([sign for item in members for sign in _both_signs(item)], False, "{}")
        if len(members) > 1 and "±" not in inner:
            return Parts(members, True, inner[0] + inner[-1])
    signs = _both_signs(items[0])
    return Parts(signs, False if len(signs) > 1 else None)


def _both_signs(text: str) -> list[str]:
    if "±" not in text:
        return [text]
    return [text.translate(str.maketrans("±∓", signs)) for signs in ("+-", "-+")]


def _name(text: str) -> str | None:
    sides = split(EQUALS, text)[0]
    return compact(sides[0]) if len(sides) > 1 and is_name(sides[0]) else None


def _compare_parts(given: Parts, wanted: Parts, context: Context) -> Match:
    ours, theirs = given.items, wanted.items
    names = [_name(item) for item in ours]
    if len(ours) != len(theirs):
        if len(theirs) > 1:
            return Match(False, "parts")
        matches = [compare(item, theirs[0], context) for item in ours]
        if all_of(matches) and not given.brackets:
            return Match(True, "restated")
        # "x = 3, y = 4" may give the value that was asked for beside another.
        several = given.ordered is not False and all(names) and len(set(names)) > 1
        return Match(None if several and any_of(matches).same else False, "parts")
    if given.brackets and wanted.brackets and given.brackets != wanted.brackets:
        return Match(False, "brackets")
    if (wanted.brackets and wanted.ordered and given.ordered is False) or (
        given.brackets and given.ordered and wanted.ordered is False
    ):
        return Match(False, "brackets")
    gold_names = [_name(item) for item in theirs]
    if all(names) and len(set(names)) == len(names) and set(names) == set(gold_names):
        ours = [ours[names.index(name)] for name in gold_names]
        return Match(_pairwise(ours, theirs, context), "parts")
    if wanted.brackets and names in (["y", "x"], ["z", "y", "x"]):
        ours = ours[::-1]
    in_order = _pairwise(ours, theirs, context)
    if in_order or wanted.ordered or given.ordered:
        return Match(in_order, "parts")
    remaining, same = list(ours), True
    for item in theirs:
        results = [compare(other, item, context).same for other in remaining]
        if True not in results and None not in results:
            return Match(in_order, "parts")
        same = same and True in results
        remaining.pop(results.index(True if True in results else None))
    if wanted.ordered is None and _ORDER_MATTERS.search(context.question):
        return Match(in_order, "parts")
    return Match(same or None, "unordered")


def _pairwise(ours: Sequence[str], theirs: Sequence[str], context: Context) -> bool | None:
    return all_of([compare(a, b, context) for a, b in zip(ours, theirs, strict=True)])


def _compare_single(answer: str, gold: str, context: Context) -> Match:
    given, wanted = split(EQUALS, answer)[0], split(EQUALS, gold)[0]
    inequalities = [bool(_INEQUALITY.search(text)) for text in (answer, gold)]
    if all(inequalities):
        return compare_relations(answer, gold)
    if any(inequalities):
        return Match(None if has_words(answer + " " + gold) else False, "relation")
    if len(given) > 1 and len(wanted) > 1:
        if not is_name(wanted[0]):
            return compare_relations(answer, gold)
        if not is_name(given[0]) and _has_variables(given[0]):
            return compare_relations(answer, gold)
    if len(given) == 1 and len(wanted) > 1 and not is_name(wanted[0]) and _is_curve(wanted[0]):
        return Match(None if has_words(answer) else False, "relation")
    match = any_of(
        [compare_values(a, b, context) for a in chain_results(answer) for b in chain_results(gold)]
    )
    if len(given) > 1 and len(wanted) > 1:
        if match.same and names_conflict(given[0], wanted[0]):
            return Match(False if {given[0], wanted[0]} <= set("xyz") else None, "name")
        if not match.same and _has_variables(wanted[-1]) and compare_relations(answer, gold).same:
            return Match(True, "relation")
    elif len(given) == 2 and match.same and _is_curve(given[0]) and not is_name(given[0]):
        # The 2 in "x² + y² = 2" is an answer only if that sum was asked for.
        asked = compact(given[0]) in compact(flatten(context.question))
        return Match(True if asked else None, "relation")
    return match


def _has_variables(text: str) -> bool:
    tree = parse(text)
    return tree is not None and bool(variables(tree))


def _is_curve(text: str) -> bool:
    tree = parse(text)
    return tree is not None and bool(variables(tree) & {"x", "y"})
