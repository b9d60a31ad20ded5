"""A run on disk: one `results_<time>.json` with its `samples_<task>_<time>.jsonl` files."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from lm_eval.utils import handle_non_serializable
from pydantic import ValidationError

from lm_eval_tasks.records import RECORD_FORMAT, Record
from lm_eval_tasks.sources.rows import json_values
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError

# With `--output_path NAME.json`, the harness writes NAME in place of `results`.
_RESULTS = re.compile(r".*_(\d{4}-\d\d-\d\dT[\d.-]+)\.json")


@dataclass
class Run:
    results: dict[str, Any]
    samples: dict[str, list[dict[str, Any]]]
    """The logged rows of each task that is ours."""

    def origin(self, task: str) -> dict[str, Any]:
        return dict(self.results["configs"][task]["metadata"]["mathflow"])

    def records(self, task: str) -> list[Record]:
        try:
            return [Record.model_validate(row["doc"]) for row in self.samples[task]]
        except ValidationError as error:
            raise UserError(f"The samples of {task} are damaged: {error}") from error


def find_results(place: Path) -> Path:
    if not place.exists():
        raise UserError(f"{place} does not exist. Name a results file, or a folder that holds one.")
    files = sorted(place.rglob("*.json")) if place.is_dir() else [place]
    found = [path for path in files if _RESULTS.fullmatch(path.name)]
    if not found:
        raise UserError(
            f"No results_<time>.json at {place}. lm_eval writes one when it is given "
            "--output_path and --log_samples; keep the file's name."
        )
    if len(found) > 1:
        names = "".join(f"\n  {path}" for path in found)
        raise UserError(f"{place} holds {len(found)} runs. Name one of:{names}")
    return found[0]


def read_run(place: Path) -> Run:
    path = find_results(place)
    results = next((value for _, value in json_values(read_text(path), path)), None)
    configs = results.get("configs", {}) if isinstance(results, dict) else {}
    ours = [task for task, config in configs.items() if "mathflow" in config.get("metadata", {})]
    if not ours or results is None:
        raise UserError(f"{path} holds no task of lm-eval-mathflow.")
    time = _RESULTS.sub(r"\1", path.name)
    samples = {
        task: _read_samples(
            path.with_name(f"samples_{task}_{time}.jsonl"), results["n-samples"][task]["effective"]
        )
        for task in ours
    }
    return Run(results, samples)


def write_run(run: Run, folder: Path) -> Path:
    """Returns the results file. It is written last, so a run that has one is whole."""
    time = datetime.now().isoformat(timespec="microseconds").replace(":", "-")
    path = folder / f"results_{time}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for task, rows in run.samples.items():
            with (folder / f"samples_{task}_{time}.jsonl").open("w", encoding="utf-8") as file:
                file.writelines(f"{_json(row)}\n" for row in rows)
        path.write_text(_json(run.results, indent=2), encoding="utf-8")
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder}: {error.strerror}. Use another --out."
        ) from error
    return path


def _read_samples(path: Path, expected: int) -> list[dict[str, Any]]:
    if not path.is_file():
        raise UserError(
            f"{path} is missing. Run the evaluation again with --log_samples; with the mathflow "
            "model its replies are cached, so that costs nothing."
        )
    rows = [row for _, row in json_values(read_text(path), path)]
    if len(rows) != expected:
        raise UserError(
            f"{path} has {len(rows)} samples, but the run had {expected}. Copy it again."
        )
    if any(row["doc"].get("record_format", 0) > RECORD_FORMAT for row in rows):
        raise UserError(f"{path} was written by a later release. Upgrade lm-eval-mathflow.")
    return rows


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, default=handle_non_serializable)
