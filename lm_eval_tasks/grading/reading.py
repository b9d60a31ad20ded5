"""Step 2: read a flattened text into a value. Whatever is not read to its end is `Unread`."""

import re
from dataclasses import replace
from functools import lru_cache

from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.evaluation import real_value
from lm_eval_tasks.grading.expressions import is_figure, parse, variables
from lm_eval_tasks.grading.geometry import read_bearing, read_statement
from lm_eval_tasks.grading.language import either, has_words, words, words_in
from lm_eval_tasks.grading.names import is_name
from lm_eval_tasks.grading.notation import REMEMBERED, enclosed, flatten, split, trim
from lm_eval_tasks.grading.numbering import sections, starts_numbered
from lm_eval_tasks.grading.numerals import with_digits
from lm_eval_tasks.grading.regions import LINE, region_of, without
from lm_eval_tasks.grading.units import is_harmless, split_unit
from lm_eval_tasks.grading.values import (
    Circled,
    Joint,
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
    Unread,
    Value,
    Words,
    core,
    members,
    variables_of,
)
from mathflow_models.spellings import CIRCLED, HAN, plain_characters, restore_commands

_MAX_LENGTH, _MAX_BRACKETS = 600, 60
_SIGNS = {"大于": ">", "小于": "<", "等于": "=", "greater than": ">", "less than": "<"}
_EVERYTHING = re.compile(either("R", words("(?:all )?real(?: number)?s", "(?:全体|一切|任意)实数")))
_NOTHING = re.compile(either("∅", words("(?:the )?empty set|no (?:real )?solutions?", "空集|无解")))
_SEE_WORKING = r"[^,;=\d]{0,12}(?:见(?:解析|详解|解答)|如图(?:所示)?|(?<!策)略|得证)"
_PROOF = re.compile(
    either(_SEE_WORKING, "(?s:证明.*)", r"\(?(?i:proof|proved|see (?:the )?sol)[^;]*")
)

_COMMA = r"(?<!\d),|,(?!\d{3}(?!\d))|(?<=\d{4}),"
# From the loosest to the tightest.
_JOINTS: list[tuple[Joint, re.Pattern[str]]] = [
    ("sequence", re.compile(rf"; ?{say.AND}?(?! ?{say.OR})")),
    ("or", re.compile(rf"[,;]? ?(?:{say.OR}(?! (?:more|less)| ?以)|∪)")),
    ("and", re.compile(",? ?(?:并?且|∩(?= ?[(\\[{]))")),
    ("list", re.compile(rf",? ?{say.AND}|[\n、]|{_COMMA}")),
]
_EXCEPT = re.compile(r"∖|(?<=[R})\]]) ?[-\\] ?(?=\{)")
_COMPARISON = re.compile("[<>≤≥≠=≈]")
_SET_BUILDER = re.compile(r"\{ ?[a-zα-ω] ?(?:∈ ?R ?)?[|:](.+)\}")
_ASIDE = re.compile(rf"(?P<value>.+?)(?: \(|\((?=[{HAN}]|[^()]*[<>≤≥≠∈=]))(?P<note>.+)\)")
_CONDITION_FIRST = re.compile(
    rf"{words('when|if', '当|若')} ?([^,;=]+?[^,;时]*?)(?:时,?|,| (?=\S+=)) ?([^,;]+)"
)
_CONDITION_LAST = re.compile(rf",? {words('for|if|when|where')} (?=[^,]*[<>≤≥≠])")
_CAPTION = re.compile(
    rf"(?P<name>[^=<>≤≥]{{1,80}}?)(?:{say.LINK}| at| on)(?: ?{say.FILLER}|:)* ?(?=.)"
)
_LEAD = re.compile(rf"(?:(?P<about>{say.ABOUT}|≈)|{say.FILLER}|=|存在,|\([A-E]\)(?= [-\d\\√])) ?")

_DOMAINS = {"integer": "Z", "整数": "Z", "real": "R", "实数": "R", "positive": "N*", "正整数": "N*"}
_DOMAIN = r"(?P<domain>[ZNR](?:\^?\{?[*+]\}?|_\{?[0+]\}?)?|(?:positive )?integer|real|正?整数|实数)"
_ANY = words("(?:for|where)(?: (?:all|any|some|every|each))?", "其中")
_QUANTIFIERS = [
    re.compile(rf"(?:[,;(] ?{_ANY}?|{_ANY}| ) ?{form}\)?$")
    for form in (
        rf"(?P<variable>[a-z]) ?(?:∈|is an?|is any|为任意|为|是) ?{_DOMAIN}(?: number)?",
        rf"{_DOMAIN}s?(?: numbers?)? (?P<variable>[a-z])",
    )
]
_VERDICT = either(
    "不?正确|错误?|不?对|不?成立|[真假]命题", words("true|false|(?:in)?correct|wrong")
)
_CIRCLED_RUN = rf"[{CIRCLED}](?:(?:[ ,、]|{say.AND})*[{CIRCLED}])*"
_CIRCLED_CLAUSE = re.compile(
    rf"({_CIRCLED_RUN}) ?(?:[都均是为]|is |are |both )*({_VERDICT})?的?[ ,;。.\n]*{say.AND}? ?"
)


@lru_cache(maxsize=REMEMBERED)
def gold_texts(gold: str) -> tuple[str, ...]:
    """The tidy, flattened forms of a gold answer: one, unless it lists accepted alternatives."""
    text = flatten(plain_characters(restore_commands(gold)))
    text = re.sub(r"^(-?\d+)\. (\d+ ?\.?)$", r"\1.\2", text)
    text = re.sub(r"(?<![\d/])(\d{1,3}) (\d{3})(?=$|[ .][^\d]|\.$)", r"\1\2", text)
    text = re.sub(r"(?<=\d)\.(?= ?[a-z\])])", "", text)
    if aside := re.fullmatch(rf"([^;]+?) ?\({say.OR}([^;]+)\)\.?", text):
        return trim(aside[1]), trim(aside[2])
    return tuple(trim(spelling) for spelling in re.split("# ?#", text))


@lru_cache(maxsize=16 * REMEMBERED)
def read(text: str) -> Value:
    """The value of a whole text."""
    text = trim(text)
    if re.fullmatch(r"-?\d{1,50}(?:\.\d{1,50})?", text):
        return Quantity(text, text, parse(text))
    if len(text) < 10 * _MAX_LENGTH and (parts := _numbered(text)):
        return parts
    if not text or len(text) > _MAX_LENGTH or len(re.findall(r"[(\[,]", text)) > _MAX_BRACKETS:
        return Unread(text)
    spelt = with_digits(text)
    for reader in _READERS:
        if value := reader(spelt):
            return value
    return Words(text) if has_words(text) else Unread(text)


def _is_read(value: Value) -> bool:
    return not isinstance(core(value), Unread | Words)


def _numbered(text: str, depth: int = 0) -> Value | None:
    parts = sections(text, depth) if starts_numbered(text) else []
    order = [number for number, _ in parts]
    if not parts or order != sorted(order) or not all(trim(part) for _, part in parts):
        return None
    if len(parts) == 1 and (text[0] != "(" or not text[1].isdecimal()):
        return None
    numbers, items = [], []
    for number, part in parts:
        inner = sections(part, 1) if not depth and starts_numbered(part) else []
        paths: list[tuple[tuple[int, ...], str]] = [((number, n), x) for n, x in inner]
        for path, piece in paths or [((number,), part)]:
            numbers.append(path)
            items.append(read(re.sub(rf"{say.AND} *$", "", piece)))
    return Numbered(text, tuple(items), tuple(numbers))


def _fixed_phrase(text: str) -> Value | None:
    if _COMPARISON.fullmatch(sign := _SIGNS.get(text, text)):
        return Sign(sign)
    if quadrant := re.fullmatch("(?:点[A-Z]在)第([一二三四])象限", text):
        return Named(text, "象限", read(quadrant[1]))
    if _EVERYTHING.fullmatch(text) or _NOTHING.fullmatch(text):
        return Region(text, (LINE,) if _EVERYTHING.fullmatch(text) else ())
    return Proof(text) if _PROOF.fullmatch(text) else read_bearing(text) or read_statement(text)


def _circled(text: str) -> Value | None:
    """`①③`, or `①正确, ②错误`, which chooses only the first."""
    marks = re.sub(r"\(([1-9])\)", lambda n: CIRCLED[int(n[1]) - 1], text)
    if marks[0] not in CIRCLED or text[1:] == marks[1:2] + ")" or _CIRCLED_CLAUSE.sub("", marks):
        return None
    chosen, denied = set[int](), set[int]()
    for run, verdict in _CIRCLED_CLAUSE.findall(marks):
        group = denied if re.match("(?i)[不错假]|false|in|wrong", verdict) else chosen
        group.update(CIRCLED.index(mark) + 1 for mark in run if mark in CIRCLED)
    return None if chosen & denied else Circled(text, frozenset(chosen), frozenset(denied))


def _quantified(text: str) -> Value | None:
    for form in _QUANTIFIERS:
        if (found := form.search(text)) and found.start() and not text.endswith("}"):
            name = found["domain"].split()[0]
            domain = re.sub(r"[\^_{}0]", "", _DOMAINS.get(name, name)).replace("+", "*")
            return Quantified(text, read(text[: found.start()]), found["variable"], domain)
    return None


def _listed(text: str) -> Value | None:
    if (plain := re.sub("^分布列见解析, |, 理由见解析", "", text)) != text:
        return read(plain)
    if (plain := _CONDITION_FIRST.sub(_condition_last, text)) != text:
        return read(plain)
    cuts = ((joint, [x for x in split(mark, text)[0] if trim(x)]) for joint, mark in _JOINTS)
    if not (cut := next((cut for cut in cuts if cut[1][1:]), None)):
        return None
    joint, pieces = cut
    if isinstance(counted := _quantity(text), Quantity) and counted.remark:
        return counted
    if all(re.search(r"[)\]] ?上单调递[增减]$", piece) for piece in pieces):
        return Parts(text, tuple(Named(x, x[-4:], read(x[:-5])) for x in pieces), joint)
    if joint != "sequence" and (lead := _captioned(pieces[0])) and "=" not in pieces[0]:
        rest = (
            text[text.index(lead.value.text, len(lead.name)) :] if lead.value.text in text else ""
        )
        # One caption heads the whole list, unless the later items have their own.
        if rest and not any(isinstance(read(piece), Named) for piece in pieces[1:]):
            return Named(text, lead.name, read(rest))
    items = _without_discarded([piece for piece in pieces if piece != "存在"])
    if len(items) > 1 and all(isinstance(item, Words) for item in items) and joint != "sequence":
        return None  # A comma in a sentence does not make it a list.
    joined: list[Value] = []
    for item in items:
        condition = region_of(item) if isinstance(item, Relation) else None
        if (
            joined
            and condition
            and condition.variable in variables_of(joined[-1])
            and (not region_of(joined[-1]))
        ):
            joined[-1] = Qualified(f"{joined[-1].text}, {item.text}", joined[-1], item)
        else:
            joined.append(item)
    if len(joined) < 2:
        return joined[0] if joined else Unread(text)
    return Parts(text, tuple(joined), joint)


def _condition_last(clause: re.Match[str]) -> str:
    return f"{clause[2]} ({clause[1].strip()})" if _COMPARISON.search(clause[1]) else clause[0]


def _without_discarded(pieces: list[str]) -> list[Value]:
    """The items that stand, in `x = 5 or x = -2 (rejected)`."""
    kept: list[Value] = []
    for piece in pieces:
        aside = _ASIDE.fullmatch(trim(piece))
        if not aside or not re.search(say.DISCARDED, aside["note"]):
            kept.append(read(piece))
            continue
        kept += members(read(aside["value"]))
        sizes = [real_value(x.tree) if isinstance(x := core(v), Quantity) else None for v in kept]
        if named := re.search(r"[-\d√\\][-+\d.√/\\a-z{}]*", aside["note"]):
            size = real_value(parse(named[0]))
            kept = [item for item, own in zip(kept, sizes, strict=True) if own != size]
        elif re.search("负|negative", aside["note"]):
            kept = [item for item, own in zip(kept, sizes, strict=True) if (own or 0) >= 0]
        else:
            kept.pop()
    return kept


def _with_aside(text: str) -> Value | None:
    if len(sides := split(_CONDITION_LAST, text)[0]) == 2:
        return Qualified(text, read(sides[0]), read(sides[1]))
    aside = _ASIDE.fullmatch(text)
    if (
        not aside
        or not enclosed(f"({aside['note']})")
        or not _is_read(value := read(aside["value"]))
    ):
        return None
    note = aside["note"]
    if re.search(say.DISCARDED, note):
        kept = _without_discarded([text])
        return Parts(text, tuple(kept), "or") if kept[1:] else next(iter(kept), Unread(text))
    if is_harmless(note):
        return (
            with_unit
            if isinstance(with_unit := read(f"{aside['value']} {note}"), type(value))
            else value
        )
    if "不唯一" in note:
        return Qualified(text, value, Words(note))
    if not (has_words(note) or _COMPARISON.search(note)) and variables_of(read(note)):
        return None  # A factor, as in "2 (x + 1)".
    if re.fullmatch(rf"{say.BECAUSE}.*|.*(?:小数|精确到|保留|decimal|d\.p).*", note):
        return value
    return Qualified(text, value, read(re.sub(rf"^(?:{say.OR}|即|i\.e\.,?|其中)", "", note)))


def _both_signs(text: str) -> Value | None:
    if "±" not in text or "≠" in text or text[0] == "{":
        return None
    signs = (text.translate(str.maketrans("±∓", pair)) for pair in ("+-", "-+"))
    return Parts(text, tuple(map(read, signs)), "or")


def _captioned(text: str) -> Named | None:
    """`Area: 12`, `最大值为5` or `increasing (0, 1)`."""
    caption = _CAPTION.match(text) or re.match(
        r"(?P<name>[A-Za-z ]+ (?=[(\[])|降价|过定点|最[大小]值)(?=[-(\[\d])", text
    )
    if not caption or not has_words(caption[0]):
        return None
    name, value = caption["name"].strip() or caption[0], read(text[caption.end() :])
    unsure = re.search(either(say.NOT, say.HEDGE, say.MODIFIES, say.BECAUSE), caption[0])
    return Named(text, name, value) if _is_read(value) and not unsure else None


def _with_lead(text: str) -> Value | None:
    if not (lead := _LEAD.match(text)) or not _is_read(value := read(text[lead.end() :])):
        return None
    return replace(value, approximate=True) if lead["about"] and type(value) is Quantity else value


def _chain(text: str) -> Value | None:
    """What holds `=`, `≈` or an inequality."""
    if len(halves := split(re.compile("∈"), text)[0]) == 2 and is_name(halves[0]):
        region = region_of(value := read(halves[1]))
        return replace(region, variable=halves[0]) if region else Named(text, halves[0], value)
    sides, signs = split(_COMPARISON, text)
    if not signs:
        return None
    if signs == ["≠"] and sides[1].startswith("±"):
        return read(" 且 ".join(text.replace("±", sign) for sign in "+-"))
    if set(signs) <= {"=", "≈"}:
        if is_name(sides[-1]) and _is_constant(sides[0]) and len(sides) == 2:
            sides.reverse()
        if not all(sides):
            return None
        if assigned := _assignment(text, sides, signs):
            return assigned
        sides, signs = (
            [sides[0], sides[-1]] if _is_constant(sides[-1]) else sides,
            ["="] * len(signs),
        )
    # An inequality may end in a unit, or in words that change nothing.
    trees = [parse(side) for side in sides[:-1]] + [parse(sides[-1])]
    if trees[-1] is None and isinstance(last := read(sides[-1]), Quantity):
        trees[-1] = last.tree
    known = tuple(tree for tree in trees if tree is not None)
    return (
        Relation(text, known, tuple(signs[: len(known) - 1])) if len(known) == len(trees) else None
    )


def _is_constant(text: str) -> bool:
    return _is_read(value := read(text)) and not variables_of(value)


def _assignment(text: str, sides: list[str], signs: list[str]) -> Value | None:
    """A chain that gives something a value, as opposed to an equation."""
    first, last = read(sides[0]), read(("≈" if signs[-1] == "≈" else "") + sides[-1])
    if isinstance(first, Parts) and isinstance(last, Parts) and first.joint == "tuple":
        return last
    named = is_name(sides[0])
    if named and is_figure(parse(sides[0])) and any(map(is_figure, variables_of(last))):
        return None
    if named and len(sides) > 2 and all(re.fullmatch(r"[a-z]_?\{?\d?\}?", x) for x in sides[:-1]):
        return Parts(text, tuple(read(f"{name}={sides[-1]}") for name in sides[:-1]))
    if not named and not (_is_constant(sides[0]) and _is_constant(sides[-1])):
        return None
    if re.search(either(say.NOT, say.HEDGE, say.BECAUSE), sides[0]):
        return Unread(text)
    working = [read(side) for side in sides[named:-1]]
    value = Restated(text, (*working, last)) if working else last
    return Named(text, sides[0], value) if named else value


def _bracketed(text: str) -> Value | None:
    if len(pieces := split(_EXCEPT, text)[0]) == 2:
        whole, removed = (region_of(read(piece)) for piece in pieces)
        if whole and removed:
            return Region(text, without(whole.intervals, removed.intervals), whole.variable)
    if (point := re.match(r"[A-Z]'?(?:_?\d|_\{\d\})? ?(?=\(.*,)", text)) and "=" not in text:
        inner = read(text[point.end() :])
        return Named(text, point[0].strip(), inner) if isinstance(inner, Parts) else None
    if not enclosed(text):
        return None
    if builder := _SET_BUILDER.fullmatch(text):
        return region_of(value := read(builder[1])) or value
    items = [read(item) for item in split(re.compile("[,;]"), text[1:-1])[0]]
    if text[0] == "{" and (len(items) > 1 or _is_read(items[0])):
        return Parts(text, tuple(member for item in items for member in members(item)), "set")
    return Parts(text, tuple(items), "tuple") if len(items) > 1 else None


def _ratio(text: str) -> Value | None:
    if ":" not in text:
        return None
    terms = [parse(x) for x in split(re.compile(":"), re.sub(r"(?i) ?[ap]\.?m$", "", text))[0]]
    known = tuple(term for term in terms if term is not None)
    return Ratio(text, known) if len(known) == len(terms) > 1 else None


def _quantity(text: str) -> Value | None:
    amount, unit, remark = split_unit(text)
    if (tree := parse(amount)) is not None:
        # In "a square" or "B is larger", the letter is no amount.
        if remark and not unit and isinstance(tree, str) and variables(tree):
            return None
        return Quantity(text, amount, tree, unit, remark)
    if re.search(r"\\(?:sum|prod|i?int|lim|begin|det|gcd|lcm|max|min|Gamma|choose)(?![a-z])", text):
        return Quantity(text, text, None)
    # A point or an interval may have words after it too, as in "(0, 1) 上单调递增".
    word = next(words_in(text), None)
    if word and word.start() and is_harmless(text[word.start() :]):
        value = read(text[: word.start()])
        if isinstance(value, Parts | Ratio | Circled):
            return Named(text, text[word.start() :], value)
    return None


_READERS = (
    _fixed_phrase, _circled, _quantified, _listed, _with_aside, _both_signs, _with_lead, _captioned,
    _chain, _bracketed, _ratio, _quantity,
)  # fmt: skip
