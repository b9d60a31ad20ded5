"""What `mathflow train` says about a checkpoint, without the places that its recipe names."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from hub_upload.privacy import is_path, last_part
from mathflow_models.errors import UserError
from mathflow_models.settings import names_a_secret

FILE, FORMAT = "mathflow_training.json", 1
REMOVED = "(removed)"
_WORD = re.compile(r"[\w.+ -]*")
_ENGINE = re.compile(r"(?:hf|vllm|openai|harness):")
# A bare name under one of these is still a file or a host.
_PLACE_NAME = re.compile(r"path|output|images|folder|dir|file|url|endpoint|host|user|extra|header")


class _Versioned(BaseModel):
    format: int


class Stage(BaseModel):
    name: str
    samples: dict[str, int]
    validation_samples: int
    trainable: dict[str, int]
    steps: int
    train_loss: float | None
    validation_loss: float | None
    seconds: float


class Training(_Versioned):
    release: str
    base_model: str
    base_revision: str | None
    recipe: dict[str, Any]
    stages: list[Stage]
    generated_data: bool
    overlaps: list[str]

    @field_validator("base_model")
    @classmethod
    def _name_only(cls, name: str) -> str:
        return " ".join((last_part(name) if is_path(name) else name).split())

    @field_validator("overlaps")
    @classmethod
    def _words_only(cls, findings: list[str]) -> list[str]:
        return [re.sub(r"\S*[/\\]\S*", REMOVED, finding) for finding in findings]


def read_training(folder: Path) -> Training | None:
    if not (path := folder / FILE).is_file():
        return None
    try:
        if _Versioned.model_validate_json(text := path.read_bytes()).format > FORMAT:
            raise UserError(f"{path} was written by a later release. Upgrade lm-eval-mathflow.")
        training = Training.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(
            f"{path} is damaged ({'.'.join(map(str, fault['loc']))} {fault['msg']}). Restore it."
        ) from None
    recipe = _public(training.recipe, "") | {"model": training.base_model}
    return training.model_copy(update={"recipe": recipe})


def _public(value: Any, key: str) -> Any:
    """`data/mine` could be a folder or a Hub id, so only the last name of either stays."""
    if isinstance(value, dict):
        entries = ((name, v) for name, v in value.items() if _WORD.fullmatch(name))
        return {name: _public(v, f"{key}.{name}") for name, v in entries}
    if isinstance(value, list):
        return [_public(entry, key) for entry in value]
    if not isinstance(value, str):
        return value
    if names_a_secret(key) or _PLACE_NAME.search(key) or "://" in value:
        return REMOVED
    engine = found[0] if (found := _ENGINE.match(value)) else ""
    name = last_part(value.removeprefix(engine))
    return engine + name if _WORD.fullmatch(name) and name != Path.home().name else REMOVED
