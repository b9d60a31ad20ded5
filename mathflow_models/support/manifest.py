"""What `mathflow train` writes beside a checkpoint, and its model card is made from."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mathflow_models.errors import UserError
from mathflow_models.support.storage import write_whole

FORMAT = 1
MANIFEST = "mathflow_training.json"
EI_ONLY = "mathflow_ei_only"
"""The key in config.json that marks a checkpoint which the pipeline should not ask for RP."""


class Stored(BaseModel):
    """A JSON file that says which version of its format it is in. See `read_stored`."""

    format: int = FORMAT

    def write(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=2).encode())


class StageResult(BaseModel):
    """What one stage of training used, and how it ended."""

    name: str
    samples: dict[str, int]
    validation_samples: int
    trainable: dict[str, int]
    steps: int
    train_loss: float | None
    """The last loss that was logged."""
    validation_loss: float | None
    seconds: float
    """The time since the stage was last resumed."""
    validation_ei_f1: float | None = None
    kept_step: int | None = None
    """The step whose weights were kept, and that the validation figures are of."""


class Manifest(Stored):
    """How a checkpoint was trained, and on what."""

    release: str
    base_model: str
    base_revision: str | None
    recipe: dict[str, Any]
    stages: list[StageResult]
    generated_data: bool
    overlaps: list[str]
    origins: list[str] = []
    """What must be said of where the training data comes from."""


_Kind = TypeVar("_Kind", bound=Stored)


def read_stored(kind: type[_Kind], path: Path) -> _Kind | None:
    """The content of a file, or None if there is no file. A later format is refused."""
    if not path.is_file():
        return None
    text = path.read_bytes()
    try:
        if Stored.model_validate_json(text).format > FORMAT:
            raise UserError(f"{path} was written by a later release. Upgrade lm-eval-mathflow.")
        return kind.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(
            f"{path} is damaged ({'.'.join(map(str, fault['loc']))} {fault['msg']}). Restore it."
        ) from error
