"""The output folder: the finished model at its top, and each stage's work under `stages/`."""

from pathlib import Path
from typing import Any

from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.manifest import StageResult, Stored


class StageState(Stored):
    settings: dict[str, Any]
    """All that the stage's weights depend on. It resumes only while these stay the same."""
    result: StageResult | None = None


def claim(output: Path) -> None:
    """Refuse a folder that holds something else, such as the base model."""
    taken = output.exists() and (not output.is_dir() or any(output.iterdir()))
    if taken and not (output / "stages").is_dir():
        raise UserError(f"{output} already holds something else. Give --output a new folder.")
    with os_errors_as(f"Cannot write to {output}", "Use another --output."):
        (output / "stages").mkdir(parents=True, exist_ok=True)
