"""The output folder: the finished model at its top, and each stage's work under `stages/`."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mathflow_models.errors import UserError
from mathflow_models.storage import write_whole

FORMAT = 1
MANIFEST = "mathflow_training.json"


class _Stored(BaseModel):
    format: int = FORMAT

    def write(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=2).encode())


class StageResult(BaseModel):
    name: str
    samples: dict[str, int]
    validation_samples: int
    trainable: dict[str, int]
    steps: int
    train_loss: float
    """The last that was logged."""
    validation_loss: float | None
    seconds: float
    """Since the stage was last resumed."""


class StageState(_Stored):
    settings: dict[str, Any]
    """All that the stage's weights depend on. It resumes only while these stay the same."""
    result: StageResult | None = None


class Manifest(_Stored):
    release: str
    base_model: str
    base_revision: str | None
    recipe: dict[str, Any]
    stages: list[StageResult]
    generated_data: bool
    overlaps: list[str]


_Kind = TypeVar("_Kind", bound=_Stored)


def read_stored(kind: type[_Kind], path: Path) -> _Kind | None:
    if not path.is_file():
        return None
    try:
        if _Stored.model_validate_json(text := path.read_bytes()).format > FORMAT:
            raise UserError(f"{path} was written by a later release. Upgrade lm-eval-mathflow.")
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise UserError(f"{path} is damaged. Restore it, or use another --output.") from error


def claim(output: Path) -> None:
    """Refuse a folder that holds something else, such as the base model."""
    taken = output.exists() and (not output.is_dir() or any(output.iterdir()))
    if taken and not (output / "stages").is_dir():
        raise UserError(f"{output} already holds something else. Give --output a new folder.")
    try:
        (output / "stages").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot write to {output}: {error.strerror}. Use another --output."
        ) from error
