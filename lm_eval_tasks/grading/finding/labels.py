"""Find the option labels that a response commits to."""

import re
from itertools import groupby
from string import ascii_uppercase
from typing import NamedTuple

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.finding.clauses import sentences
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
    indices: tuple[int, ...]
    source: str
    #: Whether the labels were pieced together from remarks on several options.
    inferred: bool = False


def declared_labels(item: Commitment, options: Options) -> Pick | None:
    """The labels that a commitment starts with, or names in its first sentence."""
    text = flatten(item.text[:400])
    found = leading_labels(text, options)
    own_text = options.with_text(text.partition("\n")[0])
    first = (sentences(text) or [""])[0]
    if found and not (own_text and (len(found[0]) > 1 or found[1].strip(" .\n"))):
        if REJECTS.match(found[1]) and item.source == "pick":
            return None
        # "B, but C is also correct" is not B alone.
        also = _affirmed(first, options) - set(found[0])
        return Pick(tuple(sorted({*found[0], *also})), item.source, inferred=bool(also))
    named = None if own_text or REFUSES.search(first) else _mentioned(first, options)
    return Pick(named, item.source) if named else None


def _mentioned(sentence: str, options: Options) -> tuple[int, ...]:
    """The labels that a sentence names without rejecting them."""
    named: set[int] = set()
    for mention in _MENTION.finditer(sentence):
        found = leading_labels(sentence[mention.end() :], options)
        clause = re.split("[,;]", sentence[: mention.end()])[-1]
        if found and not REJECTS.match(found[1]) and not _NEGATION.search(clause[-25:]):
            named.update(found[0])
    return tuple(sorted(named))


def _affirmed(sentence: str, options: Options) -> set[int]:
    starts = _ANY_LABEL.finditer(sentence) if re.search(_RIGHT, sentence) else ()
    found = filter(None, (leading_labels(sentence[start.start() :], options) for start in starts))
    return {index for indices, rest in found if _AFFIRMS.match(rest) for index in indices}


def without_copied_options(text: str, options: Options) -> str:
    """The text without any run of lines that only copies options out."""
    if len(options.texts) < 2 or not all(options.texts) or text.count("\n") + text.count("B") < 1:
        return text
    kept: list[str] = []
    lines = filter(str.strip, text.split("\n"))
    for are_options, group in groupby(lines, lambda line: _is_option(line, options)):
        run = list(group)
        if not are_options or len(set(run)) == 1:
            kept += [_without_inline_options(line, options) for line in run]
    return "\n".join(kept)


def _without_inline_options(line: str, options: Options) -> str:
    stem, inline = split_choices(line) if "B" in line else ("", [])
    return stem if inline and all(options.with_text(flatten(x)) for x in inline) else line


def _is_option(line: str, options: Options) -> bool:
    if len(line) > _LONGEST_OPTION:
        return False
    return bool(options.with_text(re.sub(r"^\(?[A-J1-9](?:[):、]|\.(?!\d)) ?", "", flatten(line))))


def without_option_list(lines: list[str]) -> list[str]:
    """Going through the options one by one chooses none of them."""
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
    closing = [line for line in lines[:-3:-1] if line in unlisted]
    for line in filter(re.compile(language.THEREFORE).search, closing):
        if named := tuple(sorted(_affirmed(line, options))) or _mentioned(line, options):
            return Pick(named, "conclusion", inferred=len(named) > 1)
    if praised := set().union(*(_affirmed(line, options) for line in lines[-40:])):
        return Pick(tuple(sorted(praised)), "affirmed", inferred=len(praised) > 1)
    opening = _opening_labels(flatten(text[:400]), options)
    if opening and (lines[0] in unlisted or len(opening) > 1):
        return Pick(opening, "opening")
    for line in closing + [line for line in lines[:1] if unlisted == lines]:
        found = leading_labels(line, options)
        rest = found[1].lstrip(".:) ") if found else ""
        if found and (not rest or options.with_text(rest)) and not options.with_text(line):
            return Pick(found[0], "conclusion")
        if not line.endswith("?") and (named := _mentioned(line, options)):
            return Pick(named, "conclusion", inferred=len(named) > 1)
    # Where the options are letters in the picture, "it ends at point D" names one.
    letters = set(re.findall(r"(?<![\w∠△])[A-J](?![\w'])(?<!^A)", lines[-1]))
    if len(letters) == 1 and not _NEGATION.search(lines[-1]) and not lines[-1].endswith("?"):
        index = ascii_uppercase.index(letter := letters.pop())
        if options.texts[index : index + 1] in ((letter,), (f"({letter})",)):
            return Pick((index,), "conclusion")
    return None


def _opening_labels(text: str, options: Options) -> tuple[int, ...] | None:
    """The labels of a response that answers first, as in `B. The angle is ...`."""
    indices, rest = leading_labels(text, options) or ((), "")
    first_line = text.partition("\n")[0]
    if not indices or REJECTS.match(rest) or (len(indices) > 1 and options.with_text(first_line)):
        return None
    if len(indices) > 1 and len((leading_labels(first_line, options) or [()])[0]) == 1:
        return None  # One option on each line is a list of them.
    if text[0].isdecimal() and rest.partition("\n")[0].strip(".) "):
        # "1. First, we ..." is a numbered step.
        return indices if options.with_text(rest.partition("\n")[0].lstrip(".) ")) else None
    return indices if text[0] == "(" or re.match(r"$|[\n.):,]| [^a-z]", rest) else None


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
    longest = [
        a for a in hits if not any(b[0] <= a[0] and a[1] <= b[1] and a[:2] != b[:2] for b in hits)
    ]
    return sorted({index for _, _, index in longest})
