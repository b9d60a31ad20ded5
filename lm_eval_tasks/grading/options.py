"""Options and their labels: in questions, in gold answers and at the start of an answer."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from string import ascii_uppercase
from typing import NamedTuple

from lm_eval_tasks.grading.comparing.comparison import QUICK, compare
from lm_eval_tasks.grading.language import JOIN, either
from lm_eval_tasks.grading.notation import compact, flatten, trim
from lm_eval_tasks.grading.reading.families import family_of
from lm_eval_tasks.grading.reading.reader import gold_texts, read
from lm_eval_tasks.grading.reading.values import is_read
from lm_eval_tasks.grading.verdict import Labels
from mathflow_models.errors import UserError
from mathflow_models.text import plain_characters

# The look-ahead is there for speed, and must admit the first character of every style of label.
_INLINE = re.compile(
    r"(?=[(（A-J])(?<![A-Za-z\\∠△_^])(?:[(（]([A-J])[)）][.:．]?|([A-J]) ?[.:．：、)])"
)
_HEADING = re.compile(r"(?i)(?:\b(?:answer )?(?:choices|options)|选项)\s*[:：]?\s*$")
OPTION_WORD = r"(?:(?i:options?|choices?)|选项|گزینه(?: ?ی)?(?: شماره)?)"
_ORDINALS = {"اول": "1", "دوم": "2", "سوم": "3", "چهارم": "4", "یک": "1", "دو": "2", "سه": "3",
             "چهار": "4", "الف": "1", "ب": "2", "ج": "3", "د": "4"}  # fmt: skip
_ORDINAL = re.compile(rf"(گزینه(?: ?ی)?) \(?({'|'.join(_ORDINALS)})\b\)?")
_THING = "(?i:letter|figure|graph|diagram|picture|shape|point)"
_ENCLOSED = r"[(\[{【] ?(?P<enclosed>[A-Z]+|[a-j]|\d\d?) ?[)\]}】]"
_BARE = r"(?P<bare>[A-Z]+|[a-j](?=[).]?$|[),])|\d\d?(?![.,/:]\d))(?![A-Za-zß-öø-ɏ\d])"
_LABEL = re.compile(
    rf"[ \"'*:]*(?P<word>(?:(?i:the )?{OPTION_WORD}|选择?|{_THING}) ?)?{either(_ENCLOSED, _BARE)}"
)
_ALSO = r"(?:also |maybe |possibly |perhaps )?"
_JOIN = re.compile(
    either(
        rf" ?(?:选?项)? ?(?:[,、/&;\n] ?{JOIN}? ?|\(?{JOIN} ?|as well as ){_ALSO}",
        r" (?=\(?[A-J]\)?(?:[ .]|$))|(?=\([A-J]\))",
    )
)
# What shows a letter to be part of a formula, as in A_1, D(X) = 18 and E[X].
_FORMULA = re.compile(
    either(r" ?[_^=<>≤≥≠+*∩∪∈⊥∥°%]|[√π]|'\w|\\[a-z]", r"[-/][\da-z](?![a-z])", r"\(-?\d+,")
    + r"|[(\[][^()\[\]]+[)\]] ?[=≈]"
)
_GLOSS = re.compile(r"[.:]? ?\(?-?\d[^ ,;\n]{0,20}(?= or | and |或)")
_EXPLAINS = re.compile(r" (?:is|are|and|or|because|since|as|which|with|would|seems|only|but)\b")
REJECTS = re.compile(
    r" ?(?:项|选项)?(?:(?:is|are) (?:not|wrong|incorrect|false|also|too)|fails?|does|cannot|isn't"
    r"|是?(?:均|都)?(?:错|不)|نادرست|غلط|(?:صحیح |درست )?نیست)"
)
_PICTURE = re.compile(r"(?i)image|figure|picture|graph|diagram|shown|图|تصویر|شکل|^\W*$")
_SHORTEST_MISSPELT = 7
_MOST_LABELS = 100


class Options(NamedTuple):
    """The options of a problem, as the grader reads them."""

    #: The flattened text of each option; empty where options are only in the picture.
    texts: tuple[str, ...]
    labels: Labels

    def name(self, indices: Sequence[int]) -> str:
        """The labels of some options, as the model saw them: `AC`, or `1, 3`."""
        if self.labels == "numbers":
            return ", ".join(str(index + 1) for index in indices)
        return "".join(ascii_uppercase[index : index + 1] for index in indices)

    def with_text(self, text: str) -> list[int]:
        """The options that read like a text, but for spaces and punctuation."""
        wanted = compact(trim(text))
        return [i for i, option in enumerate(self.texts) if option and compact(option) == wanted]

    @property
    def families(self) -> frozenset[str]:
        """The families of the options' values. Options that are only in the picture are figures."""
        return frozenset(family_of(read(text)) if text else "figure" for text in self.texts)

    def first_like(self, indices: Sequence[int]) -> tuple[int, ...]:
        """Each option, or the first that has the same text. A picture's placeholder is no text."""

        def first(index: int) -> int:
            text = self.texts[index] if index < len(self.texts) else ""
            return self.texts.index(text) if text and not _PICTURE.search(text) else index

        return tuple(sorted(set(map(first, indices))))

    def spelt_like(self, word: str) -> list[int]:
        """The option that is this word but for a slip of spelling."""
        if len(word) < _SHORTEST_MISSPELT or not word.isalpha() or is_read(read(word)):
            return []
        word = word.casefold()
        near = [text.casefold() for text in self.texts if text.casefold()[:3] == word[:3]]
        close = get_close_matches(word, near, cutoff=0.85)
        return [n for n, text in enumerate(self.texts) if [text.casefold()] == close]

    def equal_to(self, text: str) -> list[int]:
        """The options with the value of a text: those that are closest to it in form."""
        matches = [compare(read(text), read(option), QUICK) for option in self.texts]
        equal = [index for index, match in enumerate(matches) if match.same]
        for rules in (("exact",), ("number", "parts", "expression", "text")):
            if closest := [index for index in equal if matches[index].rule in rules]:
                return closest
        return equal or self.spelt_like(trim(text))


class LeadingLabels(NamedTuple):
    """The options that a text starts by naming, and the rest of that text."""

    indices: tuple[int, ...]
    rest: str


@lru_cache(maxsize=256)
def read_options(choices: tuple[str, ...], labels: Labels) -> Options:
    """Flatten the texts of a problem's options."""
    texts = [trim(flatten(plain_characters(choice))) for choice in choices]
    # Some data sets leave "A. " or "(A) " in front of every option.
    bare = [
        re.fullmatch(rf"(?s)(?:\({letter}\)|{letter}[.:、]) ?(.+)", text)
        for letter, text in zip(ascii_uppercase, texts, strict=False)
    ]
    if all(bare):
        texts = [match[1] for match in bare if match]
    return Options(tuple(texts), labels)


def leading_labels(text: str, options: Options) -> LeadingLabels | None:
    """The options that a flattened text starts by naming, and the rest of the text."""
    text = _ORDINAL.sub(lambda match: f"{match[1]} {_ORDINALS[match[2]]}", text)
    text = re.sub(r"^[(\[{]((?:[A-J] ?[,、] ?)+[A-J])[)\]}]", r"\1", text)
    indices: list[int] = []
    position = end = 0
    while label := _LABEL.match(text, position):
        rest = text[label.end() :]
        named = _indices(label, rest, options)
        if not named:
            break
        # In "A, B is wrong", the second label opens a remark.
        if indices and (REJECTS.match(rest) or re.match(r" is (?!correct)", rest)):
            break
        indices += named
        end = label.end()
        # "(A) 3 or (B) 5" names two options.
        own = options.texts[named[0]] if named[0] < len(options.texts) else ""
        if not (join := _JOIN.match(text, end + _gloss_length(rest, own))):
            break
        position = join.end()
        if "\n" in join[0] and not _is_listed(text[position:].partition("\n")[0], options):
            break
    return LeadingLabels(tuple(sorted(set(indices))), text[end:]) if indices else None


def _gloss_length(rest: str, option: str) -> int:
    """How much of the text after a label only repeats that option's value."""
    bare = rest.lstrip(".:) ")
    if option and bare.startswith(option) and not bare[len(option) :][:1].isalnum():
        return len(rest) - len(bare) + len(option)
    gloss = _GLOSS.match(rest)
    return gloss.end() if gloss else 0


def _is_listed(line: str, options: Options) -> bool:
    """Whether a line is only a label, with or without an option's text."""
    label = _LABEL.match(line)
    if not label:
        return False
    rest = line[label.end() :].lstrip(".:) ")
    return not rest or bool(options.with_text(rest))


def _indices(label: re.Match[str], rest: str, options: Options) -> list[int]:
    """The options that something like a label names. It names none if it is a word or a symbol."""
    name = label["enclosed"] or label["bare"]
    count = len(options.texts)
    if label["bare"] and _FORMULA.match(rest) and not (label["word"] and rest[:1] == " "):
        return []
    if name.isdecimal():
        announced = label["word"] and re.search(OPTION_WORD, label["word"])
        alone = label["enclosed"] or re.match(r"$|[.):,\n]| ?(?:است|or |and |و |یا |\()", rest)
        numbered = announced or (options.labels == "numbers" and alone)
        return [int(name) - 1] if numbered and 0 < int(name) <= count else []
    pronoun = (
        label["bare"] in ("A", "I") and not label["word"] and re.match(r" [a-z]{2}|'[a-z]", rest)
    )
    if pronoun and not _EXPLAINS.match(rest) and not options.with_text(rest.partition("\n")[0]):
        return []
    # Labels are capitals, so "(b)" is the option that reads so, if there is one.
    if name.islower() and (own := options.with_text(f"({name})") or options.with_text(name)):
        return own[:1]
    indices = [ascii_uppercase.index(letter) for letter in name.upper()]
    if len(name) > 1 and (len(set(name)) < len(name) or options.with_text(name)):
        return []
    # An "(E)" among four options is still a choice, and a wrong one.
    invented = len(name) == 1 and name <= "J" and not options.with_text(name)
    return indices if max(indices) < count or invented else []


def resolve_gold(
    gold: str, choices: Sequence[str], labels: Labels = "letters"
) -> tuple[int, ...] | None:
    """The zero-based options that a data set's gold names, or None if it names none.

    The first reading that fits wins:

    1. One label. So `B` is the second option even if the options are themselves letters, and with
       `labels="numbers"`, `3` is the third option even if another reads "3". With letters, a
       number is never a label.
    2. An option's exact text. So `AB` is the option that reads "AB", if there is one.
    3. Several labels (`AB`, `A, C`, one on each line), or a label followed by its option's text.
    4. The only option with an equal value.
    """
    options = read_options(listed_only(choices), labels)
    text = gold_texts(gold)[0]
    indices, rest = leading_labels(text, options) or ((), "")
    if indices and indices[-1] >= len(choices):
        indices = ()
    rest = trim(rest.lstrip(".)"))
    if len(indices) == 1 and not rest:
        return indices
    folded = [i for i, option in enumerate(options.texts) if option.casefold() == text.casefold()]
    if text and (same := options.with_text(text) or folded):
        return (same[0],)
    if indices and (not rest or indices[-1] in options.equal_to(rest)):
        return indices
    equal = options.equal_to(text)
    return (equal[0],) if len(equal) == 1 else None


def listed_only(choices: Sequence[str]) -> tuple[str, ...]:
    """The options as a tuple. A mapping is refused, since its keys would pass for the texts."""
    if isinstance(choices, Mapping):
        raise UserError("The options must be a list of their texts, in the order of their letters.")
    return tuple(choices)


def options_named_in(question: str, gold: str) -> list[str]:
    """A question's inline options, if the gold names one. Otherwise they are parts of a task."""
    choices = split_choices(question)[1]
    return choices if choices and resolve_gold(gold, choices) else []


def split_choices(question: str) -> tuple[str, list[str]]:
    """The stem of a question and its inline options, which are empty if it has none.

    Options are labels that run from A in one style, such as `A:`, `A.`, `A．`, `A、` or `(A)`.
    """
    marks = list(_INLINE.finditer(question))[-_MOST_LABELS:]
    starts = [position for position, mark in enumerate(marks) if _letter(mark) == "A"]
    for first in reversed(starts):
        run = _run_of_labels(marks[first:], question)
        ends = [mark.start() for mark in run[1:]] + [len(question)]
        texts = [
            question[mark.end() : end].strip(" \t\r\n\u3000;；")
            for mark, end in zip(run, ends, strict=True)
        ]
        stem = question[: marks[first].start()]
        if _are_options(stem, texts):
            return _HEADING.sub("", stem).strip(), texts
    return question, []


def _letter(mark: re.Match[str]) -> str:
    return mark[1] or mark[2]


def _run_of_labels(marks: list[re.Match[str]], question: str) -> list[re.Match[str]]:
    """The marks that count on from the first, which is an A. Those that start lines come first."""
    run = marks[:1]
    is_bracketed = bool(marks[0][1])
    for mark in marks[1:]:
        is_next = _letter(mark) == ascii_uppercase[len(run)]
        if is_next and bool(mark[1]) == is_bracketed and mark.start() > run[-1].end():
            run.append(mark)
    lined = [mark for mark in marks if question[: mark.start()].rstrip(" ").endswith("\n")]
    if len(lined) >= len(run) and ascii_uppercase.startswith("".join(map(_letter, lined))):
        return lined
    return run


def _are_options(stem: str, texts: list[str]) -> bool:
    """Whether labelled texts are options, and not prose such as "points A. B." or "A、B两点"."""
    starts_a_line = not stem.rpartition("\n")[2].strip()
    if starts_a_line or _HEADING.search(stem):
        return len(texts) >= 2
    follows_a_word = re.search(r"[A-Za-z] $", stem)
    needed = 4 if follows_a_word else 3
    return len(texts) >= needed and all(texts)
