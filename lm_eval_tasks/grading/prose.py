"""Read the value that a sentence states, and find the sentence that concludes a response."""

import re
from collections.abc import Sequence

from lm_eval_tasks.grading.characters import CIRCLED, HAN, PERSIAN
from lm_eval_tasks.grading.notation import compact, flatten, split, trim
from lm_eval_tasks.grading.units import read_quantity, read_unit
from lm_eval_tasks.grading.words import LETTERS, is_word, with_digits

_LONGEST_SENTENCE = 600
_SENTENCE_END = re.compile(
    r"\n|。|(?<![ (][A-J])(?<!^[A-J1-9])(?<!approx)(?<!sq)\.(?= |$|[A-Z][a-z])|\.(?= [A-Z][a-z])"
    r"|(?<=[^\d)])!|(?<=\?) "
)
CONCLUDES = re.compile(
    r"(?i)\b(?:therefore|thus|hence|so|consequently|finally|in conclusion|in total)\b"
    r"|∴|所以|因此|故|综上|从而|بنابراین|\bپس\b|در نتیجه"
)
REFUSES = re.compile(
    r"(?i)\b(?:can ?not|can't|unable to|impossible to|not possible to) (?:be )?(?:\w+ly )?"
    r"(?:determin|answer|solv|provid|see|calculat|find|found|tell|identif|comput)"
    r"|\b(?:not|n't)(?: \w+){0,2} (?:enough|sufficient) (?:info|data|context)|insufficient"
    r"|\bnone of (?:the|these)\b(?! other)|\bnot (?:among|in|one of"
    r"|available in) the (?:\w+ )?(?:option|choice)"
    r"|\bplease provide|need more information|\bN/A\b|(?:did not|didn't"
    r"|failed to) load|\bI don't know"
    r"|无法(?:确定|求|解|计算|判断|得|回答|给出)|题目有误"
    r"|[无没]有?正确的?(?:答案|选项)|都不正确|信息不足|^无$"
    r"|نمی ?توان|هیچ ?کدام"
)
_PREMISE = re.compile(
    r"(?i)^(?:since|because|as|given|if|let|let's|suppose|assume|when|with|which|where|while|note"
    r"|to (?:find|solve|determine)|find|check|verify|verification)\b|^(?:∵|因为"
    r"|由于|已知|若|设|假设|如果|验证|检验|چون|زیرا)"
)
_CLAUSE = re.compile(
    rf"[,;] ?(?=[{HAN}{PERSIAN}∵∴]|(?!and |or )[A-Za-z]{{2,}} |and (?:the|so"
    r"|it) )(?!或|和|且|و |یا )"
    r"| (?=(?:because|since|which|when|rather than|instead of|but not) )| — |(?=∴)"
    r"|(?<=\S) (?=\((?:since|because|as|see|i\.e|[a-z]+ [a-z]+))"
)
_LINKS = re.compile(
    r"(?i)(?:\b(?:is|are|was|were|be|equals?|equal to|get|gives?|obtain|totals?"
    r"|measures)|[:=≈∴为是得]"
    r"|共有|等于|得到|得出|即|برابر(?: است)?(?: با)?)"
    r"(?: ?(?:about|approximately|approx\.|around|roughly|exactly|only|just|indeed|then|also|约|:"
    r"|point|vertex|点))* ?$"
)
_DENIES = re.compile(
    r"(?i)(?:\bnot|n't|\bcannot|\bnever|\bthan|\bbetween|\bnor|\bneither)(?: be| equal(?: to)?)? ?$"
    r"|(?:不是|不为|不等于|不可能是|大于|小于|而非) ?$"
)
_JOINS = re.compile(r"(?:and|or|或者?|和|与|且|و|یا)")
# What follows a number and makes it part of something else: the whole phrase is then the value.
_CONTINUES = re.compile(
    r"(?:squared|cubed|factorial|plus|minus|divided|multiplied|times (?:the|\d)|or (?:more|less))\b"
    r"|(?:to|over|out of|root) [-\d]|(?:[a-z]+,? (?:\d+ )?){1,4}or \d|.?或 ?\d"
    r"|[到至余又] ?\d|以[上下]"
)
_DIRECTION = re.compile(r" ?(?:(?:north|south|east|west)\w*|left|right|up|down|\w*clockwise)\b")
_MATHEMATICAL = re.compile(rf"[\dπ∞∅=<>≤≥{CIRCLED}]")
_UNFINISHED = re.compile(r"(?i)(?:[,:=+*/(-]|\b(?:the|of|is|and|to|we|that|by))$")


def sentences(text: str) -> list[str]:
    """Flattened sentences. One that ends in `is` or `:` continues on the next line."""
    text = re.sub(r"(?:(?<=\bis)|(?<=\bare)|(?<=[:=为是])) ?\n+", " ", flatten(text))
    pieces = (piece.strip() for piece in _SENTENCE_END.split(text))
    return [piece[-_LONGEST_SENTENCE:] for piece in pieces if re.search(r"[\wπ∞∅]", piece)]


def spans(clause: str) -> list[tuple[str, str]]:
    """Each stretch of mathematics, with its unit and its `and`/`or`, after the text before it."""
    found: list[tuple[str, str]] = []
    start = position = 0

    def close(end: int, unit_end: int) -> None:
        text = trim(clause[start:unit_end])
        if re.search(r"[\wπ∞∅]", clause[start:end]):
            lead = len(clause[start:]) - len(clause[start:].lstrip(" :,="))
            found.append((clause[: start + lead], text.lstrip("= ")))

    for word in LETTERS.finditer(clause):
        inside = clause.count("{", start, word.start()) > clause.count("}", start, word.start())
        if word.start() < position or inside or not is_word(word[0]):
            continue
        before = clause[start : word.start()].strip()
        if before and _JOINS.fullmatch(word[0]) and _starts_with_mathematics(clause[word.end() :]):
            continue
        if before[-1:].isdecimal() and _CONTINUES.match(clause, word.start()):
            break
        unit_end = read_unit(clause, word.start())[1] if before else word.start()
        if unit_end > word.start() and re.match(r" ?(?:,|and |or |或|和) ?\d", clause[unit_end:]):
            position = unit_end
            continue
        if unit_end > word.start() and re.match(r" ?\d", clause[unit_end:]):
            break  # "2 hours 30 minutes" is one value.
        if before and (direction := _DIRECTION.match(clause, unit_end)):
            unit_end = direction.end()
        close(word.start(), unit_end)
        start = position = max(word.end(), unit_end)
    close(len(clause), len(clause))
    return found


def _starts_with_mathematics(text: str) -> bool:
    word = LETTERS.match(text.lstrip())
    return bool(text.strip()) and not (word and is_word(word[0]))


def opening_value(sentence: str) -> str | None:
    """The value that a sentence starts with, as it does after `The answer is`."""
    clause = with_digits(split(_CLAUSE, sentence)[0][0])
    for before, value in spans(clause)[:1]:
        direct = _LINKS.fullmatch("is " + before.strip()) or not before.strip(" :")
        after = clause[len(before) :].partition(value)[2]
        if (
            direct
            and not (value in ("a", "A", "I") and after)
            and not re.match(r" ?(?:نیست|is not)", after)
        ):
            return _without_aside(value)
    return None


def _without_aside(value: str) -> str:
    return trim(re.sub(r" ?\($| \(≈[^()]*\)$", "", value))


def stated_values(
    sentence: str, question: str = "", emphasised: Sequence[str] = (), *, strict: bool = False
) -> list[str]:
    """The value that a sentence asserts; several if it is unclear which one is meant.

    A value after `is` or `=` outranks one that merely occurs, which `strict` ignores.
    """
    if sentence.endswith("?"):
        return []
    linked: list[str] = []
    loose: list[str] = []
    bold: list[str] = []
    for clause in split(_CLAUSE, with_digits(sentence))[0]:
        # "解得" and "so" end a premise, even within one clause.
        if _PREMISE.match(clause) and not re.search(r"得|则|\b(?:get|then)\b", clause):
            continue
        for before, value in spans(clause):
            link = _LINKS.search(before[-60:])
            value = _without_aside(value)
            symbol = link and clause.endswith(value) and value not in ("a", "I")
            if _DENIES.search(before[-30:]) or "نیست" in clause or not value:
                continue
            if not _MATHEMATICAL.search(value) and not symbol:
                continue
            if any(compact(read_quantity(flatten(x)).value) == compact(value) for x in emphasised):
                bold.append(value)
            if link or "=" in value:
                linked.append(value)
            elif not re.search(r"(?i)\b(?:step|figure|angle|part|case) $", before[-10:]):
                loose.append(value)
    if len(bold) == 1:
        return bold
    if linked or strict:
        return linked[-1:]
    given = set(re.findall(r"\d+(?:\.\d+)?", with_digits(question)))
    new = [value for value in loose if not given >= set(re.findall(r"\d+(?:\.\d+)?", value))]
    return list(dict.fromkeys(new or loose))


def conclusions(lines: list[str], question: str) -> list[str]:
    """The sentences that may hold the answer of a response with no marker, likeliest first."""
    if not lines or _UNFINISHED.search(lines[-1]):
        return []
    recent = [line for line in lines[:-5:-1] if not _PREMISE.match(line) or CONCLUDES.search(line)]
    ranked = [line for line in recent if CONCLUDES.search(line) or "=" in line]
    if ranked and _echoes(lines[-1], question):
        ranked.insert(0, lines[-1])
    # Short replies often answer first, in the question's own words, and explain afterwards.
    ranked += [line for line in (lines[-1], lines[0]) if _echoes(line, question)]
    return list(dict.fromkeys([*ranked, lines[-1], *recent[:2], lines[0]]))


def _echoes(sentence: str, question: str) -> bool:
    words = set(re.findall(r"[a-z]{4,}", split(_CLAUSE, sentence)[0][0].lower()))
    shared = words & set(re.findall(r"[a-z]{4,}", question.lower()))
    return len(shared) > len(words) / 2 and not _PREMISE.match(sentence)
