"""The seeded stream of problems, and the rule that keeps train and test apart."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Literal

from lm_eval_tasks.generated.catalog import all_families
from lm_eval_tasks.generated.checks import verify
from lm_eval_tasks.generated.draft import Draft, Unsuitable, Variant
from lm_eval_tasks.generated.drawing import Crowded, Scene, lay_out
from lm_eval_tasks.generated.exact import Exact
from lm_eval_tasks.generated.language import Language, statement
from lm_eval_tasks.generated.options import options

Split = Literal["train", "test"]

GENERATOR_VERSION = 1
"""Raised whenever a seed gives other problems than before."""

_DRAWS = 20_000
_REPEATS = 30
_POSES = 6
# I looks like 1, O is kept for centres and origins, and S stands for area in Chinese.
_ALPHABET = "ABCDEFGHJKLMNPQRTUVWXYZ"


@dataclass(frozen=True)
class GeneratedProblem:
    """A draft whose language, letters, options and drawing have been chosen."""

    family: str
    language: Language
    draft: Draft
    letters: dict[str, str]
    options: list[Exact] | None
    scene: Scene


def content_key(variant: Variant, draft: Draft) -> str:
    """What makes two problems the same: the construction, and the numbers given in any order."""
    numbers = re.findall(r"\d+", " ".join(statement(item).fact for item in draft.given))
    return f"{variant.__module__.rpartition('.')[2]}/{variant.__name__}/{sorted(numbers)}"


def split_of(key: str) -> Split:
    """The split that the problem with this content key belongs to. A third are in `test`.

    No seed enters here, so no training set of any seed holds a test problem of any other.
    """
    return "test" if hashlib.sha256(key.encode()).digest()[0] % 3 == 0 else "train"


def stream(
    seed: int, split: Split, families: Sequence[str], languages: Sequence[Language]
) -> Iterator[GeneratedProblem]:
    """Endless problems. Each family passes through every language and question type in turn."""
    # Each language with and without options, in an order in which both keep changing.
    kinds = [
        (language, (index + flip) % 2 == 0)
        for flip in (0, 1)
        for index, language in enumerate(languages)
    ]
    seen: set[str] = set()
    for index in count():
        lap, place = divmod(index, len(families))
        language, has_options = kinds[(lap + place) % len(kinds)]
        rng = Random(f"{seed}/{split}/{index}")
        yield _problem(families[place], language, has_options, split, seen, rng)


def _problem(
    family: str, language: Language, has_options: bool, split: Split, seen: set[str], rng: Random
) -> GeneratedProblem:
    """Draw numbers until they give a problem of this split that can be laid out."""
    variant = rng.choice(all_families()[family].variants)
    repeats = 0
    for _ in range(_DRAWS):
        try:
            draft = variant(rng)
        except Unsuitable:
            continue
        key = content_key(variant, draft)
        if split_of(key) != split:
            continue
        # Numbers come back, in new letters and pose, only when fresh ones have become rare.
        if key in seen:
            repeats += 1
            if repeats < _REPEATS:
                continue
        verify(draft)
        for _ in range(_POSES):
            letters = _letters(draft, rng)
            with suppress(Crowded):
                scene = lay_out(draft, letters, language, rng)
                seen.add(key)
                choices = options(draft, rng) if has_options else None
                return GeneratedProblem(family, language, draft, letters, choices, scene)
    raise RuntimeError(f"{family}.{variant.__name__} gave no {split} problem that can be drawn.")


def _letters(draft: Draft, rng: Random) -> dict[str, str]:
    """New letters for the draft's points: a run of the alphabet, sometimes shuffled."""
    names = sorted(set(draft.figure.points) - {"O"})
    # X and Y would be taken for the axes.
    alphabet = _ALPHABET if draft.figure.kind == "plane" else _ALPHABET[:-3]
    start = rng.choice((0, rng.randrange(len(alphabet) - len(names) + 1)))
    letters = list(alphabet[start : start + len(names)])
    if draft.figure.kind == "plane" and rng.random() < 0.3:
        rng.shuffle(letters)
    return dict(zip(names, letters, strict=True))
