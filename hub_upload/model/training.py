"""What `mathflow train` says about a checkpoint, without the places that its recipe names."""

import re
from pathlib import Path
from typing import Any

from lm_eval_tasks.runs.privacy import is_path, last_part
from mathflow_models.support.manifest import MANIFEST, Manifest, read_stored
from mathflow_models.support.settings import names_a_secret

REMOVED = "(removed)"
_WORD = re.compile(r"[\w.+ -]*")
_PATH = re.compile(r"\S*[/\\]\S*")
_ENGINE = re.compile(r"(?:hf|vllm|openai|harness):")
# A bare name under one of these is still a file or a host.
_PLACE_NAME = re.compile(r"path|output|images|folder|dir|file|url|endpoint|host|user|extra|header")


def read_training(folder: Path) -> Manifest | None:
    """A checkpoint's training manifest, fit to publish. None if it has none."""
    training = read_stored(Manifest, folder / MANIFEST)
    if not training:
        return None
    base = last_part(training.base_model) if is_path(training.base_model) else training.base_model
    base = " ".join(base.split())
    public = {
        "base_model": base,
        "recipe": _public(training.recipe, "") | {"model": base},
        "overlaps": [_PATH.sub(REMOVED, finding) for finding in training.overlaps],
        "origins": [_PATH.sub(REMOVED, origin) for origin in training.origins],
    }
    return training.model_copy(update=public)


def _public(value: Any, key: str) -> Any:
    """A recipe's value without places or keys. `key` is the dotted path to it."""
    if isinstance(value, dict):
        entries = ((name, v) for name, v in value.items() if _WORD.fullmatch(name))
        return {name: _public(v, f"{key}.{name}") for name, v in entries}
    if isinstance(value, list):
        return [_public(entry, key) for entry in value]
    if not isinstance(value, str):
        return value
    if names_a_secret(key) or _PLACE_NAME.search(key) or "://" in value:
        return REMOVED
    prefix = _ENGINE.match(value)
    engine = prefix[0] if prefix else ""
    # `data/mine` could be a folder or a Hub id, so only the last name of either stays.
    name = last_part(value.removeprefix(engine))
    return engine + name if _WORD.fullmatch(name) and name != Path.home().name else REMOVED
