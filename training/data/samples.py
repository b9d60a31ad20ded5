"""What readers give, and the samples that it becomes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mathflow_models.chat import Message, images_in
from mathflow_models.images import FileImage, Image
from mathflow_models.perception import WORDING
from training.recipe import Kind

_STEPS_SO_FAR = "A solution begins like this:"
_NEXT_STEP = "Write the next step of the solution: one property that follows, and its reason."


@dataclass(frozen=True)
class Sample:
    """The model is shown `messages`, and learns only to write `target`."""

    kind: Kind
    messages: tuple[Message, ...]
    target: str

    @property
    def characters(self) -> int:
        return len(self.target) + sum(len(message.text()) for message in self.messages)

    def to_json(self) -> str:
        images = images_in(self.messages)
        files = {image.digest: str(image.file) for image in images if isinstance(image, FileImage)}
        return json.dumps([self.kind, [m.to_json() for m in self.messages], self.target, files])

    @classmethod
    def from_json(cls, text: str) -> Self:
        kind, messages, target, files = json.loads(text)

        def placed(message: Message) -> Message:
            parts = (
                FileImage(part.digest, Path(files[part.digest]))
                if isinstance(part, Image) and part.digest in files
                else part
                for part in message.parts
            )
            return Message(message.role, tuple(parts))

        return cls(kind, tuple(placed(Message.from_json(m)) for m in messages), target)


@dataclass(frozen=True)
class Entry:
    """One record. Its samples stay together, in training or in validation."""

    where: str
    images: Sequence[Image]
    samples: Sequence[Sample] = ()
    problem: str = ""
    """Tells apart problems that share a diagram. A caption has none."""
    solution: str = ""
    """Free text, still to be split into steps."""
    texts: Sequence[str] = ()
    """Wordings of the problem that a benchmark might also hold."""
    generated_split: str | None = None


@dataclass(frozen=True)
class Dropped:
    reason: str
    where: str


def step_samples(images: Sequence[Image], problem: str, steps: Sequence[str]) -> list[Sample]:
    """Step k is the target, after the problem and steps 1..k-1."""
    samples = []
    for count, step in enumerate(steps):
        so_far = "\n".join([_STEPS_SO_FAR, *steps[:count]]) if count else ""
        ask = Message.of("user", *images, f"{WORDING['problem']}\n{problem}", so_far, _NEXT_STEP)
        samples.append(Sample("step", (ask,), step))
    return samples
