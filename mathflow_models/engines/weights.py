"""Name the exact weights behind a Hub id or a folder, without loading them."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mathflow_models.errors import UserError, suggestion
from mathflow_models.support.hashing import digest
from mathflow_models.support.storage import cache_folder, write_whole

NAMING_ARGUMENTS = ("peft", "delta", "pretrained", "model")
"""The arguments of a stock backend that name its model. The first that is given wins."""

ADAPTER_CONFIG = "adapter_config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
_CONFIG = "config.json"
_HOLDERS = {
    _CONFIG: "a whole transformers checkpoint",
    ADAPTER_CONFIG: "a LoRA adapter",
    TOKENIZER_CONFIG: "a processor or tokenizer",
}
_WEIGHTS = {".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".npz"}
_AFFECTS_REPLIES = _WEIGHTS | {".json", ".jinja", ".model", ".txt", ".tiktoken", ".py"}
_TRAINING_STATE = re.compile(
    r"trainer_state|training_args|optimizer|scheduler|mathflow_training|\w+_results"
    r"|(rng_state|scaler|optim|extra_state).*\.pth?$"
)
# Subfolders whose weights are not the model's: the snapshots of transformers' Trainer, DeepSpeed
# and verl, the stages of `mathflow train`, and the publisher's copy in its own format.
_OTHER_WEIGHTS = re.compile(r"(tmp-)?checkpoint-\d+|global_step_?\d+|stages|original|\..*")


def local_name(model: str) -> str:
    """A Hub id as it is, or a folder with `~` expanded."""
    folder = Path(model).expanduser()
    return str(folder) if folder.is_dir() else model


def weights_identity(model: str, revision: str | None, *, adapter: bool = False) -> dict[str, str]:
    """What stands for a model's weights in cache keys: a folder's hash, or a Hub commit."""
    return _identity(model, revision, ADAPTER_CONFIG if adapter else _CONFIG)


def processor_identity(processor: str) -> dict[str, str]:
    return _identity(processor, None, TOKENIZER_CONFIG)


def local_contents(settings: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    """A hash of each file or folder here that one of these settings names, such as a tokenizer."""
    hashes = {}
    for name in names:
        # A setting may also hold a Hub id or a whole template, which `Path` would choke on.
        place = str(settings.get(name) or "")
        if os.path.isfile(place):  # noqa: PTH113
            hashes[name] = _file_digest(Path(place))
        elif os.path.isdir(place):  # noqa: PTH112
            hashes[name] = digest({f.name: _file_digest(f) for f in _model_files(Path(place))})
    return hashes


def read_config(model: str, revision: str | None, config: str = _CONFIG) -> Any:
    return _parsed(_required(model, revision, config))


def read_json(model: str, revision: str | None, file: str) -> dict[str, Any]:
    """The settings in one of a checkpoint's files, which are none if it lacks that file."""
    path = find_file(model, revision, file)
    return _parsed(path) if path else {}


def find_file(model: str, revision: str | None, file: str) -> Path | None:
    """The path of one of a checkpoint's files, fetched if need be. None if it has no such file."""
    if Path(model).is_dir():
        path = Path(model, file)
        return path if path.is_file() else None
    _refuse_mistyped_path(model, revision)
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(model, file, revision=revision))
    except EntryNotFoundError:
        return None
    except Exception as error:  # The client's errors share no base class.
        raise UserError(
            f"{model} is neither a folder nor a model that the Hub will give us "
            f"({type(error).__name__}). Check the name and the network; for a gated model, "
            "run `hf auth login`."
        ) from error


def trained_context(config: dict[str, Any]) -> int | None:
    """The context that a `config.json` gives its language model."""
    for part in ("thinker_config", "text_config", "llm_config"):
        config = config.get(part) or config
    return config.get("max_position_embeddings")


def folder_fingerprint(folder: Path, config: str = _CONFIG) -> str:
    """A hash of a checkpoint's content, which follows the weights when the folder moves."""
    _required(str(folder), None, config)
    files = [*_model_files(folder), *_files_of_parts(folder)]
    return digest({path.relative_to(folder).as_posix(): _file_digest(path) for path in files})


def hub_commit(repository: str, revision: str | None, config: str = _CONFIG) -> str:
    """The commit that a Hub name points at; offline, the one that was downloaded."""
    return _required(repository, revision, config).parent.name


def _model_files(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.iterdir()
        if path.suffix in _AFFECTS_REPLIES
        and path.is_file()
        and not _TRAINING_STATE.match(path.name)
    ]


def _files_of_parts(folder: Path) -> Iterator[Path]:
    """The files of each subfolder that holds weights, such as a vision tower's.

    Other subfolders, such as one of results, say nothing about the model.
    """
    for part in folder.iterdir():
        if not (part.is_dir() and os.access(part, os.R_OK | os.X_OK)):
            continue
        target = part.resolve()
        leads_back = folder.resolve().is_relative_to(target)
        if leads_back or any(map(_OTHER_WEIGHTS.fullmatch, (part.name, target.name))):
            continue
        files = _model_files(part)
        if any(path.suffix in _WEIGHTS for path in files):
            yield from files
        yield from _files_of_parts(part)


def _refuse_mistyped_path(model: str, revision: str | None) -> None:
    """Keep a local name from the Hub, where a stranger may hold a model of that name."""
    parent = Path(model).expanduser().parent
    if "/" in model and not revision and parent.is_dir():
        siblings = [path.name for path in parent.glob("*/")]
        raise UserError(
            f"{model} is not a folder, although {parent}/ is."
            f"{suggestion(Path(model).name, siblings)} If you mean a model on the Hub, give its "
            "revision, as in <role>_revision=main, or run the command from another folder."
        )


def _identity(model: str, revision: str | None, config: str) -> dict[str, str]:
    if Path(model).is_dir():
        return {"weights": folder_fingerprint(Path(model), config)}
    return {"model": model, "commit": hub_commit(model, revision, config)}


def _required(model: str, revision: str | None, config: str) -> Path:
    if path := find_file(model, revision, config):
        return path
    if config == _CONFIG and (adapter := read_json(model, revision, ADAPTER_CONFIG)):
        base = adapter.get("base_model_name_or_path") or "BASE_MODEL"
        raise UserError(
            f"{model} is a LoRA adapter, not a whole model. To evaluate it, write "
            f"<role>=hf:{base},<role>_adapter={model}. For any other use, merge it first."
        )
    if Path(model).is_dir():
        raise UserError(
            f"{model} holds no {config}, so it is not {_HOLDERS[config]}. "
            "Name the folder that save_pretrained wrote."
        )
    raise UserError(
        f"{model} is neither a folder nor {_HOLDERS[config]} that the Hub will give us (no "
        f"{config}). Check the name and the network."
    )


def _parsed(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be read ({error}). Copy or download it again.") from error
    if not isinstance(settings, dict):
        raise UserError(f"{path} holds no JSON object. Copy or download it again.")
    return settings


def _file_digest(path: Path) -> str:
    """Weights take long to hash, so the result is kept until the file changes."""
    stat = path.stat()
    state = [str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    note = cache_folder() / "weights" / digest(state)
    worth_keeping = stat.st_size > 2**24
    if worth_keeping and note.is_file():
        known = note.read_text()
        if len(known) == 64:
            return known
    with path.open("rb") as file:
        value = hashlib.file_digest(file, "sha256").hexdigest()
    if worth_keeping:
        write_whole(note, value.encode())
    return value
