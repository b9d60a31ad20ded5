"""Numbered angles. `∠1 = ∠ABE` says what the text calls an angle, and nothing of the figure."""

import re
from collections.abc import Collection, Set

from lm_eval_tasks.facts.names import ANGLE, POINT
from lm_eval_tasks.facts.reader import read_symbols
from lm_eval_tasks.facts.structure import FigureStructure

_ANGLE = re.compile(ANGLE)
_NAMING = re.compile(rf"(∠\d+) = (∠(?:{POINT})+)")


def without_aliases(
    claims: Set[str], known: Collection[str], structure: FigureStructure
) -> Set[str]:
    """The claims with one name for each angle that has two, and without the namings themselves.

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
