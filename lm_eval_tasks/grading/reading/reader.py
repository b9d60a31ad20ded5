"""Read a flattened text into a value. Whatever is not read to its end stays `Words`.

`read` tries each function of `_READERS` in turn. A reader gives None for a text of another form.
"""

import re
from dataclasses import replace
from functools import lru_cache
from math import isclose

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.language import either, has_words, words, words_in
from lm_eval_tasks.grading.notation import (
    CACHE_SIZE,
    enclosed,
    flatten,
    split,
    trim,
    with_distributions,
)
from lm_eval_tasks.grading.reading.evaluation import real_value
from lm_eval_tasks.grading.reading.expressions import Operation, is_figure, parse
from lm_eval_tasks.grading.reading.names import NAME, SYMBOL, stem, title, topics
from lm_eval_tasks.grading.reading.numbering import numbered_parts
from lm_eval_tasks.grading.reading.numerals import with_digits
from lm_eval_tasks.grading.reading.regions import LINE, region_of, without
from lm_eval_tasks.grading.reading.statements import read_statement
from lm_eval_tasks.grading.reading.units import is_harmless, split_unit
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
from mathflow_models.text import HAN, plain_characters, restore_commands

_MAX_LENGTH = 600
_MAX_MARKS = 60
_ARITHMETIC = re.compile(r"(?!\{)(?:[-+*/^√π.{}\d]|\\frac){1,100}")
_EVERYTHING = re.compile(either("R", words("(?:all )?real(?: number)?s", "(?:全体|一切|任意)实数")))
_NOTHING = re.compile(either("∅", words("(?:the )?empty set|no (?:real )?solutions?", "空集|无解")))
_SEE_WORKING = (
    r"(?!答案)[^,;=\d]{0,12}(?:见(?:解析|详解|解答|上)|如[图上下](?:所示)?|(?<!策)略|得证)"
)
_PROOF = re.compile(
    either(_SEE_WORKING, r"(?is:\(?(?:证明:|proof|proved|see (?:the )?sol).*|证明[^,;]*)")
)

_COMMA = language.COMMA + r"|(?<=\d{4}),"
# The look-aheads that open `_LIST` and the first "or" of `_JOINTS` are there for speed. They hold
# the first letter of each word of `language.AND` and `language.OR`, and must change with those.
_LIST = re.compile(
    rf"(?=[,\n、aAو以及和与]| [aAو以及和与])(?:,? ?(?!并?且){language.AND}|[\n、]|{_COMMA})"
)
# From the loosest to the tightest.
_JOINTS: list[tuple[Joint, re.Pattern[str]]] = [
    ("sequence", re.compile(rf"[;。] ?{language.AND}?(?! ?{language.OR})")),
    ("or", re.compile(rf"(?=[,;oOی或]| [oOی或])[,;]? ?{language.OR}(?! (?:more|less)| ?以)")),
    ("list", _LIST),
    ("and", re.compile("并?且|∩(?= ?[(\\[{])")),
    ("or", re.compile("∪(?= ?[(\\[{])")),
]
_EXCEPT = re.compile(r"∖|(?<=[R})\]]) ?[-\\] ?(?=\{)")
_COMPARISON = re.compile("[<>≤≥≠=≈∈]")
# The middle of "x = 0 gives y = 1", which is two statements and no chain.
_STARTS_ANOTHER = re.compile(rf"[^{HAN}]*[\dπ}})] ?(?:[{HAN}]{{2,}}| [a-z ]{{4,}} ) ?{SYMBOL}")
_SET_BUILDER = re.compile(r"\{ ?[a-zα-ω] ?(?:∈ ?R ?)?[|:](.+)\}")
_ASIDE = re.compile(rf"(?P<value>.+?)(?: \(|\((?=[^()]*[{HAN}<>≤≥≠∈=]))(?P<note>.+)\)")
_CONDITION_FIRST = re.compile(
    rf"(?:{words('when|if', '当|若')}|(?<![^;])(?=[^,;{HAN}]*时,)) ?"
    r"([^,;=]*?[<>≤≥=][^,;时]*?)(?:时,?|,| (?=\S+=)) ?"
    r"((?:[(\[][^;]*?[)\]]|[^,;])+)"
)
_CONDITION_LAST = re.compile(rf",? {words('for|if|when|where')} (?=[^,]*[<>≤≥≠])")
_FOR_ALL = re.compile(r"^(?:all|any|each|every)(?: [a-z]{3,}){0,3} ")
_RESTATES = re.compile(
    rf"^(?:{language.OR}(?:写[成作为]| equivalently,?)?|即|i\.e\.,?|其中|. ?为参数,"
    r"|equivalently,?|in fact,?|exactly|that is,?)"
)
_THAT_IS = re.compile(
    r"[,;] ?(?:亦?即|i\.e\.,?|that is,)|,? (?:or )?equivalently,?|,? ?或写[成作为]"
)
_EXPLAINS = re.compile(
    rf"{language.BECAUSE}.*|. ?为参数|在.*处"
    r"|.*(?:时取[得到等]|attained|小数|精确到|保留|decimal|d\.p).*"
)
_CAPTION = re.compile(
    either(
        rf"[^=<>≤≥]{{1,80}}?(?:(?!=){language.LINK}| at| on)(?: ?{language.FILLER}|:)* ?(?=.)",
        rf"[^=<>≤≥\d]{{0,30}}[{HAN}] ?(?=[^{HAN}])|[A-Za-z ]+ (?=[(\[])",
    )
)
_LEAD = re.compile(
    rf"(?:(?P<about>{language.ABOUT}|≈)|{language.FILLER}|[=∴⇒]|\([A-E]\)(?= [-\d\\√])"
    r"|(?:[A-Za-zΓ](?:_\d)?|[A-Z]{2}) ?:(?=[^:]*[xyS][^:]*=[^:]*$)) ?"
)
_DOMAINS = {"integer": "Z", "整数": "Z", "real": "R", "实数": "R", "positive": "N*", "正整数": "N*"}
_DOMAIN_IN_WORDS = "(?:positive )?integer|real|正?整数|实数"
_DOMAIN = r"[ZNR](?:\^?\{? ?[*+]\}?|_\{?[0+]\}?)?|" + _DOMAIN_IN_WORDS
_NAMES_A_DOMAIN = re.compile("[ZNR数]|integer|real")
_UNSURE = re.compile(language.UNSURE)
_ANY = words("(?:for|where)(?: (?:all|any|some|every|each))?", "其中")
_IS_ONE = rf"(?P<a>[a-z]) ?(?:∈|is an?|is any|为任意|为|是) ?(?P<of>{_DOMAIN})(?: number)?"
_QUANTIFIER = re.compile(
    rf"(?<=[^{HAN},;( ])(?:,? ?(\() ?|[,; ]+|(?=其中)){_ANY}? ?"
    rf"(?:{_IS_ONE}|(?P<all>{_DOMAIN_IN_WORDS})s?(?: numbers?)? (?P<b>[a-z]))"
    rf"(?(1) ?\)|(?=$|[,;}}]| ?{language.JOIN}))"
)


@lru_cache(maxsize=CACHE_SIZE)
def gold_texts(gold: str) -> tuple[str, ...]:
    """The tidy, flattened forms of a gold answer: one, unless it lists accepted alternatives."""
    text = flatten(with_distributions(plain_characters(restore_commands(gold))))
    text = re.sub(r"^(?:【答案】|(?:解|答案?):) ?|(?<=\d)\.(?= ?[a-z\])])|(?<=\d)\^$", "", text)
    text = re.sub(r"^(-?\d+)\. (\d+ ?\.?)$", r"\1.\2", text)
    text = re.sub(r"(?<![\d/])(\d{1,3}) (\d{3})(?=$|[ .][^\d]|\.$)", r"\1\2", text)
    return tuple(trim(spelling) for spelling in re.split("# ?#", text))


@lru_cache(maxsize=16 * CACHE_SIZE)
def read(text: str) -> Value:
    """The value of a whole text."""
    text = trim(text)
    if _ARITHMETIC.fullmatch(text) and (tree := parse(text)) is not None:
        return Quantity(text, text, tree, source=text)
    if len(text) < 10 * _MAX_LENGTH and (parts := numbered_parts(text)):
        return Parts(text, tuple(map(read, parts.values())), "sequence", tuple(parts), source=text)
    if 0 < len(text) <= _MAX_LENGTH and len(re.findall(r"[(\[{,:=±为是]", text)) <= _MAX_MARKS:
        spelt = with_digits(text)
        if _NAMES_A_DOMAIN.search(spelt):
            spelt = _QUANTIFIER.sub(_domain_as_aside, spelt)
        for reader in _READERS:
            if value := reader(spelt):
                return replace(value, source=text)
    return Words(text, source=text)


def _fixed_phrase(text: str) -> Value | None:
    """Read all reals, the empty set, a reference to a proof, or a statement."""
    if _EVERYTHING.fullmatch(text):
        return Region(text, (LINE,))
    if _NOTHING.fullmatch(text):
        return Region(text, ())
    return Proof(text) if _PROOF.fullmatch(text) else read_statement(text)


def _domain_as_aside(found: re.Match[str]) -> str:
    """Rewrite `, for any integer k` as ` (k∈Z)`."""
    name = (found["of"] or found["all"]).split()[0]
    domain = re.sub(r"[\^_{}0]", "", _DOMAINS.get(name, found["of"] or name).replace(" ", ""))
    return f" ({found['a'] or found['b']}∈{domain.replace('+', '*')})"


def _listed(text: str) -> Value | None:
    """Read several values, parted at the loosest joint that the text has."""
    if not re.search("[,;。、\n∩∪]", text) and not has_words(text):
        return None
    if "∓" in text:
        return None  # The signs of all the items change together.
    plain = _CONDITION_FIRST.sub(r"\2 (\1)", text) if _COMPARISON.search(text) else text
    for joint, separator in _JOINTS:
        pieces = [piece for piece in split(separator, plain)[0] if trim(piece)]
        # "or" joins whole solutions in "x = 1, y = 2 or x = 2, y = 1", but not in "1, 2 or 3".
        uneven = joint == "or" and len({len(split(_LIST, piece)[0]) for piece in pieces}) > 1
        if len(pieces) > 1 and not uneven:
            break
    else:
        return read(plain) if plain != text else None
    if not re.search(r"\d", plain[len(pieces[0]) :]) and (counted := _quantity(text)):
        return counted  # As in "6 left after taking the red ones and the blue ones".
    items = _joined(_standing(pieces), joint)
    if len(items) < 2:
        return items[0] if items else Words(text)
    return Parts(text, tuple(items), joint)


def _standing(pieces: list[str]) -> list[Value]:
    """The items that stand, in `x = 5 or x = -2 (rejected)`."""
    kept: list[Value] = []
    for piece in pieces:
        aside = "(" in piece and _ASIDE.fullmatch(trim(piece))
        if not aside or not re.search(language.DISCARDED, aside["note"]):
            kept.append(read(piece))
            continue
        kept += members(read(aside["value"]))
        if len(kept) > 1 and re.search("[<>≤≥≠]", aside["note"]):
            return []  # It would take solving to tell which of them the condition rules out.
        sizes = [real_value(x.tree) if isinstance(x, Quantity) else None for x in kept]
        named = re.search(r"[-\d√\\][-+\d.√/\\a-z{}]*", aside["note"])
        if named and not re.search("[<>≤≥≠]|矛盾|contradict", aside["note"]):
            size = real_value(parse(named[0]))
            kept = [item for item, own in zip(kept, sizes, strict=True) if own != size]
        elif re.search("负|negative", aside["note"]):
            kept = [item for item, own in zip(kept, sizes, strict=True) if (own or 0) >= 0]
        else:
            kept.pop()
    return kept


def _joined(items: list[Value], joint: Joint) -> list[Value]:
    """The items of a list, each with the label that heads it and the condition that follows it."""
    # "存在, P(1, 2)" and "相切, 理由见解析" have one answer each.
    opens_with_yes = len(items) > 1 and items[0].source in ("存在", "是", "能", "Yes", "yes")
    if opens_with_yes and not isinstance(items[1], Proof):
        items = items[1:]
    if joint == "list" or (items and items[-1].text.startswith("理由")):
        items = [item for item in items if not isinstance(item, Proof)] or items[:1]
    joined: list[Value] = []
    for item in items:
        last = joined[-1] if joined else Words("")
        condition = region_of(item) if isinstance(item, Relation) else None
        if condition and condition.name in variables_of(last) and not region_of(last):
            joined[-1] = replace(last, note=item, source=f"{last.source}, {item.source}")
        elif joint == "or" and isinstance(item, Parts) and are_named_apart(item.items):
            joined.append(replace(item, joint="tuple"))
        elif (
            topics(last.label)
            and not title(item)
            and joint != "sequence"
            and type(members(last)[0]) is type(item)
        ):
            both = f"{last.text}, {item.text}"
            joined[-1] = Parts(both, (*members(last), item), joint, source=both, label=last.label)
        else:
            joined.append(item)
    return joined


def are_named_apart(items: tuple[Value, ...] | list[Value]) -> bool:
    """Whether values answer different questions, as `a = 1, b = 2` do and two roots do not."""
    return len({stem(item.name) or item.label for item in items} - {""}) == len(items)


def _with_aside(text: str) -> Value | None:
    """Read a value that a condition or a remark in brackets follows."""
    if _COMPARISON.search(text):
        sides, _ = split(_CONDITION_LAST, text)
        if len(sides) == 2:
            return replace(read(sides[0]), note=read(_FOR_ALL.sub("", sides[1])))
    aside = _ASIDE.fullmatch(text) if text.endswith(")") else None
    if not aside or not enclosed(f"({aside['note']})") or aside["value"].endswith(":"):
        return None
    value = read(aside["value"])
    note = aside["note"]
    if not is_read(value):
        return None
    if domain := re.fullmatch(r"([a-z])∈([ZNR]\*?)", note):
        statement = Statement(note, "domain", domain[2], name=domain[1])
        return replace(value, note=value.note or statement)
    if re.search(language.DISCARDED, note):
        kept = _standing([text])
        if len(kept) > 1:
            return Parts(text, tuple(kept), "or")
        return kept[0] if kept else Words(text)
    if re.fullmatch("[A-Z]", note):
        return replace(value, label=note)
    if is_harmless(note):
        with_unit = read(f"{aside['value']} {note}")
        return with_unit if is_read(with_unit) else value
    if _EXPLAINS.fullmatch(note) or isinstance(read(note), Proof):
        return value
    plain = not has_words(note) and not _COMPARISON.search(note)
    if plain and _is_a_factor(read(note), value):
        return None
    return replace(value, note=read(_RESTATES.sub("", note)))


def _is_a_factor(bracket: Value, value: Value) -> bool:
    """Whether a bracket multiplies a value, as in `r² (π - 2)`. In `12 (3 * 4)` it does not."""
    if variables_of(bracket) or isinstance(bracket, Parts):
        return True
    if not isinstance(bracket, Quantity) or not isinstance(bracket.tree, Operation) or bracket.unit:
        return False
    ours = real_value(bracket.tree)
    theirs = real_value(value.tree) if isinstance(value, Quantity) else None
    is_the_same = ours is not None and theirs is not None and isclose(ours, theirs, rel_tol=0.01)
    has_unit = isinstance(value, Quantity) and (value.unit or value.remark)
    return bracket.tree.name == "+" and not is_the_same and not has_unit


def _with_second_form(text: str) -> Value | None:
    """Read a value that is said again in another form: `y = 2x, 即 2x - y = 0`."""
    # A test for speed, which must change with `_THAT_IS`.
    if not re.search(r"即|写|i\.e|that is|equiv", text):
        return None
    forms, _ = split(_THAT_IS, text)
    if len(forms) != 2 or not all(is_read(read(form)) for form in forms):
        return None
    first, second = map(read, forms)
    return None if first.note else replace(first, note=second)


def _both_signs(text: str) -> Value | None:
    """Read a text with `±` as its two values."""
    if "±" not in text or text[0] == "{":
        return None
    signs = (text.translate(str.maketrans("±∓", pair)) for pair in ("+-", "-+"))
    joint: Joint = "and" if "≠" in text else "or"
    return Parts(text, tuple(_joined(list(map(read, signs)), joint)), joint)


def _with_lead(text: str) -> Value | None:
    """Read a value after something that hardly bears on it, such as "about", "exactly" or `∴`."""
    lead = _LEAD.match(text)
    if not lead:
        return None
    value = read(text[lead.end() :])
    if not is_read(value):
        return None
    return replace(value, approximate=True) if lead["about"] and type(value) is Quantity else value


def _captioned(text: str) -> Value | None:
    """Read a value after its label: `Area: 12`, `最大值为5` or `increasing (0, 1)`."""
    caption = _CAPTION.match(text) if has_words(text) else None
    if not caption or not has_words(caption[0]) or _UNSURE.search(caption[0]):
        return None
    value = read(text[caption.end() :])
    return replace(value, label=caption[0] + value.label) if is_read(value) else None


def _chain(text: str) -> Value | None:
    """Read a text that holds `=`, `≈`, `∈` or an inequality."""
    sides, signs = split(_COMPARISON, text)
    if not signs or not all(sides) or any(map(_STARTS_ANOTHER.fullmatch, sides[1:-1])):
        return None
    if signs == ["∈"]:
        value = read(sides[1])
        return replace(region_of(value) or value, name=sides[0]) if _is_name(sides[0]) else None
    if set(signs) <= {"=", "≈"}:
        if len(sides) == 2 and NAME.fullmatch(sides[1]) and _is_constant(sides[0]):
            sides.reverse()
        if assigned := _assignment(text, sides, rounded=signs[-1] == "≈"):
            return assigned
        if _is_constant(sides[-1]):
            sides = [sides[0], sides[-1]]
        signs = ["="] * (len(sides) - 1)
    # The last side may end in a unit, or in words that change nothing.
    last = read(sides[-1])
    closing = parse(sides[-1]) or (last.tree if isinstance(last, Quantity) else None)
    trees = tuple(tree for tree in (*map(parse, sides[:-1]), closing) if tree is not None)
    return Relation(text, trees, tuple(signs)) if len(trees) == len(sides) else None


def _is_name(text: str) -> bool:
    return not _UNSURE.search(text) if has_words(text) else bool(NAME.fullmatch(text))


def _is_constant(text: str) -> bool:
    value = read(text)
    return is_read(value) and not variables_of(value)


def _assignment(text: str, sides: list[str], *, rounded: bool) -> Value | None:
    """A chain that gives something a value, as opposed to an equation."""
    first = sides[0]
    last = read(f"≈{sides[-1]}" if rounded else sides[-1])
    if len(sides) > 2 and all(re.fullmatch(r"[a-z]_?\{?\d?\}?", side) for side in sides[:-1]):
        return Parts(text, tuple(read(f"{name}={sides[-1]}") for name in sides[:-1]))
    exact = rounded or ("." in last.text and re.search("[π√/]|frac", sides[-2]))
    if exact and _is_constant(sides[-2]):
        last = replace(last, note=read(sides[-2]))
    if not _is_name(first):
        point = isinstance(last, Parts) and isinstance(read(first), Parts)
        return last if point or (_is_constant(first) and _is_constant(sides[-1])) else None
    if is_figure(parse(first)) and any(map(is_figure, variables_of(last))):
        return None
    return replace(last, label=first) if has_words(first) else replace(last, name=first)


def _bracketed(text: str) -> Value | None:
    """Read a point, an interval, a set, or one set without another."""
    pieces = split(_EXCEPT, text)[0] if "{" in text or "∖" in text else []
    if len(pieces) == 2:
        whole, removed = (region_of(read(piece)) for piece in pieces)
        if whole and removed:
            return replace(whole, text=text, intervals=without(whole.intervals, removed.intervals))
    if point := re.match(r"[A-Z]'?(?:_?\d|_\{\d\})? ?(?=\(.*,)", text):
        inner = read(text[point.end() :])
        return replace(inner, name=point[0].strip()) if isinstance(inner, Parts) else None
    if not enclosed(text):
        return None
    if builder := _SET_BUILDER.fullmatch(text):
        condition = read(builder[1])
        return region_of(condition) or condition
    items = [read(item) for item in split(re.compile("[,;]"), text[1:-1])[0]]
    if text[0] == "{" and (len(items) > 1 or is_read(items[0])):
        return Parts(text, tuple(member for item in items for member in members(item)), "set")
    return Parts(text, tuple(items), "tuple") if len(items) > 1 else None


def _ratio(text: str) -> Value | None:
    """Read a ratio or a time of day."""
    if ":" not in text:
        return None
    pieces = split(re.compile(":"), re.sub(r"(?i) ?[ap]\.?m$", "", text))[0]
    if len(pieces) < 2:
        return None
    terms = tuple(term for term in map(parse, pieces) if term is not None)
    return Ratio(text, terms) if len(terms) == len(pieces) else None


def _quantity(text: str) -> Value | None:
    """Read a number or an expression, with its unit and any harmless words after it."""
    amount, unit, remark = split_unit(text)
    tree = parse(amount)
    if tree is not None:
        # In "a square" or "B is larger", the letter is no amount.
        lettered = remark and not unit and re.fullmatch(r"[A-Za-z]('\w+)?( [a-z]{2})?", amount)
        return None if lettered else Quantity(text, amount, tree, unit, remark)
    if re.search(r"\\(?:sum|prod|i?int|lim|begin|det|gcd|lcm|max|min|Gamma|choose)(?![a-z])", text):
        return Quantity(text, text, None)
    # A point or an interval may have words after it too, as in "(0, 1) 上单调递增".
    word = next(words_in(text), None)
    if word and word.start() and is_harmless(text[word.start() :]):
        value = read(text[: word.start()])
        if isinstance(value, Parts | Ratio):
            return replace(value, label=text[word.start() :])
    return None


# The order matters: a form comes before those that it may contain.
_READERS = (
    _fixed_phrase, _with_second_form, _listed, _with_aside, _with_lead, _captioned, _both_signs,
    _chain, _bracketed, _ratio, _quantity,
)  # fmt: skip
