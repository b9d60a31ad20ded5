"""Turn what the user named (a file, folder, archive or Hub id) into files on this machine."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from lm_eval_tasks.sources.archives import is_archive, unpack
from lm_eval_tasks.sources.rows import Row, table_rows
from mathflow_models.errors import UserError

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def is_hub_id(name: str) -> bool:
    """`owner/name`, unless something local has that name or is evidently what was meant."""
    is_file = re.search(r"\.(jsonl?|parquet|[ct]sv|xls[xm]?|zip|tar|t?gz)$", name, re.IGNORECASE)
    return bool(HUB_ID.fullmatch(name)) and not is_file and not Path(name).exists()


def is_missing(name: str) -> bool:
    """Whether it names a local place that does not exist. The Hub is not asked."""
    return not (is_hub_id(name) or Path(name).expanduser().exists())


def locate(name: str, option: str) -> Path:
    """A file or folder. Archives are unpacked, and Hub repositories downloaded."""
    if is_hub_id(name):
        from huggingface_hub import snapshot_download

        try:
            return Path(snapshot_download(name, repo_type="dataset"))
        except Exception as error:  # The client's errors share no base class.
            raise _not_on_hub(name, option, error) from error
    path = Path(name).expanduser()
    if is_missing(name):
        raise UserError(f"{option}: {path} does not exist. Name a file, a folder or a Hub id.")
    return unpack(path) if path.is_file() and is_archive(path) else path


def hub_rows(name: str, option: str, split: str | None, config: str | None = None) -> list[Row]:
    """A split of a Hub data set, or its only one, with the images left undecoded on disk."""
    import datasets

    try:
        dataset = datasets.load_dataset(name, config, split=split)
    except Exception as error:
        raise _not_on_hub(name, option, error) from error
    if split is None:
        if len(dataset) > 1:
            raise UserError(
                f"{name} has the splits {', '.join(dataset)}. Name one, as in "
                f"'{name}#{config + '/' if config else ''}{list(dataset)[-1]}'."
            )
        [(split, dataset)] = dataset.items()
    table = dataset.with_format("arrow")[:]
    for number, column in enumerate(table.column_names):
        if isinstance(kind := dataset.features[column], datasets.ClassLabel):
            names = dict(enumerate(kind.names))  # The table holds only their numbers.
            table = table.set_column(number, column, [[*map(names.get, table[column].to_pylist())]])
    return table_rows(table, f"{name} {split}")


def files_under(folder: Path) -> Iterator[Path]:
    """In a fixed order, through linked folders, without hidden files or macOS's shadow copies."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def summary(files: Sequence[Path]) -> str:
    counts = Counter(path.suffix.lower() or "no extension" for path in files)
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common(6)) or "no files"


def _not_on_hub(name: str, option: str, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0][:200]
    return UserError(
        f"{name} is not a local path, and it could not be loaded from the Hub "
        f"({type(error).__name__}: {cause}). Check the name and the network, or download the data "
        f"and give its path as {option}."
    )
