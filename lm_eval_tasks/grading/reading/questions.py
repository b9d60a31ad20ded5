"""What a question asks for. With the options, it is all that the search for an answer may know."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.language import either, words, words_in
from lm_eval_tasks.grading.notation import CACHE_SIZE, compact, flatten, split, trim
from lm_eval_tasks.grading.reading.names import spelling, terms, topics, topics_clash
from lm_eval_tasks.grading.reading.units import Unit, read_unit
from mathflow_models.text import HAN, plain_characters

#: Degrees of `AskedValue.likeness`. From `SAME_NOUN` up, a value is taken for the thing asked for.
SHARED_WORDS = 1
SAME_NOUN = 2
SAME_NOUNS = 3
SAME_SYMBOL = 4

_LONGEST = 3000
_SHORTEST_COPY = 12
_SPLIT_WORD = re.compile(f" (?<=[{HAN}] )(?=[{HAN}])")
_ASIDE = re.compile(rf" ?\((?=[^()]*(?:[{HAN}]{{2}}|[a-z]{{4}}))[^()\\]*\)")
_BLANK = r"_{2,}|\( *\)"
_VERB = words(
    "find|what|how|calculate|determine|compute|evaluate|solve|simplify|factori[sz]e"
    "|(?:^|(?<=, )|(?<=and )|(?<=ly ))(?:factor|expand|express|state|write|reduce|rationali[sz]e)",
    "(?<![要需])求|问(?!题)|计算|写出|判断|讨论|化简|分解|解(?:不等式|方程)|估计",
)
_PROVE = words("prove|show that", "求证|证明")
_ASKS = re.compile(either(_VERB, _PROVE, _BLANK, "多少|何值|是否|能否|哪", r"(?i:^which)"))
_IS_A_REQUEST = re.compile(either(f"^{_VERB}", r"\?$", f"[{HAN}]"))
_INSTRUCTS = re.compile(
    r"(?i:(?:hint|please|first,? perform)\b|(?:express|write|state) (?:your|the) (?:final )?answer)"
    r"|请(?:先|一步|逐步|将|把)"
)
_SENTENCE_END = re.compile(rf"。|(?<=\?)|\.(?= [A-Z{HAN}]|\n|$)|\n(?=[A-Z][a-z]|\n)")
_CLAUSE_END = re.compile("[,;]")
_NEXT_ASK = re.compile(
    either(
        rf"[,;]? ?(?:并|再|and |(?<=[,;] ))(?={_VERB}|{_PROVE}|说明|指出)|;|(?<=__) ?,",
        # "最大值和最小值" are two things, but "AB 与 CD 所成的角" is one.
        r"(?<=[值长积程式标率差数期间域列望径])[和与、](?![为是])(?=.{2})",
        "以?及",
    )
)
_ASKS_NO_VALUE = re.compile(either(_PROVE, "理由|^若不", words("^if not|explain|justify")))
_PROVES_A_VALUE = re.compile(f"{_PROVE}.*(定[点值]|fixed point|constant)")
_AND = re.compile(rf",? ?{language.AND}|[,、]")
_HOW_TO_ANSWER = re.compile(r",? (?:leaving|giving|rounding|rounded|correct to|to the nearest) .*")
_ENDING = re.compile(
    rf"(?:{_BLANK}|分别|各?[为是]|等于|多少|(?:[为取]?何值|多少[^,]{{0,3}}时).*|[ =?.:])+$"
)
_OF_A_SYMBOL = re.compile(
    r"的(?:值|长度?|度数|大小|直?角?坐标|(?:标准)?方程|解析式|表达式|通项公式|取值范围)$"
)
_NAMES_A_SYMBOL = re.compile(
    rf"(?:(?<![的与到和])[{HAN}](?<![与到])|项和|^"
    r"|(?i:find|is|are|calculate|determine|compute|for"
    r"|(?:value|length|measure|size|coordinate|equation)s? of)"
    r"(?i: (?:the )?(?:side|angle|segment|point|line|arc|unknown|variable))?)$"
)
_FAMILIES = {
    "formula": words(
        "equation (?:of|for)|formula|expression for|in terms of",
        "方程$|解析式|表达式|关系式|通项",
    ),
    "range": words("range of|domain|intervals?|coordinates", "范围|解集|区间|定义域|值域|坐标$"),
    "words": words(
        "^(?:which(?! year| number| value)|who)|what (?:colou?r|shape|kind|type|day)",
        "形状|位置关系|哪|序号|什么[形图]|[是能]否(?!存在)",
    ),
    "number": words(
        "how (?:many|much|long|far|old|tall)|value|length|area|volume|perimeter|number|probability",
        "多少|值$|长$|面积|体积|概率|度数|距离|率$",
    ),
}
_YES_OR_NO = re.compile(
    words("^(?:is|are|does|do|can|has|have|was|will)(?! you)|whether", "是否|能否|吗")
)
_BEFORE_UNIT = re.compile(
    either(
        r"(?i:how many |(?:^|[ (,])in |\(units?: ?|answer in )",
        rf"多少个?|\(单位: ?|(?:{_BLANK}) ?(?![A-J][.:、])",
    )
)
_LONE_LETTER = re.compile(r"(?<![A-Za-z\\/'])[A-Za-z](?![A-Za-z∠/'])")


class AskedValue(NamedTuple):
    """One of the separate things that a question asks for."""

    text: str
    #: The name that it goes by, such as `x` or `AB`, if it has one.
    symbol: str = ""

    @property
    def family(self) -> str | None:
        """The family of value that its wording calls for, if it is plain."""
        return _family_asked(self.text)

    def likeness(self, name: str, subject: str) -> int:
        """How surely a value with this name, said of this subject, is the thing asked for.

        It runs from 0, if nothing shows it, to `SAME_SYMBOL`. A noun is such as "area".
        """
        if topics_clash(subject, self.text):
            return 0
        if self.symbol and name and _plain_symbol(name) == self.symbol:
            return SAME_SYMBOL
        if shared := topics(subject) & topics(self.text):
            return SAME_NOUNS if len(shared) > 1 else SAME_NOUN
        closing_noun = re.search(rf"(?!的)[{HAN}]{{2}}$", self.text)
        if closing_noun and closing_noun[0] in subject:
            return SAME_NOUN
        return SHARED_WORDS if len(terms(subject) & terms(self.text)) > 2 else 0


@dataclass(frozen=True)
class ParsedQuestion:
    """A question, and what can be read from it. Each property is worked out on first need."""

    posed: str = ""
    #: The families of its options' values, if it has options.
    option_families: frozenset[str] = frozenset()

    @cached_property
    def text(self) -> str:
        return _SPLIT_WORD.sub("", flatten(plain_characters(self.posed[-_LONGEST:])))

    @cached_property
    def sentences(self) -> list[str]:
        pieces = (" ".join(piece.split()) for piece in _SENTENCE_END.split(self.text))
        return [piece for piece in pieces if piece]

    @cached_property
    def request(self) -> str:
        """The clauses that say what is wanted, without the givens before them."""
        asking: list[str] = []
        for sentence in reversed(self.sentences):
            # Before the last request, "Tom wants to find x" is only part of the story.
            asks = _ASKS.search(sentence) and (not asking or _IS_A_REQUEST.search(sentence))
            if asks and not _INSTRUCTS.match(sentence):
                asking.insert(0, _from_its_verb(sentence))
            elif asking:
                break
        if asking:
            return "; ".join(asking)
        return re.split("则|那么", self.sentences[-1])[-1] if self.sentences else ""

    @cached_property
    def asks(self) -> list[AskedValue]:
        """The values that are asked for. Proofs and reasons are not among them."""
        pieces: list[str] = []
        after_proof = False
        for piece in map(trim, split(_NEXT_ASK, _ASIDE.sub("", self.request))[0]):
            # The claim to prove may have several pieces.
            if after_proof and not _ASKS.search(piece):
                continue
            if re.search(_PROVE, piece):
                after_proof = True
            # To prove that a line passes through a fixed point is also to find that point.
            if fixed := _PROVES_A_VALUE.search(piece):
                piece = fixed[1]
            if piece and not _ASKS_NO_VALUE.search(piece):
                pieces.append(piece)
        # "Is there one? If so, find it" asks for one thing.
        if len(pieces) > 1 and re.search("是否存在|(?i:is there)", pieces[0]):
            pieces = pieces[1:]
        return [ask for piece in pieces for ask in _asks_in(piece)]

    @property
    def asks_for_several(self) -> bool:
        return len(self.asks) > 1

    @cached_property
    def families(self) -> frozenset[str]:
        """The families that the answer belongs to. It is empty if the question does not say."""
        named = [ask.family for ask in self.asks]
        if self.option_families or None in named:
            return self.option_families
        return frozenset(filter(None, named))

    @property
    def is_a_request(self) -> bool:
        """Whether it asks for anything, unlike a numbered condition."""
        return bool(_ASKS.search(self.request))

    @property
    def asks_for_proof(self) -> bool:
        return bool(re.search(_PROVE, self.request))

    @property
    def may_be_yes_or_no(self) -> bool:
        return not self.text or any(map(_YES_OR_NO.search, [self.request, *self.sentences[-2:]]))

    @cached_property
    def unit(self) -> Unit | None:
        """The unit that the answer is to be in, as in "How many metres" or "____ cm"."""
        closing = self.text[max(self.text.find(self.request[:20]), 0) :]
        found = set()
        for cue in _BEFORE_UNIT.finditer(closing):
            unit, end = read_unit(closing, cue.end())
            # The "in" of "in minutes" also opens givens, such as "in a day" and "in m rows".
            is_plain = not cue[0].endswith("in ") or re.match(r"[),.?]|$| of", closing[end:])
            if unit and unit.dimensions and is_plain and closing[cue.end() : end].strip() != "A":
                found.add(unit)
        return found.pop() if len(found) == 1 and not self.asks_for_several else None

    @cached_property
    def variables(self) -> frozenset[str]:
        """The letters that it uses alone, and never as the unit of a number."""
        letters = list(_LONE_LETTER.finditer(self.text))
        measures = {x[0] for x in letters if _is_unit_at(self.text, x.start())}
        return frozenset(letter[0] for letter in letters) - measures

    def without_copies(self, lines: list[str]) -> list[str]:
        """Some sentences, without those that only copy one of the question's out."""
        # An option may be a whole sentence of the question.
        return lines if self.option_families else [x for x in lines if not self._has_sentence(x)]

    def _has_sentence(self, sentence: str) -> bool:
        if len(sentence) < _SHORTEST_COPY or trim(sentence)[-_SHORTEST_COPY:] not in self.text:
            return False
        # A copy may have a heading, as in "You asked: ...".
        said = {compact(trim(text)) for text in (sentence, sentence.split(":", 1)[-1])}
        return any(compact(trim(own)) in said for own in self.sentences)


@lru_cache(maxsize=CACHE_SIZE)
def read_question(posed: str) -> ParsedQuestion:
    """A question whose readings are shared by all the replies to it."""
    return ParsedQuestion(posed)


@lru_cache(maxsize=CACHE_SIZE)
def _family_asked(text: str) -> str | None:
    return next((name for name, cue in _FAMILIES.items() if re.search(cue, text)), None)


def _is_unit_at(text: str, position: int) -> bool:
    before = text[max(position - 12, 0) : position]
    if re.search(r"(?:\bin|[Uu]nits?:|单位:|多少|__|\( *\)) ?$", before):
        return True
    after = text[position + 1 : position + 4]
    is_measured = re.search(r"(?<![-+*/^\d.])(?<![-+*/] )[\d.]+ ?$", before)
    return bool(is_measured) and not re.match(r" ?[-+*=<>≤≥)]", after)


def _from_its_verb(sentence: str) -> str:
    """A sentence from the start of the first clause that asks for something."""
    verb = next(_ASKS.finditer(sentence)).start()
    start = max((end.end() for end in _CLAUSE_END.finditer(sentence, 0, verb)), default=0)
    return sentence[start:]


def _asks_in(piece: str) -> list[AskedValue]:
    """One ask for each symbol of "find a and b" and each noun of "the area and the perimeter"."""
    text = _ENDING.sub("", _HOW_TO_ANSWER.sub("", piece))
    named = _OF_A_SYMBOL.sub("", text).strip()
    start = max((word.end() for word in words_in(named) if not _AND.fullmatch(word[0])), default=0)
    if named[start:].strip() and _NAMES_A_SYMBOL.search(named[:start]):
        symbols = filter(None, split(_AND, named[start:])[0])
        return [AskedValue(text, _plain_symbol(symbol)) for symbol in symbols]
    nouns = re.split(r",? and (?:the |its )?", text)
    are_topics = len(nouns) > 1 and all(map(topics, nouns))
    if are_topics and not re.search("sum|product|differ|ratio", text):
        return [AskedValue(noun) for noun in nouns]
    return [AskedValue(text)]


def _plain_symbol(symbol: str) -> str:
    return spelling(symbol.removeprefix("{").removesuffix("}") if symbol[0] == "{" else symbol)
