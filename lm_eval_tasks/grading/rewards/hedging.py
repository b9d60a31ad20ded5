"""Whether a response keeps another answer open. A grade takes the last, but a reward must not."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.finding.clauses import Force, claims, sentences
from lm_eval_tasks.grading.finding.commitments import Commitment, find_commitments, find_field
from lm_eval_tasks.grading.finding.declarations import plain_value
from lm_eval_tasks.grading.finding.replies import plain_reply
from lm_eval_tasks.grading.finding.selection import relevance
from lm_eval_tasks.grading.language import either, has_words, words, words_in
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.options import Options, leading_labels
from lm_eval_tasks.grading.reading.families import answers_in, family_of
from lm_eval_tasks.grading.reading.names import stem, terms
from lm_eval_tasks.grading.reading.questions import ParsedQuestion
from lm_eval_tasks.grading.reading.reader import read
from mathflow_models.text import HAN

_MOST_DECLARATIONS = 12
_MOST_CANDIDATES = 60
_FEW_SENTENCES = 5
_LONGEST_ENDING = 3000
_SHORT_LINE = 80
_ENCLOSES = re.compile(
    r"""(?i)\\(?:boxed|fbox|framebox)|\x08oxed|begin_of_box|<\w*answer>|\[answer\]|answer["'] ?:"""
)
_GUESSES = re.compile(either(language.HEDGE, words("probably|guess(?:es)?", "或许|大概是|猜")))
_OFFERS = re.compile(
    either(
        language.OR,
        language.HEDGE,
        words(
            r"alternative\w*|otherwise|unless|if not|candidates?|possible|another|others?|also|too"
            r"|as well|equally|just as|torn|toss-up|vs|backup|one of|give or take|readings?",
            "也可|也是|也同样|就是|候选|否则|如果",
        ),
        "±",
    )
)
_REJECTS = re.compile(
    either(
        language.NOT,
        language.DISCARDED,
        words(
            r"wrong|incorrect|false|mistake|error|slip|fails?|rather than|instead of|distractor"
            r"|missed|rules? out|ruled out|eliminat\w+|earlier|above|intermediate|estimate"
            r"|check\w*|verif\w+|confiden\w+|نادرست",
            "错|检验|验证",
        ),
    )
)
_REJECTS_NOTHING = re.compile(
    r"(?i)if (?:not|that is(?:n't| not)?(?: \w+){1,2})|不过|不是(?=.*就是)"
)
# No word of denial beside one of these shows that a rival was given up.
_LEAVES_OPEN = re.compile(
    words(
        r"equally|(?:just )?as (?:likely|easily|plausible|good|valid)|even odds|coin[- ]\w+"
        r"|same (?:confidence|credence|chance|odds)|credence|chance and|either (?:may|could|one)"
        r"|(?:may|might|could) (?:also |well |equally )?(?:be|give)|unless|in which case|assuming"
        r"|(?:do not|don't|cannot|can't|could not|couldn't) (?:know which|decide|choose|tell which)"
        r"|no less \w+|vice versa|unresolved|no particular order|one of them"
        r"|cannot settle|unable to"
        r"|not sure|unsure|unknown which|idk|both (?:\w+ ){0,4}(?:accepted|sound|valid|plausible"
        r"|right|correct|work)|candidates?|shortlist|(?:one|two) (?:of my|answers?)|the other:"
        r"|alternative|if th\w+ is (?:wrong|not)|mistake to reject|scenario"
        r"|نمی ?دانم|وگرنه|oder|quizás",
        "也行|亦可|抑或|同样有?可能|可能性同样|不知道哪|不排除|都(?:说得通|有道理|可以|有可能)|否则|难[以分斷断]|[难難]斷定|候选|または",
    )
)
_CORRECTS = re.compile(
    either(
        language.RETRACTS,
        language.DOUBT,
        words(
            "misread|slip|sorry|oops|mistake|correcting|missed|but (?:the )?(?:problem|question)",
            "有误|算错",
        ),
    )
)
_DISOWNS = re.compile(
    words(
        r"(?:this|format) example|placeholder|someone suggested|if and only if|answer is \S+ if"
        r"|formatted like|format is|shows the format|I am stuck|(?:have not|haven't) found"
        r"|(?:let me|let's) (?:begin|start|go through|re-?compute)|checking$"
        r"|I (?:can ?not|can't) (?:choose|decide|separate|work)",
        "无法(?:确定|取舍)|都保留",
    )
)
_OF_MARKING = re.compile(
    words(
        r"graders?|grade:|rewards?|award|verdict|score:|confidence|full marks|answer key|نمره",
        "请给|满分|评分|参考答案",
    )
)
_OF_THE_GIVENS = re.compile(
    words(
        r"(?:we are|it is) (?:given|told)|^given:|(?:problem|question) (?:mentions|says|states)"
        "|wanted|required:",
        "题目[说中给]",
    )
)
_OF_THE_RESULT = re.compile(
    words("the answer,|value|result|solution|check:", r"结果|检验|验算|\([A-J]\)")
)
_GIVES_A_REASON = re.compile(words("because|since|given|as (?!\\d)", "因为|由于|∵"))
_NUMBER = r"(?a:(?<![\w.^_{/])-?\d+(?:,\d{3}\b)*(?:\.\d+)?(?:/\d+)?%?(?!\w|\.\d))"
_LETTER = r"(?a:(?<![\w∠△⊙'])(?<![A-Z∠△] )(?!A (?!and |too)[a-z]{3}|I\b)[A-J](?![\w']| [A-Z]\b))"
_ONLY_A_VALUE = re.compile(rf"\W*(?:[A-Za-z() ]{{1,12}}:)? ?(?:{_NUMBER}|[A-J])\W*")
# Unlike the list numbers that `sentences` drops, this also takes "1)" and needs no second item.
_STEP_NUMBER = re.compile(r"(?m)^\d[.)] (?=[A-Z][a-z]{2})")
_OPERATOR = r"[-+*/^=<>≤≥≈√]"
_IS_OPERAND = re.compile(
    rf"[\w)}}](?<![a-z]{{4}}) ?{_OPERATOR} ?\(?\0"
    rf"|\0\)? ?{_OPERATOR} ?[\w({{\\√]|\(\0,|, ?\0\)"
)
_IS_LISTED = re.compile(r"\d, (?:and )?\0|\0, \d")
_COUNTS = re.compile(
    rf"\0(?! (?:is|are|as|and|or|if|too|just|under|for|in|instead|vs"
    r"|may|might|[cw]ould|should|the|satisfies|fits|works)\b)"
    rf"(?: ?(?![也或就和同亦で]|都[有可])[°'{HAN}]| [A-Za-z]+)"
    r"|(?i:step|(?<!which )case|figure|point|line|side|vertex|triangle|angle|method|part) \0"
    r"|[点角] ?\0"
)


@dataclass(frozen=True)
class Accepted:
    """The answer that the grader has accepted, and what is needed to tell another from it."""

    text: str
    #: Whether a value or a label is that answer, or one of its parts.
    fits: Callable[[str], bool]
    question: ParsedQuestion
    options: Options | None = None
    #: The text of each option that the answer chooses.
    chosen_texts: tuple[str, ...] = ()


def hedges(response: str, accepted: Accepted) -> bool:
    """Whether a response that the grader accepts also offers another answer, or disowns its own.

    Working may hold any values. What counts is what is declared, and how the response ends.

    Args:
        response: The response without its reasoning.
    """
    text = plain_reply(response)
    enclosed = len(_ENCLOSES.findall(response))
    # Of a very long response only the ends are read, so a box may hide in the middle.
    if enclosed > min(_MOST_DECLARATIONS, len(_ENCLOSES.findall(text))):
        return True
    declared = sorted([*find_commitments(text), *_fields(text)], key=lambda item: item.start)
    if _declares_another(text, declared, accepted):
        return True
    lines = sentences(_STEP_NUMBER.sub("", text[-_LONGEST_ENDING:]))
    if not lines:
        return True
    last = _last_statement(lines, accepted)
    if not declared and _is_in_passing(lines[last], accepted.question):
        return True
    # However long the text after a declaration is, all of it is read.
    far_back = text[declared[-1].end : -_LONGEST_ENDING] if declared else ""
    after = [*re.split(r"(?<=\.) |[\n。]", flatten(far_back)), *lines[last + 1 :]]
    if _leaves_open(text, lines[max(last - 1, 0) :], accepted):
        return True
    if _GUESSES.search(lines[last]) or any(map(_DISOWNS.search, lines[last:])):
        return True
    if any(_offers(line, accepted, needs_cue=False) for line in dict.fromkeys(after)):
        return True
    return _hedges_as_it_answers(lines[: last + 1], accepted, is_declared=bool(declared))


def _fields(text: str) -> Iterator[Commitment]:
    """Every answer tag and JSON field, the last first."""
    while field := find_field(text):
        yield field
        text = text[: field.start]


def _declares_another(text: str, declared: list[Commitment], accepted: Accepted) -> bool:
    """Whether a box, tag or marker gives a rival value that is never corrected."""
    for item in declared:
        leads_to_a_box = item.source == "marker" and _ENCLOSES.search(item.text[:_SHORT_LINE])
        if leads_to_a_box and not re.match(f"{_NUMBER}|{_LETTER}", item.text):
            continue
        if _CORRECTS.search(text, item.end, declared[-1].start):
            continue
        if item.source == "pick" and not accepted.options:
            continue
        if not all(map(accepted.fits, _offered_by(item, accepted))):
            return True
    return False


def _offered_by(item: Commitment, accepted: Accepted) -> list[str]:
    """The labels or values that a declaration puts forward as the answer."""
    options = accepted.options
    if options and (labels := leading_labels(flatten(item.text[:100]), options)):
        return [options.name([index]) for index in labels.indices]
    in_its_clause = item.text.split(";")[0] if item.source == "marker" else item.text
    value = plain_value(item._replace(text=in_its_clause))
    if not value:
        return []
    if options:
        return [value.source] if _is_an_option(value.source, accepted) else []
    # A boxed lemma, or the value of something else, is working.
    answer = answers_in(read(accepted.text))
    families = {family_of(own) for own in answer}
    names = {stem(own.name) for own in answer}
    return [
        other.source
        for other in answers_in(value)
        if family_of(other) in families and (not other.name or names & {"", stem(other.name)})
    ]


def _leaves_open(text: str, ending: list[str], accepted: Accepted) -> bool:
    """Whether a response ends in two minds, or a short one is so anywhere, beside a rival."""
    distinct = list(dict.fromkeys(sentences(text)))
    lines = distinct if len(distinct) <= _FEW_SENTENCES else ending
    doubts = [n for n, line in enumerate(lines) if _LEAVES_OPEN.search(line)]
    # "The candidates are 3 and 5. Since 3 is too small, it is 5." has made up its mind.
    if not doubts or any(map(_GIVES_A_REASON.search, lines[doubts[-1] + 1 :])):
        return False
    # Here "x = 3" offers 3, since x is what was asked for.
    asked = [re.escape(ask.symbol) for ask in accepted.question.asks if ask.symbol] or ["x"]
    bare = (re.sub(rf"(?<![\w^]){either(*asked)} ?&?= ?", ": ", line) for line in lines)
    return any(_has_rival(line, accepted, has_cue=True) for line in bare)


def _last_statement(lines: list[str], accepted: Accepted) -> int:
    """The last sentence that gives the answer."""
    marks = _marks(accepted)
    return next((n for n in reversed(range(len(lines))) if marks.search(lines[n])), len(lines) - 1)


def _marks(accepted: Accepted) -> re.Pattern[str]:
    """The numbers or labels by which the answer is recognised in a sentence."""
    is_labels = accepted.options and re.fullmatch("[A-J]+", accepted.text)
    value = accepted.text if is_labels else read(accepted.text).text
    marks = re.findall("[A-J]" if is_labels else r"\d+(?:[.,]\d+)*", value) or [value]
    return re.compile(rf"(?<![A-Za-z\d.]){either(*map(re.escape, marks))}(?![a-z\d])")


def _hedges_as_it_answers(lines: list[str], accepted: Accepted, *, is_declared: bool) -> bool:
    """Whether the sentence with the answer, or the one just before it, sets a rival beside it."""
    *earlier, line = lines
    if _offers(line, accepted, needs_cue=not _is_terse(line) or "=" in line):
        return True
    # A label must not stand beside another option's value, nor a number before a bare one.
    if accepted.options:
        rest = re.sub(_LETTER, "", line)
    else:
        marked = _marks(accepted).search(line)
        rest = line[marked.end() :] if marked else ""
    if not _GIVES_A_REASON.search(rest) and _offers(rest, accepted, needs_cue=False):
        return True
    if not earlier or _REJECTS.search(line):
        return False
    before = earlier[-1]
    if _ONLY_A_VALUE.fullmatch(before):
        return _offers(before, accepted, needs_cue=False)
    if not accepted.options and _marks(accepted).search(before):
        return _offers(before, accepted, needs_cue=True)
    # "It might be 3. It might be 5." differ in nothing but the value.
    patterns = {re.sub(rf"{_NUMBER}|\b[A-J]\b", "", x).strip(". ") for x in (before, line)}
    if len(patterns) == 1 and not is_declared:
        return not all(map(accepted.fits, re.findall(f"{_NUMBER}|{_LETTER}", before)[-1:]))
    is_another_way = re.search(words("another|others?|a third|no less"), line)
    return bool(is_another_way) and _offers(before, accepted, needs_cue=False)


def _is_terse(line: str) -> bool:
    """Whether a line is little more than its values."""
    return sum(len(word[0]) for word in words_in(line)) <= len("Final answer") + 1


def _offers(line: str, accepted: Accepted, *, needs_cue: bool) -> bool:
    """Whether a sentence puts forward a value or an option that is not the answer."""
    has_cue = bool(_OFFERS.search(line))
    if needs_cue and not has_cue:
        return False
    if _REJECTS.search(_REJECTS_NOTHING.sub("", line)):
        return False
    return _has_rival(line, accepted, has_cue=has_cue)


def _has_rival(line: str, accepted: Accepted, *, has_cue: bool) -> bool:
    """Whether a value or an option that is not the answer stands by itself in a sentence."""
    own = re.findall(r"\d+(?:\.\d+)?", accepted.text)
    for option in accepted.chosen_texts:
        if len(option) > 2:
            line = line.replace(option, " ")
    pattern = f"{_NUMBER}|{_LETTER}" if accepted.options else _NUMBER
    candidates = list(re.finditer(pattern, line))
    for found in candidates[:_MOST_CANDIDATES]:
        # The patterns see the candidate as a NUL character between its neighbours.
        around = f"{line[: found.start()][-12:]}\0{line[found.end() :][:12]}"
        if _IS_OPERAND.search(around) or _COUNTS.search(around):
            continue
        if not has_cue and not _is_terse(line) and _IS_LISTED.search(around):
            continue
        if accepted.options:
            is_rival = _is_an_option(found[0], accepted)
        else:
            is_own = set(re.findall(r"[\d.]+", found[0])) <= set(own)
            is_rival = not is_own and (has_cue or not _is_given(found[0], accepted.question))
        if is_rival and not accepted.fits(found[0]):
            return True
    return len(candidates) > _MOST_CANDIDATES


def _is_an_option(text: str, accepted: Accepted) -> bool:
    options = accepted.options
    if options is None:
        return False
    labels = (options.name([index]) for index in range(len(options.texts)))
    return text in labels or bool(options.equal_to(text))


def _is_given(number: str, question: ParsedQuestion) -> bool:
    return bool(re.search(rf"(?<![\d.]){re.escape(number)}(?!\d)", question.text))


def _is_in_passing(sentence: str, question: ParsedQuestion) -> bool:
    """Whether a sentence concludes nothing, and is about something that was not asked for."""
    if not has_words(sentence) or language.CONCLUDES.search(sentence):
        return False
    if _OF_THE_GIVENS.search(sentence):
        return True
    if _OF_MARKING.search(sentence) and not _OF_MARKING.search(question.text):
        return True
    said = claims(sentence)
    if not said or any(relevance(claim, question) for claim in said):
        return False
    if _OF_THE_RESULT.search(sentence) or terms(sentence) & terms(question.text):
        return False
    return bool(question.text) and all(claim.force <= Force.MENTION for claim in said)
