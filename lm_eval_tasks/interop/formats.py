"""What a benchmark's importer makes of another tool's result file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lm_eval_tasks.core.records import Record
from lm_eval_tasks.dataset import Notes
from lm_eval_tasks.sources.rows import Row


@dataclass(frozen=True)
class ExternalFile:
    """The file, and what `mathflow import` was told of it."""

    path: Path
    rows: list[Row]
    flags: Mapping[str, str]
    """Those that were given, such as `split`."""
    variant: str | None = None
    """That of the task that the user named."""

    def has(self, *fields: str) -> bool:
        return all(any(name in row for row in self.rows) for name in fields)

    def is_named(self, word: str) -> bool:
        """Whether the file's name has `word`, in any case and with any separators."""
        return re.sub("[^a-z0-9]", "", word) in re.sub("[^a-z0-9]", "", self.path.stem.lower())


@dataclass
class Imported:
    task: str
    records: list[Record]
    model: str | None = None
    sample: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    """Task options that describe how the responses were asked for."""
    notes: Notes = field(default_factory=dict)


@dataclass(frozen=True)
class Format:
    """One way in which a benchmark's results are written."""

    tool: str
    fits: Callable[[ExternalFile], bool]
    """Whether the file has what `read` needs."""
    tells: Callable[[ExternalFile], bool]
    """Whether its fields or its name also show that it is this benchmark's."""
    read: Callable[[ExternalFile], list[Imported]]
    flags: tuple[str, ...] = ("data",)
