"""Check a run's output folder before any call, and its files once the harness has written them.

The harness logs a failed write and goes on to exit with 0.
"""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, NoReturn

from lm_eval.utils import make_table

from lm_eval_tasks.harness.patches import save_through
from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.storage import cache_folder

_Rows = Sequence[Mapping[str, Any]]


def guard_output(tracker: Any) -> None:
    """Check an `EvaluationTracker`'s folder now, and its files as it writes them.

    It must already know the model's name.
    """
    check_writable(_results_file(tracker, "0000-00-00T00-00-00.000000"))
    save_through(tracker, CheckedSaver(tracker))


def check_writable(file: Path) -> None:
    """Raise UserError if `file` cannot be written. The trial leaves nothing behind."""
    file = file.absolute()
    nearest = next(folder for folder in file.parents if os.path.lexists(folder))
    remedy = "Nothing was generated. Free some space, or use another --output_path."
    with (
        os_errors_as(f"Cannot write to {file.parent}", remedy),
        tempfile.TemporaryDirectory(dir=nearest, prefix=".") as scratch,
    ):
        trial = Path(scratch, *(p for p in file.relative_to(nearest).parts if p != ".."))
        trial.parent.mkdir(parents=True, exist_ok=True)
        trial.write_bytes(bytes(4096))


class CheckedSaver:
    """Saves as the tracker does, and raises UserError if a file is not whole afterwards."""

    def __init__(self, tracker: Any) -> None:
        self._tracker = tracker
        self._results: dict[str, Any] = {}
        self._samples: Mapping[str, _Rows] = {}

    def save_results(
        self, results: dict[str, Any], samples: Mapping[str, _Rows] | None = None
    ) -> None:
        self._results = results
        self._samples = samples or {}
        if not _saved_results(self._tracker, results, self._samples):
            self._fail("The results")

    def save_samples(self, task_name: str, samples: _Rows) -> None:
        if not _saved_samples(self._tracker, task_name, samples):
            self._fail(f"The samples of {task_name}")

    def _fail(self, what: str) -> NoReturn:
        """Stock backends cache nothing, so what was paid for is shown and kept if it can be."""
        print(make_table(self._results))
        spare = copy(self._tracker)
        spare.output_path = str(cache_folder() / "unsaved")
        spare.api = None
        kept = _saved_results(spare, self._results, self._samples) and all(
            _saved_samples(spare, task, rows) for task, rows in self._samples.items()
        )
        remedy = (
            f"The whole run was saved as {_results_file(spare, spare.date_id)} instead."
            if kept
            else "Free some space and run the same command again; the mathflow model's replies "
            "are cached."
        )
        folder = _results_file(self._tracker, "").parent
        raise UserError(
            f"{what} could not be written to {folder}, which may be full or gone. {remedy}"
        )


def _saved_results(tracker: Any, results: dict[str, Any], samples: Mapping[str, _Rows]) -> bool:
    tracker.date_id = None
    type(tracker).save_results_aggregated(tracker, results, samples)
    try:
        json.loads(_results_file(tracker, tracker.date_id).read_bytes())
    except (OSError, ValueError):
        return False
    return True


def _saved_samples(tracker: Any, task: str, rows: _Rows) -> bool:
    # The harness rewrites each row as it goes, and could not save it a second time.
    type(tracker).save_results_samples(tracker, task, [dict(row) for row in rows])
    results = _results_file(tracker, tracker.date_id)
    try:
        with results.with_name(f"samples_{task}_{tracker.date_id}.jsonl").open("rb") as file:
            return sum(line.endswith(b"\n") for line in file) == len(rows)
    except OSError:
        return False


def _results_file(tracker: Any, time: str) -> Path:
    """Where the harness puts the results file of a run that ended at `time`."""
    path = Path(tracker.output_path)
    if path.suffix == ".json":
        return path.with_name(f"{path.stem}_{time}.json")
    return path / str(tracker.general_config_tracker.model_name_sanitized) / f"results_{time}.json"
