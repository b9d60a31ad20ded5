"""Cut prose into sentences and clauses, and find the values that each clause asserts."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.language import either, spans_between, words, words_in
from lm_eval_tasks.grading.notation import CACHE_SIZE, depths, flatten, split, trim
from lm_eval_tasks.grading.reading.names import SYMBOL, topics
from lm_eval_tasks.grading.reading.numerals import with_digits
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.units import read_unit
from lm_eval_tasks.grading.reading.values import Value, left_side
from mathflow_models.text import CIRCLED, HAN


class Force(IntEnum):
    """How firmly a clause asserts a value."""

    CIRCUMSTANCE = 0  # "when t = 3"
    MENTION = 1  # "12 triangles"
    FORMULA = 2  # "x = 12"
    STATEMENT = 3  # "the area is 12"


class Claim(NamedTuple):
    """A value that a clause asserts."""

    #: What its clause says before it.
    subject: str
    #: The value, with every word after it that could bear on it.
    text: str
    force: Force
    #: How many times the sentence has said "so" by then.
    step: int = 0
    #: Whether it is one of several in a list.
    listed: bool = False

    @property
    def value(self) -> Value:
        return read(self.text)

    @property
    def name(self) -> str:
        """Its symbol: the `b` of `b = 2` or of `b 的值为 2`."""
        return self.value.name or _symbol_in(self.subject[-40:])

    @property
    def about(self) -> str:
        """The words and the symbol that say what it is a value of."""
        own = f"{self.value.label} {self.name or left_side(self.value)}"
        return own if self.listed or topics(own) else f"{self.subject[-40:]} {own}"


_WINDOW = 3000
_LONGEST_SENTENCE = 700
_NOT_ABBREVIATED = r"(?<![ (][A-J])(?<!^[A-J1-9])(?<!approx)(?<!sq)(?<! vs)(?<!\.[a-zA-Z])"
_STOP = rf"{_NOT_ABBREVIATED}\.(?= |$|[{HAN}])"
# The look-aheads that open this pattern and `_RUNS_ON` are there for speed. Each must admit the
# start of every alternative after it, and so change with them.
_SENTENCE_END = re.compile(
    rf"(?m)(?=[\n。.!]|(?<=\?) )(?:\n|。|{_STOP}|"
    rf"\.(?= [A-Z][a-z]|(?<=[a-z\d°}}]\.)[A-Z][a-z]{{2}})"
    r"|(?<=[^\d)])(?<![ ({+*/-][a-z])(?<! )!|(?<=\?) )"
)
_OPEN_ENDS = (r"\b(?:is|or|[Ss]o)", r"\b(?:are|and)", "[:=为是得和或故即则∴]", "所以|因此")
_RUNS_ON = re.compile(
    rf"(?= ?\n)(?:(?:{'|'.join(f'(?<={end})' for end in _OPEN_ENDS)}) ?\n+"
    rf"|\n+(?=[=≈]|{language.JOIN}\s))"
)
_LIST_NUMBER = re.compile(r"(?m)^\d\. (?=[A-Z][a-z])")
_NUMBERED_STEP = re.compile(r"^(?:(?i:step|case) \d+[:.]?|\d\.(?= \D)) ?")
_CLAUSE_END = re.compile(
    rf"(?:{language.COMMA}|;) ?| — "
    rf"|(?=[∴∵⇒]|所以|因此|此时|故(?!答))|(?<=时)(?<![小此同顺逆])(?!间)"
    rf"|(?<=\d)(?=[且而][{HAN}])|(?<=[a-z]{{2}}s): (?=\d+ [a-z])"
    r"| (?=(?:because|since|which|when|rather than|instead of|but not|and (?:the|its|so)) )"
    r"| and (?=[A-Za-z]{4,}:)"
)
_CONDITION = re.compile(rf"(?:其中|where) ?([^={HAN}]*[<>≤≥≠][^={HAN}]*)")
_DERIVES = re.compile(words("get|then|obtain|have|find that", "得|则|(?<!已)知|有"))
_FOLLOWS_A_REASON = re.compile(r"(?<=[a-z])(?<![Gg]iven): (?=[^:]*=)")
_LINKED = re.compile(rf"{language.LINK}(?: ?(?:{language.FILLER}|{language.ABOUT}|:))* ?$")
_DENIED = re.compile(
    either(language.NOT, words("instead of|rather than"))
    + r"(?: be| equal(?: to)?|[^为是]{0,4}[是为]?)? ?$"
)
_THEN_DENIED = re.compile(rf" ?(?:is |are )?{language.NOT}")
_NEXT_STEP = re.compile(either(language.THEREFORE, "即|则|解得|and so"))
_CONJUNCTIONS = re.compile(rf"^(?:{language.THEREFORE}|但是?|而|又|(?i:but|and) )+ ?")
_OR_PERHAPS = re.compile(rf"(?:也|or )?{language.HEDGE}")
_VERB = re.compile(f"{language.LINK}|[有无]关")
_SAYS_SOMETHING = re.compile(r"[\wπ∞∅<>=]")
_HAS_A_VALUE = re.compile(r"[\wπ∞∅]")
_OF_PRECISION = re.compile(" ?(?:decimal places?|significant (?:figure|digit)|位小数|位有效)")
_PREFIX = re.compile(
    either(
        language.MODIFIES,
        language.ABOUT,
        "比|[东南西北]偏[东南西北]",
        language.DIRECTION + "(?:平移|移动)?了?",
    )
    + "[为是]? ?$"
)
# Words between two numbers that make one phrase of them.
_CONNECTS = re.compile(
    either(
        rf"(?:[^,]{{0,30}},? ?)?{language.JOIN}(?: ?{language.HEDGE}| equivalently,)?",
        words(
            "to|over|out of|root|plus|minus|times|divided by|multiplied by|in",
            "[到至余又比加减乘除倍]以?",
        ),
    )
)
_ASSERTS_NOTHING = re.compile(
    r"\?$|^It (?:could be|is (?:wrong|false))|(?:not|n't) (?:say|claim) that|wrong answer is"
    r"|^(?:Suppose|Assume),? for "
)
_SYMBOL_IS = re.compile(
    rf"(?<![-+*/A-Za-z\d])(?<![-+*/] )({SYMBOL})\|? ?"
    r"(?:的(?:值|长度?|度数|大小|坐标))?(?:[=为是]|is):? ?$"
)
_MATHEMATICAL = re.compile(rf"[\dπ∞∅=<>≤≥∥⊥≌∽{CIRCLED}]")
_FORMULA = re.compile(r"[=≈<>≤≥≠∈]|^[A-Z](?:_\S{1,4})? ?\(.*,")
_LABELS_A_THING = re.compile(words("step|figure|angle|part|case|equation|table", "第|图") + " ?$")


@lru_cache(maxsize=CACHE_SIZE)
def _symbol_in(subject: str) -> str:
    symbol = _SYMBOL_IS.search(subject)
    return symbol[1].strip() if symbol else ""


def sentences(text: str) -> list[str]:
    """The flattened sentences at either end of a text. One that ends in `is` runs on."""
    if len(text) > _WINDOW:
        text = text[: _WINDOW // 6] + "\n" + text[-_WINDOW:]
    if "\n2. " in text:
        text = _LIST_NUMBER.sub("", text)
    pieces = _SENTENCE_END.split(_RUNS_ON.sub(" ", flatten(text)))
    kept = (_NUMBERED_STEP.sub("", piece.strip())[-_LONGEST_SENTENCE:] for piece in pieces)
    return [piece for piece in kept if _SAYS_SOMETHING.search(piece)]


def first_sentence(text: str) -> str:
    """The first of `sentences`, or an empty text if there is none."""
    lines = sentences(text)
    return lines[0] if lines else ""


def clauses(sentence: str) -> list[str]:
    """The clauses of a sentence. A list stays whole, and a value keeps its condition or hedge."""
    pieces, separators = split(_CLAUSE_END, sentence)
    found = pieces[:1]
    for separator, piece in zip(separators, pieces[1:], strict=True):
        if re.search(language.DISCARDED, piece) and "(" not in piece and found[-1]:
            found[-1] = re.sub(rf"\({language.DISCARDED}\)$|时$", "", found[-1]) + f"({piece})"
        elif found[-1].endswith("equivalently"):
            found[-1] += f", {piece}"
        elif _OR_PERHAPS.match(piece):
            found[-1] += f" or {piece}"
        elif (condition := _CONDITION.fullmatch(piece)) and re.search(r"=.*[\w)}]$", found[-1]):
            found[-1] += f" ({condition[1]})"
        elif separator in (",", ";") and _continues_list(found[-1], piece):
            found[-1] += separator + ("" if f"{found[-1]},{piece}" in sentence else " ") + piece
        else:
            found.append(piece)
    return [clause for clause in found if clause]


def _continues_list(before: str, piece: str) -> bool:
    """Whether the piece after a comma is one more value, in a list that `before` ends on."""
    item = re.sub(rf"^{language.JOIN} ?", "", piece)
    spans = _spans(item)
    if len(spans) != 1:
        return False
    start, end = spans[0]
    if start > 0 or _VERB.search(item[end:]):
        return False
    earlier = _spans(before)
    if not earlier:
        return False
    start, end = earlier[-1]
    # In "点M满足条件", the name is the subject of a verb, and no item.
    is_item = end == len(before) or _MATHEMATICAL.search(before, start, end)
    return bool(is_item) and len(before) - end < 12 and not before.endswith("时")


def _spans(clause: str) -> list[tuple[int, int]]:
    """Where each stretch of mathematics starts and ends. Words in brackets belong to it."""
    depth = depths(clause)
    gaps = [word for word in words_in(clause) if not depth(word.start())]
    spans: list[tuple[int, int]] = []
    for start, end in spans_between(gaps, len(clause)):
        stretch = clause[start:end]
        article = end < len(clause) and stretch.strip() in ("a", "A", "I") and stretch[-1] == " "
        if article or not _HAS_A_VALUE.search(stretch):
            continue
        start += len(stretch) - len(re.sub(r"^[ :,=≈∴⇒\"]*(?:a (?=\d))?", "", stretch))
        gap = clause[spans[-1][1] : start].strip() if spans else ""
        if spans and (
            _CONNECTS.fullmatch(gap) or read_unit(gap)[1] == len(gap) or clause[start] in "^/、"
        ):
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
    return spans


@lru_cache(maxsize=CACHE_SIZE)
def claims(sentence: str) -> list[Claim]:
    """Every value that a sentence asserts. Reasons, suppositions and denials assert none."""
    if _ASSERTS_NOTHING.search(sentence):
        return []
    found: list[Claim] = []
    step = 0
    for clause in clauses(with_digits(sentence)):
        if _NEXT_STEP.match(clause):
            step += 1
        opening = _CONJUNCTIONS.sub("", clause)
        if re.match(language.BECAUSE, opening):
            derived = _DERIVES.search(opening) or _FOLLOWS_A_REASON.search(opening)
            clause = opening[derived.start() :].lstrip(": ") if derived else ""
        is_circumstance = bool(re.match(language.WHEN, opening)) or clause.endswith("时")
        found += [
            Claim(subject, text, Force.CIRCUMSTANCE if is_circumstance else force, step)
            for subject, text, force in _asserted(clause)
        ]
    return found


def _asserted(clause: str) -> list[tuple[str, str, Force]]:
    """The subject, the text and the force of each value in one clause."""
    found: list[tuple[str, str, Force]] = []
    spans = _spans(clause)
    for (start, end), (following, _) in zip(spans, [*spans[1:], (len(clause), 0)], strict=False):
        subject = clause[:start]
        value = clause[start:end]
        linked = bool(_LINKED.search(subject[-60:]))
        if _DENIED.search(subject[-30:]) or _THEN_DENIED.match(clause[end:]):
            continue
        if not _MATHEMATICAL.search(value) and not (linked and following == len(clause)):
            continue
        if _LABELS_A_THING.search(subject[-12:]) and not re.search("=|象限", clause[start:]):
            continue
        if _OF_PRECISION.match(clause, end):
            continue
        if prefix := _PREFIX.search(subject[-20:]):
            start -= len(prefix[0])
        if linked:
            force = Force.STATEMENT
            # What comes before a statement in its clause only says what it is about.
            found = [(*earlier[:2], Force.CIRCUMSTANCE) for earlier in found]
        else:
            force = Force.FORMULA if _FORMULA.search(value) else Force.MENTION
        text = trim(clause[start:following].removesuffix("时"))
        if subject.rstrip().endswith("≈"):
            text = "≈" + text
        found.append((subject, text, force))
    return found
