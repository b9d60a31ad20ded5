"""What training can learn from one of a benchmark's records."""

from dataclasses import dataclass
from typing import NamedTuple

from lm_eval_tasks.sources.rows import RowError
from mathflow_models.images import Image


class MissingImage(RowError):
    """A record names no image, or one that is not there."""


class Showing(NamedTuple):
    """The picture and the text that one version of a problem shows."""

    image: Image
    text: str
    hides_rp: bool
    """Whether neither of the two gives the RP away."""


@dataclass(frozen=True)
class Lesson:
    """What one record can teach a perception model: its versions, its EI and RP, its solution."""

    id: str
    showings: dict[str, Showing]
    """By version, exactly as evaluation poses them."""
    ei: str
    rp: str
    steps: list[str]
    texts: list[str]
    """The wordings by which the problem can be recognised, the plainest first."""
