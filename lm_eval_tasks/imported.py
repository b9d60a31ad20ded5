"""What a benchmark's importer makes of another tool's result file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lm_eval_tasks.records import Record
from lm_eval_tasks.sources.rows import Row
from mathflow_models.errors import UserError


@dataclass(frozen=True)
class Foreign:
    """The file, and what `mathflow import` was told of it."""

    path: Path
    rows: list[Row]
    flags: Mapping[str, str]
    """Those that were given, such as `split`."""

    def takes(self, *names: str) -> None:
        for flag in sorted(self.flags.keys() - set(names)):
            raise UserError(f"--{flag} does not apply to a file like {self.path}. Leave it out.")


@dataclass
class Imported:
    task: str
    records: list[Record]
    model: str | None = None
    sample: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    """Task options that describe how the responses were asked for."""
    notes: dict[str, list[str]] = field(default_factory=dict)
