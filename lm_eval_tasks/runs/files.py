"""A run on disk: one `results_<time>.json` with its `samples_<task>_<time>.jsonl`, or a pack."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from lm_eval.utils import handle_non_serializable
from pydantic import ValidationError

from lm_eval_tasks.records import RECORD_FORMAT, Record
from lm_eval_tasks.runs.packs import restore_images, write_pack
from lm_eval_tasks.runs.privacy import public_errors, public_results
from lm_eval_tasks.sources.archives import is_archive, unpack
from lm_eval_tasks.sources.rows import json_values
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError

# With `--output_path NAME.json`, the harness writes NAME in place of `results`.
_RESULTS = re.compile(r".*_(\d{4}-\d\d-\d\dT[\d.-]+)\.json")
_HASH = re.compile("[0-9a-f]{64}")


@dataclass
class Run:
    results: dict[str, Any]
    samples: dict[str, list[dict[str, Any]]]
    """The logged rows of each task that is ours."""

    def origin(self, task: str) -> dict[str, Any]:
        return dict(self.results["configs"][task]["metadata"]["mathflow"])

    def records(self, task: str) -> list[Record]:
        try:
            records = [Record.model_validate(row["doc"]) for row in self.samples[task]]
        except ValidationError as error:
            raise UserError(f"The samples of {task} are damaged: {error}") from error
        for record in records:
            # A hash becomes a path in the store, and a run may be a stranger's.
            if not record.attempts or not all(map(_HASH.fullmatch, images_of(record))):
                raise UserError(
                    f"The samples of {task} are damaged: problem {record.id!r} has no response, "
                    "or an image that is not named by its hash. Copy the run again."
                )
        return records


def images_of(record: Record) -> set[str]:
    """The hashes of a problem's diagrams and screenshots."""
    turns = (turn for attempt in record.attempts if attempt.tool for turn in attempt.tool.turns)
    return {*record.item.images, *(turn.screenshot for turn in turns if turn.screenshot)}


def find_results(place: Path) -> Path:
    if not place.exists():
        raise UserError(f"{place} does not exist. Name a results file, or a folder that holds one.")
    root = unpack(place) if place.is_file() and is_archive(place) else place
    files = sorted(root.rglob("*.json")) if root.is_dir() else [root]
    # macOS adds a `._` twin of each file to the archives that it makes.
    found = [p for p in files if _RESULTS.fullmatch(p.name) and not p.name.startswith("._")]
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
    """Reading a pack also puts its images in the store."""
    path = find_results(place)
    restore_images(path.parent)
    results: Any = next((value for _, value in json_values(read_text(path), path)), {})
    try:
        configs = results.get("configs", {})
        ours = [task for task in configs if "mathflow" in configs[task].get("metadata", {})]
        counts = {task: results["n-samples"][task]["effective"] for task in ours}
        files = {task: path.with_name(_samples_name(task, path)) for task in ours}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UserError(f"{path} is not as lm_eval wrote it. Copy the run again.") from None
    if not ours:
        raise UserError(f"{path} holds no task of lm-eval-mathflow.")
    return Run(results, {task: _read_samples(files[task], counts[task]) for task in ours})


def write_run(run: Run, folder: Path) -> Path:
    """Returns the results file. It is written last, so a run that has one is whole."""
    time = datetime.now().isoformat(timespec="microseconds").replace(":", "-")
    path = folder / f"results_{time}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for task, rows in run.samples.items():
            with (folder / _samples_name(task, path)).open("w", encoding="utf-8") as file:
                file.writelines(f"{_json(row)}\n" for row in rows)
        path.write_text(_json(run.results, indent=2), encoding="utf-8")
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder}: {error.strerror}. Use another --out."
        ) from error
    return path


def pack_run(source: Path, target: Path) -> tuple[int, int]:
    """Zip a run without its keys and paths. Returns how many images it has, and lacks."""
    path = find_results(source)
    run = read_run(path)
    images = {image for task in run.samples for r in run.records(task) for image in images_of(r)}
    documents = {_samples_name(task, path): _public_rows(run, task) for task in run.samples}
    documents[path.name] = iter([_json(public_results(run.results), indent=2)])
    missing = len(write_pack(target, documents, images))
    return len(images) - missing, missing


def _public_rows(run: Run, task: str) -> Iterator[str]:
    return (_json(row | {"doc": public_errors(row["doc"])}) for row in run.samples[task])


def _samples_name(task: str, results: Path) -> str:
    time = _RESULTS.sub(r"\1", results.name)
    return f"samples_{task}_{time}.jsonl"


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
    try:
        later = any(row["doc"].get("record_format", 0) > RECORD_FORMAT for row in rows)
    except (AttributeError, KeyError, TypeError):
        raise UserError(f"{path} is not as lm_eval wrote it. Copy the run again.") from None
    if later:
        raise UserError(f"{path} was written by a later release. Upgrade lm-eval-mathflow.")
    return rows


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, default=handle_non_serializable)
