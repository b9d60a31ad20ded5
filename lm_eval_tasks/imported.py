"""What a benchmark's importer makes of another tool's result file."""

from dataclasses import dataclass, field
from typing import Any

from lm_eval_tasks.records import Record


@dataclass
class Imported:
    task: str
    records: list[Record]
    model: str | None = None
    sample: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    """Task options that describe how the responses were asked for."""
    notes: dict[str, list[str]] = field(default_factory=dict)
