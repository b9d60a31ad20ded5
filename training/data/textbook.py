"""Textbook diagrams as samples. They are drawn when they are needed, and never stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

import PIL.Image

from lm_eval_tasks.generated.other_pictures import draw_other_picture
from lm_eval_tasks.generated.textbook import QUESTION, VERSION, draw_diagram
from mathflow_models.images import Image
from mathflow_models.perception_styles import FACTS, PerceptionPrompts
from mathflow_models.sign_reader import ABSTAINS
from mathflow_models.support.hashing import digest
from training.data.samples import Entry, Sample, fact_sample
from training.recipe import Textbook

_SHARE_OF_OTHER_KINDS = 0.12
_MOST_HELD_OUT = 200
_ALWAYS_HELD_OUT = "00000000"  # The groups with the smallest hashes go to validation.


@dataclass(frozen=True, slots=True)
class _DrawnImage(Image):
    """An image that exists only in memory."""

    picture: PIL.Image.Image = field(compare=False)

    def open(self, max_side: int | None = None) -> PIL.Image.Image:
        assert max_side is None
        return self.picture


def drawn_sample(wanted: Textbook, number: int, prompts: PerceptionPrompts = FACTS) -> Sample:
    """Draw a source's training diagram of this number."""
    diagram = draw_diagram(wanted.seed, "train", number)
    image = _DrawnImage(digest([VERSION, wanted.seed, number]), diagram.picture)
    target = "\n".join(diagram.statements)
    return Sample("ei", (prompts.ei_message(image, QUESTION),), target)


def reader_sample(wanted: Textbook, number: int) -> Sample:
    """Draw a sample for a sign reader, which also learns from pictures that state nothing.

    Those are diagrams without a fact, and pictures of other kinds, on which it is to abstain.
    """
    rng = Random(f"other/{wanted.seed}/{number}")
    if rng.random() < _SHARE_OF_OTHER_KINDS:
        picture, target, layout = draw_other_picture(rng), ABSTAINS, None
    else:
        diagram = draw_diagram(wanted.seed, "train", number, with_facts=False)
        picture, target, layout = diagram.picture, "\n".join(diagram.statements), diagram.layout
    image = _DrawnImage(digest([VERSION, "reader", wanted.seed, number]), picture)
    return Sample("ei", (FACTS.ei_message(image, QUESTION),), target, layout=layout)


def held_out_entries(wanted: Textbook, share: float, prompts: PerceptionPrompts) -> Iterator[Entry]:
    """Diagrams for validation. Their numbers are negative, so no stage trains on them."""
    count = min(round(wanted.count * share), _MOST_HELD_OUT)
    for number in range(1, count + 1):
        diagram = draw_diagram(wanted.seed, "train", -number)
        image = Image.from_pil(diagram.picture)
        target = "\n".join(diagram.statements)
        sample = fact_sample(
            "ei", prompts.ei_message(image, QUESTION), target, QUESTION, diagram.facts
        )
        yield Entry(f"diagram {-number}", [image], [sample], group=_ALWAYS_HELD_OUT)
