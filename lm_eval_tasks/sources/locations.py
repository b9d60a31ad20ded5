"""Turn what the user named (a file, folder, archive or Hub id) into files on this machine."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from lm_eval_tasks.sources.archives import is_archive, unpack
from lm_eval_tasks.sources.arrow_tables import table_rows
from lm_eval_tasks.sources.rows import Row
from mathflow_models.errors import UserError, suggestion

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_AT_REVISION = re.compile(rf"{HUB_ID.pattern}(?:@\w[\w./-]*)?", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")


def is_hub_id(name: str) -> bool:
    """Whether it is `owner/name` or `owner/name@revision`, and not evidently a local path."""
    is_file = re.search(r"\.(jsonl?|parquet|[ct]sv|xls[xm]?|zip|tar|t?gz)$", name, re.IGNORECASE)
    return bool(_AT_REVISION.fullmatch(name)) and not is_file and not Path(name).exists()


def split_revision(name: str) -> tuple[str, str | None]:
    """The repository that a Hub id names, and any revision after its `@`."""
    repository, _, revision = name.partition("@")
    return repository, revision or None


def is_mistyped_path(name: str) -> bool:
    """Whether what reads as a Hub id begins with a folder here. One with a revision is no path."""
    return "@" not in name and Path(name.partition("/")[0]).is_dir()


def is_missing(name: str) -> bool:
    """Whether it names a local place that does not exist. The Hub is not asked."""
    return not (is_hub_id(name) or Path(name).expanduser().exists())


def locate(name: str, option: str) -> Path:
    """The file or folder that a name stands for, with an archive unpacked or a Hub id downloaded.

    `option` is what the user knows the name as, for messages.
    """
    if is_hub_id(name):
        from huggingface_hub import snapshot_download

        repository, revision = _to_fetch(name, option)
        try:
            return Path(snapshot_download(repository, repo_type="dataset", revision=revision))
        except Exception as error:  # The client's errors share no base class.
            raise _not_on_hub(name, option, error) from error
    path = Path(name).expanduser()
    if is_missing(name):
        raise UserError(f"{option}: {path} does not exist. Name a file, a folder or a Hub id.")
    return unpack(path) if path.is_file() and is_archive(path) else path


def hub_rows(name: str, option: str, split: str | None, config: str | None = None) -> list[Row]:
    """A split of a Hub data set, or its only one, with the images left undecoded on disk."""
    import datasets

    repository, revision = _to_fetch(name, option)
    try:
        dataset = datasets.load_dataset(repository, config, split=split, revision=revision)
    except Exception as error:
        raise _not_on_hub(name, option, error) from error
    if split is None:
        if len(dataset) > 1:
            last = list(dataset)[-1]
            example = f"{config}/{last}" if config else last
            raise UserError(
                f"{name} has the splits {', '.join(dataset)}. Name one, as in '{name}#{example}'."
            )
        [(split, dataset)] = dataset.items()
    _check_commit(name, option, [Path(file["filename"]) for file in dataset.cache_files])
    table = dataset.with_format("arrow")[:]
    for number, column in enumerate(table.column_names):
        feature = dataset.features[column]
        if isinstance(feature, datasets.ClassLabel):
            names = dict(enumerate(feature.names))  # The table holds only their numbers.
            labels = [names.get(index) for index in table[column].to_pylist()]
            table = table.set_column(number, column, [labels])
    return table_rows(table, f"{repository} {split}")


def files_under(folder: Path) -> Iterator[Path]:
    """Every file in a fixed order, through linked folders, but for hidden ones and macOS's."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def summary(files: Sequence[Path]) -> str:
    """How many files there are of each kind, for a message."""
    counts = Counter(path.suffix.lower() or "no extension" for path in files)
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common(6)) or "no files"


def _to_fetch(name: str, option: str) -> tuple[str, str | None]:
    """The repository and revision to ask the Hub for.

    A mistyped path is refused, since a stranger may hold data of that name there.
    """
    if is_mistyped_path(name):
        folder, _, rest = name.partition("/")
        hint = suggestion(rest, [path.name for path in Path(folder).iterdir()])
        raise UserError(
            f"{option}: {name} does not exist, although {folder}/ is a folder here.{hint} If you "
            f"mean the data set on the Hub, write {name}@main."
        )
    return split_revision(name)


def _check_commit(name: str, option: str, cached: Sequence[Path]) -> None:
    """Refuse a cached copy of another commit than the one that was asked for.

    Offline, `datasets` gives its latest copy whatever is asked for. Its folder names the commit.
    """
    repository, wanted = split_revision(name)
    read = cached[0].parent.name if cached else ""
    if _COMMIT.fullmatch(wanted or "") and _COMMIT.fullmatch(read) and read != wanted:
        raise UserError(
            f"{name} could not be loaded from the Hub, and the latest copy here is of another "
            f"revision. Check the network, or use that copy with {option}={repository}@{read}."
        )


def _not_on_hub(name: str, option: str, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0][:200]
    return UserError(
        f"{name} is not a local path, and it could not be loaded from the Hub "
        f"({type(error).__name__}: {cause}). Check the name and the network, or download the data "
        f"and give its path as {option}."
    )
