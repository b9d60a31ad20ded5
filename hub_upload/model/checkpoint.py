"""Copy the files that make up a model, and none of those that only training needs."""

import json
import os
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hub_upload.folder import matches, write_json
from hub_upload.model.training import read_training
from hub_upload.results import FOLDER
from lm_eval_tasks.runs.privacy import is_rooted, last_part
from mathflow_models.engines import folder_fingerprint
from mathflow_models.errors import UserError
from mathflow_models.support.manifest import MANIFEST, Manifest

# Best first. Only one kind is copied, as transformers would read only one.
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
# These may name paths or keys, which are taken out.
_SETTINGS = (
    "config.json",
    "generation_config.json",
    "tokenizer_config.json",
    "*processor_config.json",
    "quantiz*_config.json",
)
# These are copied as they are.
_PLAIN = (
    "tokenizer.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "*.tiktoken",
    "chat_template.*",
    "LICEN[CS]E*",
    "NOTICE*",
)
# Left in a repository, earlier weights could be loaded in place of these, or lend them scores.
REPLACED = ("model*.safetensors*", "pytorch_model*.bin*", MANIFEST, f"{FOLDER}/mathflow-*.yaml")


@dataclass
class CheckpointCopy:
    """A checkpoint as it is published, in `folder`."""

    source: Path
    folder: Path
    training: Manifest | None
    """How it was trained, if `mathflow train` made it."""
    notes: list[str] = field(default_factory=list)
    """What the user should know."""

    @cached_property
    def fingerprint(self) -> str:
        return folder_fingerprint(self.folder)

    @cached_property
    def source_fingerprint(self) -> str:
        """The original's fingerprint. It differs if a path was removed or a file left out."""
        return folder_fingerprint(self.source)


def copy_checkpoint(source: Path, folder: Path) -> CheckpointCopy:
    """Copy a transformers checkpoint into an empty folder, without its paths and keys."""
    if not (source / "config.json").is_file():
        raise UserError(
            f"{source} holds no config.json, so it is not a whole transformers checkpoint. Name "
            "the folder that `mathflow train` or save_pretrained wrote; merge an adapter first."
        )
    copy = CheckpointCopy(source, folder, read_training(source))
    weights = _weights(source)
    # Only a model with code of its own needs the Python files that lie beside it.
    own_code = any(
        "auto_map" in _read(path) for path in source.iterdir() if _matches(path, *_SETTINGS)
    )
    left, cleaned = [], []
    for path in sorted(source.iterdir()):
        name = path.name
        target = folder / name
        if name.startswith("."):
            continue
        if name in weights:
            _link(path, target)
        elif name == MANIFEST and copy.training:
            write_json(target, copy.training.model_dump())
        elif _matches(path, *_SETTINGS):
            settings = _read(path)
            public = _public_settings(settings)
            if public == settings:
                shutil.copyfile(path, target)
            else:
                write_json(target, public)
                cleaned.append(name)
        elif _matches(path, *_PLAIN) or (own_code and _matches(path, "*.py")):
            shutil.copyfile(path, target)
        elif name == "additional_chat_templates":
            shutil.copytree(path, target)
        else:
            left.append(f"{name}/" if path.is_dir() else name)
    if cleaned:
        copy.notes.append(f"Paths and keys were removed from: {', '.join(cleaned)}")
    if left:
        copy.notes.append(f"Left out: {', '.join(left)}")
    return copy


def _weights(source: Path) -> set[str]:
    """The names of the files that hold the weights, with their index if they are in shards."""
    if (source / "adapter_config.json").exists():
        raise UserError(f"{source} holds an adapter, which is not copied. Merge it first.")
    for name in _WEIGHTS:
        if (source / name).is_file():
            return {name}
        index = source / f"{name}.index.json"
        if index.is_file():
            listed = _read(index).get("weight_map")
            shards = set(map(str, listed.values())) if isinstance(listed, dict) else {name}
            if missing := sorted(shards - {p.name for p in source.iterdir() if p.is_file()}):
                raise UserError(f"{source} lacks {missing[0]}. Copy the checkpoint again.")
            return {index.name, *shards}
    raise UserError(f"{source} holds no weights ({' or '.join(_WEIGHTS)}). Has training ended?")


def _link(path: Path, target: Path) -> None:
    """Make a hard link where that is possible, since weights are too large to keep twice."""
    try:
        os.link(path.resolve(), target)
    except OSError:
        shutil.copyfile(path, target)


def _matches(path: Path, *patterns: str) -> bool:
    return path.is_file() and matches(path.name, *patterns)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error}). Copy the checkpoint again.") from error


def _public_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A configuration without Hub tokens or local files, and with other paths cut to a name."""
    public: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            public[key] = _public_settings(value)
        elif not isinstance(value, str) or not value:
            public[key] = value
        elif _is_private(key, value):
            continue
        # Tokens and templates are the model's own text, whatever they look like.
        elif key.endswith(("_token", "content", "template")) or not is_rooted(value):
            public[key] = value
        elif not key.endswith(("_file", "_dir")):
            public[key] = last_part(value)
    return public


def _is_private(key: str, value: str) -> bool:
    if key in ("token", "use_auth_token"):
        return True
    return key.endswith("name_or_path") and value != last_part(value)
