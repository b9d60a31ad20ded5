"""Find the option labels that a response commits to."""

import re
from typing import NamedTuple

from lm_eval_tasks.grading.commitments import Commitment
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.options import OPTION_WORD, REJECTS, Options, leading_labels
from lm_eval_tasks.grading.prose import CONCLUDES, REFUSES, sentences

_MENTION = re.compile(
    rf"{OPTION_WORD} ?(?=[(\dA-J]|[\u0621-\u06d3])|(?<![A-Za-z\d)∠])(?=\([A-J]\))"
    r"|(?:\b(?:is|be)|[是为即=:]) ?(?=[A-J](?:$|[.,)、和]| \(| and [A-J]$))"
    r"|(?i:figure|graph|diagram|picture|shape) (?=[A-J]\b)"
)
_ANY_LABEL = re.compile(
    rf"{OPTION_WORD}|(?<![\w∠△(])(?=\(?[A-J]+(?![a-z]))|(?<=[以此故有,])(?=[A-J])"
)
_AFFIRMS = re.compile(
    r"\)? ?(?:(?:is|are) (?:both |all )?(?:the )?(?:only )?(?:correct|right"
    r"|answer|best)(?! angle| tri)"
    r"|(?:项|选项)?(?:都|均)?[是为]?(?:正确|符合题意)|(?:صحیح|درست|پاسخ)(?! نیست))"
)
_NEGATION = re.compile(
    r"(?i)\bnot\b|n't\b|\bcannot\b|\beliminate|rules? out|\bneither\b|不是|排除|不选"
)


class Pick(NamedTuple):
    indices: tuple[int, ...]
    source: str
    #: Whether the labels were pieced together from remarks on several options.
    inferred: bool = False


def declared_labels(item: Commitment, options: Options) -> tuple[int, ...] | None:
    """The labels that a commitment starts with, or names in its first sentence."""
    text = flatten(item.text[:400])
    found = leading_labels(text, options)
    own_text = options.with_text(text.partition("\n")[0])
    if found and not (own_text and (len(found[0]) > 1 or found[1].strip(" .\n"))):
        return None if REJECTS.match(found[1]) and item.source == "pick" else found[0]
    first = (sentences(text) or [""])[0]
    return None if own_text or REFUSES.search(first) else _mentioned(first, options)


def _mentioned(sentence: str, options: Options) -> tuple[int, ...] | None:
    """The labels that a sentence names without rejecting them."""
    named: set[int] = set()
    for mention in _MENTION.finditer(sentence):
        start = mention.start() if re.match(OPTION_WORD, mention[0]) else mention.end()
        found = leading_labels(sentence[start:], options)
        clause = re.split("[,;]", sentence[:start])[-1]
        if found and not REJECTS.match(found[1]) and not _NEGATION.search(clause[-25:]):
            named.update(found[0])
    return tuple(sorted(named)) or None


def _affirmed(sentence: str, options: Options) -> set[int]:
    named: set[int] = set()
    if re.search("correct|right|answer|best|正确|符合|صحیح|درست|پاسخ", sentence):
        for start in _ANY_LABEL.finditer(sentence):
            found = leading_labels(sentence[start.start() :], options)
            if found and _AFFIRMS.match(found[1]):
                named.update(found[0])
    return named


def without_option_list(lines: list[str]) -> list[str]:
    """Going through the options one by one chooses none of them."""
    listed = {line for line in lines[-12:] if re.match(r"\(?[A-J][.):]", line)}
    several = len({line.lstrip("(")[0] for line in listed}) > 1
    return [line for line in lines if line not in listed] if several else lines


def implied_labels(text: str, lines: list[str], options: Options) -> Pick | None:
    """The labels of a response that has no marker, as in `Option B is correct` or `(B) 5`."""
    if not lines or re.search(r"(?i)\bnone of (?!the other)", lines[-1]):
        return None
    if REFUSES.search(lines[-1]) and not _mentioned(lines[-1], options):
        return None
    unlisted = without_option_list(lines)
    enumerates = len(unlisted) < len(lines)
    closing = [line for line in lines[-2:] if line in unlisted]
    for line in reversed(closing):
        affirmed = tuple(sorted(_affirmed(line, options)))
        if CONCLUDES.search(line) and (named := affirmed or _mentioned(line, options)):
            return Pick(named, "conclusion", inferred=len(named) > 1)
    if praised := set().union(*(_affirmed(line, options) for line in lines[-40:])):
        return Pick(tuple(sorted(praised)), "affirmed", inferred=len(praised) > 1)
    if not enumerates and (opening := _opening_labels(flatten(text[:400]), options)):
        return Pick(opening, "opening")
    for line in [*closing[::-1], *([] if enumerates else lines[:1])]:
        found = leading_labels(line, options)
        rest = found[1].lstrip(".:) ") if found else ""
        if found and (not rest or options.with_text(rest)) and not options.with_text(line):
            return Pick(found[0], "conclusion")
        if not line.endswith("?") and (named := _mentioned(line, options)):
            return Pick(named, "conclusion", inferred=len(named) > 1)
    # Where the options are letters in the picture, "it ends at point D" names one.
    letters = re.findall(r"(?<![\w∠△])[A-J](?![\w'])(?<!^A)", lines[-1])
    if len(set(letters)) == 1 and not _NEGATION.search(lines[-1]) and not lines[-1].endswith("?"):
        index = ord(letters[0]) - ord("A")
        if options.texts[index : index + 1] in ((letters[0],), (f"({letters[0]})",)):
            return Pick((index,), "conclusion")
    return None


def _opening_labels(text: str, options: Options) -> tuple[int, ...] | None:
    """The labels of a response that answers first, as in `B. The angle is ...`."""
    indices, rest = leading_labels(text, options) or ((), "")
    first_line = text.partition("\n")[0]
    if not indices or REJECTS.match(rest) or (len(indices) > 1 and options.with_text(first_line)):
        return None
    if text[0].isdecimal() and rest.partition("\n")[0].strip(".) "):
        # "1. First, we ..." is a numbered step.
        return indices if options.with_text(rest.partition("\n")[0].lstrip(".) ")) else None
    heading = text[0] == "(" or re.match(r"$|[\n.):,]| [^a-z]", rest)
    return indices if heading else None


def named_by_phrase(sentence: str, options: Options) -> list[int]:
    """The options whose wording a sentence asserts."""
    hits: list[tuple[int, int, int]] = []
    for index, option in enumerate(options.texts):
        wording = re.sub(r"(?i)^(?:an?|the) ", "", option)
        if len(wording) < 2:
            continue
        # "No" is an answer only when it stands alone, not in "no solution".
        end = r"(?=$|[,.!\"])" if wording.lower() in ("yes", "no") else r"(?![A-Za-z\d])"
        for hit in re.finditer(rf"(?i)(?<![A-Za-z\d]){re.escape(wording)}{end}", sentence):
            clause = re.split("[,;]", sentence[: hit.start()])[-1]
            denied = _NEGATION.search(clause) or re.search(r"than (?:the )?$|[不非]$", clause)
            if not denied and not REJECTS.match(sentence, hit.end()):
                hits.append((hit.start(), hit.end(), index))
    longest = [
        a for a in hits if not any(b[0] <= a[0] and a[1] <= b[1] and a[:2] != b[:2] for b in hits)
    ]
    return sorted({index for _, _, index in longest})
