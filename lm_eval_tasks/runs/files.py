"""A run on disk: one `results_<time>.json` with its `samples_<task>_<time>.jsonl`, or a pack."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import CORRECTED_FORMAT, Record
from lm_eval_tasks.runs import reruns
from lm_eval_tasks.runs.caveats import caveats_of_task
from lm_eval_tasks.runs.packs import is_pack, restore_images, write_pack
from lm_eval_tasks.runs.privacy import public_errors, public_results
from lm_eval_tasks.runs.reruns import ResultsFile
from lm_eval_tasks.runs.samples import NotJsonLines, Sample, SampleFile, as_json, briefed
from lm_eval_tasks.runs.validation import check_rows
from lm_eval_tasks.sources.archives import is_archive, unpack
from lm_eval_tasks.sources.rows import json_values
from lm_eval_tasks.sources.text import read_text
from mathflow_models.adapter.effective_decoding import roles_with_several_models
from mathflow_models.errors import UserError, os_errors_as

logger = logging.getLogger(__name__)

# With `--output_path NAME.json`, the harness writes NAME in place of `results`.
_RESULTS = re.compile(r".*_(\d{4}-\d\d-\d\dT[\d.-]+)\.json")
_HASH = re.compile("[0-9a-f]{64}")
# The rows that are held, and the whole ones if those are brief.
_Read = tuple[list[Sample], SampleFile | None]


@dataclass
class Run:
    results: dict[str, Any]
    samples: dict[str, list[Sample]]
    """The logged rows of each task that is ours. In a brief run their texts are empty."""
    path: Path = Path()
    """Its newest results file, if it was read from disk."""
    notes: list[str] = field(default_factory=list)
    """How it was chosen, where there was a choice."""
    on_disk: dict[str, Sequence[Sample]] = field(default_factory=dict)
    """The whole rows of a brief run."""
    dropped: dict[str, list[Sample]] = field(default_factory=dict)
    """The whole rows that corrections took out after they were answered. They count nowhere."""

    def provenance(self, task: str) -> Provenance:
        return Provenance.model_validate(self.results["configs"][task]["metadata"]["mathflow"])

    def caveats(self, task: str) -> list[Caveat]:
        """All that must stand beside every score of one of its tasks."""
        instructed = bool(self.results.get("system_instruction"))
        said = caveats_of_task(self.provenance(task), instructed=instructed)
        # An alias may have moved between two tasks, each of which then had one model.
        served = (entry for name in self.samples for entry in self.provenance(name).served)
        several_models = Caveat(CaveatKind.SEVERAL_MODELS)
        if roles_with_several_models(served) and several_models not in said:
            said.append(several_models)
        return said

    def rows(self, task: str) -> Sequence[Sample]:
        """With whole prompts and replies. A brief run reads each when it is asked for."""
        return self.on_disk.get(task, self.samples[task])

    def records(self, task: str) -> list[Record]:
        """With whole prompts and replies."""
        return [record_in(row, task) for row in self.rows(task)]

    def brief_records(self, task: str) -> list[Record]:
        """For verdicts and counts, since their prompts and replies may be empty."""
        return [record_in(row, task) for row in self.samples[task]]

    def reader(self, task: str, index: int) -> Callable[[], Record] | None:
        """Reads one whole record of a brief run, and keeps nothing else of the run in memory."""
        rows = self.on_disk.get(task)
        return (lambda: record_in(rows[index], task)) if rows else None


def record_in(row: Sample, task: str) -> Record:
    try:
        record = Record.model_validate(row["doc"])
    except ValidationError as error:
        raise UserError(f"The samples of {task} are damaged: {error}") from error
    # A hash becomes a path in the store, and a run may be a stranger's.
    if not record.attempts or not all(map(_HASH.fullmatch, images_of(record))):
        raise UserError(
            f"The samples of {task} are damaged: problem {record.id!r} has no response, "
            "or an image that is not named by its hash. Copy the run again."
        )
    return record


def images_of(record: Record) -> set[str]:
    """The hashes of a problem's diagrams and screenshots."""
    turns = (turn for attempt in record.attempts if attempt.tool for turn in attempt.tool.turns)
    return {*record.item.images, *(turn.screenshot for turn in turns if turn.screenshot)}


def read_run(place: Path, *, brief: bool = False) -> Run:
    """One model's run. Of those that differ in their settings, the newest.

    A `brief` run leaves its prompts and replies on disk, where `Run.rows` reads them.
    """
    models = _read_models(place, scored=False, brief=brief)
    if len(models) > 1:
        names = "".join(f"\n  {runs[0].path}" for runs in models)
        raise UserError(f"{place} holds {len(models)} runs. Name one, or its folder:{names}")
    [[run, *others]] = models
    for note in run.notes:
        logger.warning("%s", note)
    for other in others:
        logger.warning(
            "Left out: %s, run with other settings or problems. Name %s to use that.",
            *(", ".join(other.samples), other.path),
        )
    return run


def read_runs(place: Path, *, brief: bool = False) -> list[Run]:
    """Every model's runs, for their scores. Reading a pack also puts its images in the store."""
    return [run for runs in _read_models(place, scored=True, brief=brief) for run in runs]


def results_files(place: Path) -> tuple[Path, list[Path]]:
    """The folder that `place` stands for, and its results files, the newest first."""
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
    return root if root.is_dir() else root.parent, sorted(found, key=_time, reverse=True)


def _read_models(place: Path, *, scored: bool, brief: bool) -> list[list[Run]]:
    root, paths = results_files(place)
    faults: list[tuple[Path, UserError]] = []

    @cache
    def samples(file: ResultsFile, task: str) -> _Read:
        try:
            path = file.path.with_name(_samples_name(task, file.path))
            return _read_samples(path, file.counts[task], brief=brief)
        except UserError as error:
            if len(paths) == 1:
                raise
            faults.append((file.path, error))
            return [], None

    models = []
    for files in _by_model(paths, faults, scored=scored):
        runs = []
        for chosen in reruns.choose(files, lambda file, task: bool(samples(file, task)[0])):
            run = Run(reruns.joined(chosen), {}, next(iter(chosen.values())).path)
            for task, file in chosen.items():
                run.samples[task], whole = samples(file, task)
                run.on_disk |= {task: whole} if whole else {}
                run.dropped[task] = _read_dropped(file, task)
            run.notes += reruns.describe_choice(chosen, files, root) if files[1:] or faults else ()
            restore_images(run.path.parent)
            runs.append(run)
        models += [runs] if runs else []
    if not models:
        raise faults[0][1]
    # A file's first fault stands for the rest. Reports are passed on, so they name no folder above.
    for path, error in dict(reversed(faults)).items():
        why = str(error).replace(str(path), path.name).replace(f"{path.parent}{os.sep}", "")
        models[0][0].notes.append(f"Passed over in {path.relative_to(root)}: {why}")
    return models


def _by_model(
    paths: Sequence[Path], faults: list[tuple[Path, UserError]], *, scored: bool
) -> list[list[ResultsFile]]:
    """What a user put in different folders, or under different names, stays apart."""
    models: dict[tuple[Path, str, str], list[ResultsFile]] = {}
    for path in paths:
        try:
            values = json_values(read_text(path), path)
            file = ResultsFile(path, next((value for _, value in values), {}))
            if not file.provenances:
                raise UserError(f"{path} holds no task of lm-eval-mathflow.")
            if scored and len(paths) > 1 and not file.is_scored:
                raise UserError(
                    f"{path} was run with --predict_only. `mathflow rescore` grades it."
                )
            key = path.parent, path.name.removesuffix(f"{_time(path)}.json"), file.model
            models.setdefault(key, []).append(file)
        except UserError as error:
            faults.append((path, error))
    return [models[key] for key in sorted(models)]


def write_run(run: Run, folder: Path) -> Path:
    """Returns the results file. It is written last, so a run that has one is whole."""
    time = datetime.now().isoformat(timespec="microseconds").replace(":", "-")
    path = folder / f"results_{time}.json"
    with os_errors_as(f"Cannot write to {folder}", "Use another --out."):
        folder.mkdir(parents=True, exist_ok=True)
        for name, rows in _sample_files(run, path).items():
            with (folder / name).open("w", encoding="utf-8") as file:
                file.writelines(f"{as_json(row)}\n" for row in rows)
        path.write_text(as_json(run.results, indent=2), encoding="utf-8")
    return path


def pack_run(run: Run, target: Path) -> tuple[int, int]:
    """Zip a run without its keys and paths. Returns how many images it has, and lacks."""
    path = run.path
    records = [record for task in run.samples for record in run.brief_records(task)]
    records += [record_in(row, task) for task in run.samples for row in run.dropped.get(task, ())]
    images = set().union(*map(images_of, records))
    documents = {name: _public_rows(rows) for name, rows in _sample_files(run, path).items()}
    documents[path.name] = iter([as_json(public_results(run.results), indent=2)])
    missing = len(write_pack(target, documents, images))
    return len(images) - missing, missing


def is_spare_pack(pack: Path, place: Path) -> bool:
    """Whether `pack` is of a run that is still whole at `place`, such as one that was rerun."""
    for path in results_files(place)[1]:
        with suppress(UserError):
            if is_pack(pack, path) and read_run(path, brief=True):
                return True
    return False


def _sample_files(run: Run, results: Path) -> dict[str, Sequence[Sample]]:
    """The rows of each file that stands beside a results file, by the file's name."""
    files = {_samples_name(task, results): run.rows(task) for task in run.samples}
    for task in run.samples:
        if dropped := run.dropped.get(task):
            files[_dropped_name(task, results)] = dropped
    return files


def _public_rows(rows: Sequence[Sample]) -> Iterator[str]:
    return (as_json(row | {"doc": public_errors(row["doc"])}) for row in rows)


def _samples_name(task: str, results: Path) -> str:
    return f"samples_{task}_{_time(results)}.jsonl"


def _dropped_name(task: str, results: Path) -> str:
    return f"dropped_{task}_{_time(results)}.jsonl"


def _read_dropped(file: ResultsFile, task: str) -> list[Sample]:
    path = file.path.with_name(_dropped_name(task, file.path))
    if not (file.provenances[task].dropped and path.is_file()):
        return []
    return [_checked(row, path) for _, row in json_values(read_text(path), path)]


def _time(results: Path) -> str:
    return _RESULTS.sub(r"\1", results.name)


def _read_samples(path: Path, expected: int, *, brief: bool) -> _Read:
    if not path.is_file():
        raise UserError(
            f"{path} is missing. Run the evaluation again with --log_samples; with the mathflow "
            "model its replies are cached, so that costs nothing."
        )
    try:
        with os_errors_as(f"Cannot read {path}"):
            file = SampleFile(path)
            checked = (_checked(row, path) for row in file.scan())
            rows, whole = (list(map(briefed, checked)), file) if brief else (list(checked), None)
    except NotJsonLines:
        rows, whole = [_checked(row, path) for _, row in json_values(read_text(path), path)], None
    if len(rows) != expected:
        raise UserError(
            f"{path} has {len(rows)} samples, but the run had {expected}. Copy it again."
        )
    return rows, whole


def _checked(row: Sample, path: Path) -> Sample:
    check_rows([row], path)
    if row["doc"].get("record_format", 0) > CORRECTED_FORMAT:
        raise UserError(f"{path} was written by a later release. Upgrade lm-eval-mathflow.")
    return row
