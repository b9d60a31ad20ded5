"""Find the option labels that a response commits to."""

import re
from itertools import groupby
from string import ascii_uppercase
from typing import NamedTuple

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.finding.clauses import first_sentence
from lm_eval_tasks.grading.finding.commitments import Commitment
from lm_eval_tasks.grading.language import REFUSES, either, words
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.options import (
    OPTION_WORD,
    REJECTS,
    Options,
    leading_labels,
    split_choices,
)

_MENTION = re.compile(
    either(
        rf"(?={OPTION_WORD} ?[(\dA-J\u0621-\u06d3])",
        r"(?<![A-Za-z\d)∠])(?=\([A-J]\))",
        r"(?:\b(?:is|be)|[是为即=:]) ?(?=[A-J](?:$|[.,)、和]| \(| and [A-J]$))",
        r"(?i:figure|graph|diagram|picture|shape) (?=[A-J]\b)",
    )
)
_ANY_LABEL = re.compile(
    rf"{OPTION_WORD}|(?<![\w∠△(])(?=\(?[A-J]+(?![a-z]))|(?<=[以此故有,])(?=[A-J])"
)
_RIGHT = either(
    "(?:correct|right|answer|best)(?! angle| tri)", "正确|符合题意", "(?:صحیح|درست|پاسخ)(?! نیست)"
)
_AFFIRMS = re.compile(
    rf"\)? ?(?:(?:is|are) (?:both |all |also )?(?:the )?(?:only )?|选?项?[都均也]?[是为]?){_RIGHT}"
)
_LONGEST_OPTION = 300
_NEGATION = re.compile(either(language.NOT, words(r"eliminate\w*|rules? out")))


class Pick(NamedTuple):
    """The options that a response chooses, and the kind of place where it does so."""

    indices: tuple[int, ...]
    source: str
    #: Whether the labels were pieced together from remarks on several options.
    inferred: bool = False


def declared_labels(item: Commitment, options: Options) -> Pick | None:
    """The labels that a commitment starts with, or names in its first sentence."""
    text = flatten(item.text[:400])
    found = leading_labels(text, options)
    is_an_options_text = bool(options.with_text(text.partition("\n")[0]))
    first = first_sentence(text)
    # An option's own text may start like a label, as "AB" and "A circle" do.
    if found and is_an_options_text and (len(found.indices) > 1 or found.rest.strip(" .\n")):
        return None
    if found:
        if REJECTS.match(found.rest) and item.source == "pick":
            return None
        # "B, but C is also correct" is not B alone.
        also = _affirmed(first, options) - set(found.indices)
        return Pick(tuple(sorted({*found.indices, *also})), item.source, inferred=bool(also))
    if is_an_options_text or REFUSES.search(first):
        return None
    named = _mentioned(first, options)
    return Pick(named, item.source) if named else None


def _mentioned(sentence: str, options: Options) -> tuple[int, ...]:
    """The labels that a sentence names without rejecting them."""
    named: set[int] = set()
    for mention in _MENTION.finditer(sentence):
        found = leading_labels(sentence[mention.end() :], options)
        clause = re.split("[,;]", sentence[: mention.end()])[-1]
        if found and not REJECTS.match(found.rest) and not _NEGATION.search(clause[-25:]):
            named.update(found.indices)
    return tuple(sorted(named))


def _affirmed(sentence: str, options: Options) -> set[int]:
    """The labels that a sentence calls right."""
    affirmed: set[int] = set()
    if re.search(_RIGHT, sentence):
        for start in _ANY_LABEL.finditer(sentence):
            found = leading_labels(sentence[start.start() :], options)
            if found and _AFFIRMS.match(found.rest):
                affirmed.update(found.indices)
    return affirmed


def without_copied_options(text: str, options: Options) -> str:
    """The text without any run of lines that only copies options out."""
    may_list_options = "\n" in text or "B" in text
    if len(options.texts) < 2 or not all(options.texts) or not may_list_options:
        return text
    kept: list[str] = []
    lines = filter(str.strip, text.split("\n"))
    for are_options, group in groupby(lines, lambda line: _is_option(line, options)):
        run = list(group)
        if not are_options or len(set(run)) == 1:
            kept += [_without_inline_options(line, options) for line in run]
    return "\n".join(kept)


def _without_inline_options(line: str, options: Options) -> str:
    if "B" not in line:
        return line
    stem, inline = split_choices(line)
    are_copies = inline and all(options.with_text(flatten(text)) for text in inline)
    return stem if are_copies else line


def _is_option(line: str, options: Options) -> bool:
    if len(line) > _LONGEST_OPTION:
        return False
    return bool(options.with_text(re.sub(r"^\(?[A-J1-9](?:[):、]|\.(?!\d)) ?", "", flatten(line))))


def without_option_list(lines: list[str]) -> list[str]:
    """The lines without those that go through the options one by one, and so choose none."""
    listed = {line for line in lines[-12:] if re.match(r"\(?[A-J](?:[.):]|$)", line)}
    several = len({line.lstrip("(")[0] for line in listed}) > 1
    return [line for line in lines if line not in listed] if several else lines


def implied_labels(text: str, lines: list[str], options: Options) -> Pick | None:
    """The labels of a response that has no marker, as in `Option B is correct` or `(B) 5`."""
    if not lines or re.search(r"(?i)\bwhether\b|\bnone of (?!the other)", lines[-1]):
        return None
    if REFUSES.search(lines[-1]) and not _mentioned(lines[-1], options):
        return None
    unlisted = without_option_list(lines)
    closing = [line for line in reversed(lines[-2:]) if line in unlisted]
    for line in closing:
        if language.CONCLUDES.search(line):
            named = tuple(sorted(_affirmed(line, options))) or _mentioned(line, options)
            if named:
                return Pick(named, "conclusion", inferred=len(named) > 1)
    affirmed = {index for line in lines[-40:] for index in _affirmed(line, options)}
    if affirmed:
        return Pick(tuple(sorted(affirmed)), "affirmed", inferred=len(affirmed) > 1)
    opening = _opening_labels(flatten(text[:400]), options)
    if opening and (lines[0] in unlisted or len(opening) > 1):
        return Pick(opening, "opening")
    candidates = [*closing, lines[0]] if unlisted == lines else closing
    for line in candidates:
        if pick := _labels_of_line(line, options):
            return pick
    return _letter_in_picture(lines[-1], options)


def _labels_of_line(line: str, options: Options) -> Pick | None:
    """The labels that a line consists of, as `(B) 5` does, or else mentions."""
    if found := leading_labels(line, options):
        rest = found.rest.lstrip(".:) ")
        if (not rest or options.with_text(rest)) and not options.with_text(line):
            return Pick(found.indices, "conclusion")
    if not line.endswith("?") and (named := _mentioned(line, options)):
        return Pick(named, "conclusion", inferred=len(named) > 1)
    return None


def _letter_in_picture(line: str, options: Options) -> Pick | None:
    """The option that "it ends at point D" names, where the options are letters in the picture."""
    letters = set(re.findall(r"(?<![\w∠△])[A-J](?![\w'])(?<!^A)", line))
    if len(letters) != 1 or _NEGATION.search(line) or line.endswith("?"):
        return None
    [letter] = letters
    index = ascii_uppercase.index(letter)
    if index < len(options.texts) and options.texts[index] in (letter, f"({letter})"):
        return Pick((index,), "conclusion")
    return None


def _opening_labels(text: str, options: Options) -> tuple[int, ...] | None:
    """The labels of a response that answers first, as in `B. The angle is ...`."""
    found = leading_labels(text, options)
    if not found or REJECTS.match(found.rest):
        return None
    if len(found.indices) > 1:
        first_line = text.partition("\n")[0]
        if options.with_text(first_line):
            return None
        on_first_line = leading_labels(first_line, options)
        if on_first_line and len(on_first_line.indices) == 1:
            return None  # One option on each line is a list of them.
    rest_of_line = found.rest.partition("\n")[0]
    if text[0].isdecimal() and rest_of_line.strip(".) "):
        # "1. First, we ..." is a numbered step.
        return found.indices if options.with_text(rest_of_line.lstrip(".) ")) else None
    is_set_off = text[0] == "(" or re.match(r"$|[\n.):,]| [^a-z]", found.rest)
    return found.indices if is_set_off else None


def named_by_phrase(sentence: str, options: Options) -> list[int]:
    """The options whose wording a sentence asserts."""
    hits: list[tuple[int, int, int]] = []
    for index, option in enumerate(options.texts):
        wording = re.sub(r"(?i)^(?:an?|the) ", "", option)
        if wording.lower() not in sentence.lower():
            continue
        # "No" is an answer only when it stands alone, not in "no solution".
        end = r"(?=$|[,.!\"])" if wording.lower() in ("yes", "no") else r"(?![A-Za-z\d])"
        for hit in re.finditer(rf"(?i)(?<![A-Za-z\d]){re.escape(wording)}{end}", sentence):
            clause = re.split("[,;]", sentence[: hit.start()])[-1]
            denied = _NEGATION.search(clause) or re.search(r"than (?:the )?$|非$", clause)
            if len(wording) > 1 and not denied and not REJECTS.match(sentence, hit.end()):
                hits.append((hit.start(), hit.end(), index))

    def is_within_another(start: int, end: int) -> bool:
        others = ((left, right) for left, right, _ in hits if (left, right) != (start, end))
        return any(left <= start and end <= right for left, right in others)

    return sorted({index for start, end, index in hits if not is_within_another(start, end)})
