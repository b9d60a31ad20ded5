"""Name the exact weights behind a Hub id or a folder, without loading them."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from mathflow_models.errors import UserError
from mathflow_models.hashing import digest
from mathflow_models.storage import cache_folder, write_whole

NAMING_ARGUMENTS = ("peft", "delta", "pretrained", "model")
"""The arguments of a stock backend that name its model. The first that is given wins."""

_CONFIG = "config.json"
_AFFECTS_REPLIES = {".safetensors", ".bin", ".json", ".jinja", ".model", ".txt", ".tiktoken", ".py"}
_TRAINING_STATE = re.compile(
    r"trainer_state|training_args|optimizer|scheduler|mathflow_training|\w+_results"
)


def local_name(model: str) -> str:
    """A Hub id as it is, or a folder with `~` expanded."""
    folder = Path(model).expanduser()
    return str(folder) if folder.is_dir() else model


def weights_identity(model: str, revision: str | None, *, adapter: bool = False) -> dict[str, str]:
    config = "adapter_config.json" if adapter else _CONFIG
    if Path(model).is_dir():
        return {"weights": folder_fingerprint(Path(model), config)}
    return {"model": model, "commit": hub_commit(model, revision, config)}


def read_config(model: str, revision: str | None) -> Any:
    path = Path(model, _CONFIG) if Path(model).is_dir() else _download(model, revision, _CONFIG)
    return json.loads(path.read_bytes())


def folder_fingerprint(folder: Path, config: str = _CONFIG) -> str:
    """A hash of a checkpoint's content, which follows the weights when the folder moves."""
    if not (folder / config).is_file():
        raise UserError(
            f"{folder} holds no {config}, so it is not a whole transformers checkpoint. "
            "Name the folder that save_pretrained wrote; merge a LoRA adapter first."
        )
    files = (
        path
        for path in folder.iterdir()
        if path.is_file()
        and path.suffix in _AFFECTS_REPLIES
        and not _TRAINING_STATE.match(path.name)
    )
    return digest({path.name: _file_digest(path) for path in files})


def hub_commit(repository: str, revision: str | None, config: str = _CONFIG) -> str:
    """The commit that a Hub name points at; offline, the one that was downloaded."""
    return _download(repository, revision, config).parent.name


def _download(repository: str, revision: str | None, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # The client's errors share no base class.
        raise UserError(
            f"{repository} is neither a folder nor a model that the Hub will give us "
            f"({type(error).__name__}). Check the name and the network; for a gated model, "
            "run `hf auth login`."
        ) from error


def _file_digest(path: Path) -> str:
    """Weights take long to hash, so the result is kept until the file changes."""
    stat = path.stat()
    state = [str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    note = cache_folder() / "weights" / digest(state)
    worth_keeping = stat.st_size > 2**24
    if worth_keeping and note.is_file() and len(known := note.read_text()) == 64:
        return known
    with path.open("rb") as file:
        value = hashlib.file_digest(file, "sha256").hexdigest()
    if worth_keeping:
        write_whole(note, value.encode())
    return value
