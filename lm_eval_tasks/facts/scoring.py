"""Score a description against the facts that it should state."""

import re
from collections.abc import Collection, Set
from dataclasses import dataclass
from fractions import Fraction

from lm_eval_tasks.facts.entailment import Knowledge
from lm_eval_tasks.facts.names import ANGLE, POINT
from lm_eval_tasks.facts.notation import plain
from lm_eval_tasks.facts.reader import read_facts, read_symbols
from lm_eval_tasks.facts.structure import FigureStructure, is_structure

# Not the digits of ∠1 or of x^2.
_NUMERAL = re.compile(r"(?<![\d∠^])(?<!\^\()(?<!\d\.)\d{1,30}(?:\.\d{1,30})?(?!\d)", re.ASCII)
_FRACTION = re.compile(r"(?<![\d.])(\d{1,9})\)? ?/ ?\(?([1-9]\d{0,8})(?![\d.]\d)", re.ASCII)
_LISTED = re.compile(r"(?<![\d.])\d{1,9}(?:[,;\s]{1,3}\d{1,9}(?!\.?\d))+", re.ASCII)
_ANGLE = re.compile(ANGLE)
_NAMING = re.compile(rf"(∠\d+) = (∠(?:{POINT})+)")
_SHORTEST_COUNTING = 6


@dataclass(frozen=True)
class FactScore:
    """How well a description states the gold facts, with the evidence.

    `matched` and `missed` divide the gold facts, and `extra` holds the claims that count against.
    """

    precision: float
    recall: float
    f1: float
    matched: tuple[str, ...]
    missed: tuple[str, ...]
    extra: tuple[str, ...]


def score_facts(text: str, gold: Collection[str], given: Collection[str] = ()) -> FactScore:
    """Precision, recall and F1 of the facts in `text`.

    `given` holds what is true but not asked for: facts stated in the prompt, facts of the other
    stage, and the figure's make-up. They earn nothing and cost nothing, even if they are in `gold`.

    - A gold fact is matched if the text states it, or if it follows linearly from the text's true
      statements: `AB = AC = 5`, and `AB = 5, AC = 5`, both match the gold `AB = AC` and `AB = 5`.
    - A claim is extra unless it follows in that way from `gold` and `given`. No theorem is applied,
      so a true claim that needs one is extra unless `given` lists it.
    - `collinear(BDC)` in `given` makes ∠ABD the same as ∠ABC, and AD ⊥ BC the same as ∠ADB = 90°.
      The text's own claims about make-up (on a line, on a circle, a centre) are never scored.
    - ∠B stands for ∠ABC if that is the only angle at B in the gold facts. If there are several,
      the claim earns nothing, and costs nothing provided that one reading of it is true.
    - `∠1 = ∠ABE` only names an angle. It earns and costs nothing, and `∠1 = 40°` then says
      `∠ABE = 40°`.

    Precision is matched / (matched + extra). With nothing matched, all three scores are 0, so a
    problem without gold facts has to be left out of a mean.
    """
    gold_facts, given_facts = _canonical(gold), _canonical(given)
    structure = FigureStructure(gold_facts | given_facts)
    free = {structure.normalise(fact) for fact in given_facts}
    wanted = {structure.normalise(fact): fact for fact in sorted(gold_facts)}
    wanted = {key: fact for key, fact in wanted.items() if key not in free}
    truth = Knowledge(structure, [*wanted, *sorted(free)])
    asked = structure.angles(wanted)
    mentioned = structure.angles([*wanted, *free])

    stated: set[str] = set()
    extra: dict[str, str] = {}
    for claim in sorted(_without_aliases(read_facts(text), [*wanted, *free], structure)):
        key = structure.normalise(claim)
        readings = [key] if key in wanted else structure.readings(key, mentioned | asked)
        if is_structure(key) and key not in wanted:
            continue
        if len(readings) == 1 and readings[0] in truth:
            stated.add(readings[0])
        elif not any(reading in truth for reading in (key, *structure.readings(key, mentioned))):
            extra.setdefault(key, claim)

    said = Knowledge(structure, sorted(stated))
    copied = Knowledge(structure, sorted(stated & free))
    matched = {
        fact for key, fact in wanted.items() if key in stated or (key in said and key not in copied)
    }
    precision = len(matched) / (len(matched) + len(extra)) if matched else 0.0
    recall = len(matched) / len(wanted) if matched else 0.0
    return FactScore(
        precision=precision,
        recall=recall,
        f1=2 * precision * recall / (precision + recall) if matched else 0.0,
        matched=tuple(sorted(matched)),
        missed=tuple(sorted(set(wanted.values()) - matched)),
        extra=tuple(sorted(extra.values())),
    )


def number_recall(text: str, gold: Collection[str], question: str = "") -> float | None:
    """The share of the gold facts' distinct numbers that appear in `text`, attached or not.

    Signs are ignored. List numbering and counting earn nothing. A number that is also in `question`
    could have been copied, so it is left out of the count; None means that no number is left. A
    right angle is a mark and not a number. Wrong numbers cost nothing, so read this beside F1.
    """
    wanted = {n for fact in _canonical(gold) for n in _numerals(fact)} - _numbers(question)
    return len(wanted & _numbers(text)) / len(wanted) if wanted else None


def _canonical(facts: Collection[str]) -> set[str]:
    """Facts in canonical form. An unreadable one is refused: it would lower the score unseen."""
    if isinstance(facts, str):
        raise TypeError("Pass a collection of facts, such as read_facts(text), not one string.")
    canonical: set[str] = set()
    for fact in facts:
        read = {fact} if fact in read_symbols(fact) else read_facts(fact)
        if not read:
            raise ValueError(f"{fact!r} is not a fact that read_facts understands.")
        canonical |= read
    return canonical


def _numerals(text: str) -> set[Fraction]:
    return set(map(Fraction, _NUMERAL.findall(text)))


def _numbers(text: str) -> set[Fraction]:
    """The numbers as written, and as the text's facts spell them: 11/2 also counts as 5.5."""
    written = _LISTED.sub(_without_counting, plain(text))
    fractions = {Fraction(int(top), int(bottom)) for top, bottom in _FRACTION.findall(written)}
    return _numerals(written) | fractions | _numerals("; ".join(read_facts(text)))


def _without_counting(listed: re.Match[str]) -> str:
    """A list without its runs of "1, 2, 3, 4, ...", which would find any small number."""
    runs: list[list[str]] = []
    for number in re.findall(r"\d+", listed[0]):
        if runs and int(number) == int(runs[-1][-1]) + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ", ".join(number for run in runs if len(run) < _SHORTEST_COUNTING for number in run)


def _without_aliases(
    claims: Set[str], known: Collection[str], structure: FigureStructure
) -> Set[str]:
    """The claims with one name for each angle that has two, and without the namings themselves.

    `∠1 = ∠ABE` says what the text calls an angle, and nothing of the figure.

    The letters are kept, unless the `known` facts use the number. If they use both, the naming can
    be checked, and stays a claim. A number stands for one angle only: given a second, it says that
    the two are equal, so that listing candidates costs as much as it would without the number.
    """
    used = {angle for fact in known for angle in _ANGLE.findall(fact)}
    aliases: dict[str, str] = {}
    for naming in filter(None, map(_NAMING.fullmatch, sorted(claims))):
        number, letters = naming.groups()
        if number not in used:
            aliases.setdefault(number, letters)
        elif structure.normalise(letters) not in used and number not in aliases.values():
            aliases.setdefault(letters, number)
    if not aliases:
        return claims

    def renamed(claim: str) -> list[str]:
        text = _ANGLE.sub(lambda angle: aliases.get(angle[0], angle[0]), claim)
        return [claim] if text == claim else list(read_symbols(text))

    return {fact for claim in claims for fact in renamed(claim)}
