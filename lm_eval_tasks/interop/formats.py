"""What a benchmark's `importer.py` is made of.

It lists its `FORMATS`. Each `Format` recognises an `ExternalFile`, and reads it into an `Imported`
for each task that the file holds.
"""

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
    """Another tool's result file, and what `mathflow import` was told of it."""

    path: Path
    rows: list[Row]
    flags: Mapping[str, str]
    """The command's flags that were given, such as `split`."""
    variant: str | None = None
    """The variant of the task that the user named, if they named one."""

    def has(self, *fields: str) -> bool:
        """Whether each of these fields is in at least one row."""
        return all(any(name in row for row in self.rows) for name in fields)

    def is_named(self, word: str) -> bool:
        """Whether the file's name has `word`, in any case and with any separators."""
        return re.sub("[^a-z0-9]", "", word) in re.sub("[^a-z0-9]", "", self.path.stem.lower())


@dataclass
class Imported:
    """One task's responses as they were read from another tool's file, not yet graded."""

    task: str
    records: list[Record]
    model: str | None = None
    sample: bool = False
    """Whether the problems are generated ones."""
    options: dict[str, Any] = field(default_factory=dict)
    """Task options that describe how the responses were asked for."""
    notes: Notes = field(default_factory=dict)


@dataclass(frozen=True)
class Format:
    """One way in which a benchmark's results are written."""

    tool: str
    """What messages call the program that writes it."""
    fits: Callable[[ExternalFile], bool]
    """Whether the file has what `read` needs."""
    tells: Callable[[ExternalFile], bool]
    """Whether its fields or its name also show that it is this benchmark's."""
    read: Callable[[ExternalFile], list[Imported]]
    flags: tuple[str, ...] = ("data",)
    """The flags of `mathflow import` that apply to it. Any other is refused."""
