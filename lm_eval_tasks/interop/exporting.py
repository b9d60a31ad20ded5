"""Write a run as the benchmarks' own scripts read it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lm_eval_tasks import catalog
from lm_eval_tasks.core.caveats import Caveat, as_text
from lm_eval_tasks.core.parts import Part
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Attempt, Record
from lm_eval_tasks.runs.files import Run
from lm_eval_tasks.runs.models import model_name
from lm_eval_tasks.runs.privacy import public_results
from lm_eval_tasks.runs.replacing import replacing
from lm_eval_tasks.sources.locations import split_revision
from lm_eval_tasks.sources.rows import Row, RowError
from mathflow_models.errors import UserError


class ExportFile(NamedTuple):
    name: str
    text: str
    notes: Sequence[str] = ()

    @classmethod
    def json(cls, name: str, value: object, *notes: str) -> "ExportFile":
        # The authors' scripts open files in the locale's encoding, in which only ASCII is safe.
        return cls(name, json.dumps(value, indent=2, default=str) + "\n", notes)


@dataclass
class BenchmarkExport:
    """One benchmark's official tasks, on their way out."""

    benchmark: str
    runs: Mapping[str, Run]
    """By task."""
    data: str | None = None
    draw: int = 0
    opened: bool = False
    """Whether the data set was needed."""

    @cached_property
    def records(self) -> dict[str, list[Record]]:
        return {
            task: [r.draws[self.draw] for r in run.records(task)] for task, run in self.runs.items()
        }

    def provenance(self, task: str) -> Provenance:
        return self.runs[task].provenance(task)

    @property
    def model(self) -> str:
        return model_name(public_results(next(iter(self.runs.values())).results["config"]))

    @property
    def stem(self) -> str:
        """The model's name, fit for a file's."""
        return re.sub(r"[^\w.+-]+", "-", self.model).strip("-.")[:100] or "model"

    def source(self, task: str) -> str:
        """A run may be a stranger's, so it can name only the release or what is here already."""
        self.opened, provenance = True, self.provenance(task)
        used, release = provenance.data.source, catalog.release(self.benchmark)
        is_known = split_revision(used)[0] in (release.hub_id, "sample")
        at_hand = provenance.prompt_hash and (is_known or Path(used).exists())
        if not (self.data or at_hand):
            raise UserError(
                f"The layout of {release.title} holds its whole records. Name them with --data, "
                f"as in --data {release.hub_id} --task {task}."
            )
        return release.address(self.data or used)

    def joined(
        self,
        task: str,
        rows: Iterable[Row],
        name: Callable[[Row], str | None],
        gold: Callable[[Row], str],
    ) -> list[tuple[Row, Record]]:
        """Each of the task's records with its row of the data, in the data's order."""
        left, pairs = {record.id: record for record in self.records[task]}, []
        for row in rows:
            try:
                record = left.pop(name(row) or "", None)
            except RowError:  # The run skipped it.
                continue
            if record:
                if gold(row) != record.item.gold:
                    raise UserError(
                        f"{row.where}: the run had another answer for this problem. Name the data "
                        "that it used."
                    )
                pairs.append((row, record))
        for missing in left:
            raise UserError(
                f"{self.source(task)} lacks problem {missing} of {task}. Name the run's own data."
            )
        return pairs

    def files(self) -> list[ExportFile]:
        """No layout has a place for repeats, so each draw gets a folder."""
        for task in self.runs:
            if self.provenance(task).corrections:
                raise UserError(
                    f"{task} has corrections, which its authors' layout could not show. Export a "
                    "run without them, such as from `mathflow rescore --metadata corrections=none`."
                )
        write = catalog.benchmark(self.benchmark).part(Part.EXPORTER)
        if (
            draws := min(self.provenance(task).options.get("repeats", 1) for task in self.runs)
        ) == 1:
            return list(write(self))
        files: list[ExportFile] = []
        for draw in range(draws):
            one = replace(self, draw=draw)
            files += (file._replace(name=f"draw-{draw + 1}/{file.name}") for file in write(one))
            self.opened = one.opened
        return files


def response_text(attempt: Attempt) -> str:
    """A response as other scripts should see it: without its reasoning, and empty if it failed."""
    return "" if attempt.reply.error else attempt.reply.spoken


def exports_of(
    runs: Sequence[Run], tasks: Iterable[str], data: str | None
) -> list[BenchmarkExport]:
    """Those of `tasks` that the runs have in their official form, and that have a layout."""
    found: dict[str, dict[str, Run]] = {}
    for task in tasks:
        for run in (run for run in runs if task in run.samples):
            known, provenance = catalog.tasks()[task], run.provenance(task)
            if known.benchmark.part(Part.EXPORTER) and not provenance.derived:
                found.setdefault(known.benchmark.name, {})[task] = run
    return [BenchmarkExport(name, own, data) for name, own in found.items()]


def export_run(run: Run, folder: Path, task: str | None, data: str | None) -> list[str]:
    """Returns what the user should know."""
    wanted = catalog.tasks_named(task)
    if not (parts := exports_of([run], wanted, data)):
        raise UserError(
            f"The run has {', '.join(run.samples)}. None is {task or 'an official task'} with a "
            "layout of its authors."
        )
    if data and parts[1:]:
        raise UserError("The run has several benchmarks. Say whose data that is with --task.")
    files = [(part.benchmark, file) for part in parts for file in part.files()]
    if data and not parts[0].opened:
        raise UserError(f"The layout of {parts[0].benchmark} needs no data. Leave out --data.")
    if folder.is_dir():
        folder.rmdir()
    with replacing(folder) as draft:
        for benchmark, file in files:
            (draft / benchmark / file.name).parent.mkdir(parents=True, exist_ok=True)
            (draft / benchmark / file.name).write_text(file.text, encoding="utf-8", newline="")
    lines = [
        line
        for b, f in files
        for line in (f"Written to {folder / b / f.name}", *(f"  {n}" for n in f.notes))
    ]
    kept = [name for part in parts for name in part.runs]
    if not task and (others := [name for name in run.samples if name not in kept]):
        lines.append(f"Left out, as no authors have a layout for them: {', '.join(others)}.")
    return [*lines, *_warnings(parts)]


def _warnings(parts: Sequence[BenchmarkExport]) -> Iterator[str]:
    for part in parts:
        for task, run in part.runs.items():
            failed = sum(a.reply.error is not None for r in run.records(task) for a in r.attempts)
            caveats = run.caveats(task)
            if failed:
                caveats.append(Caveat.remark(f"{failed:,} failed calls"))
            if caveats:
                yield f"Warning: the file of {task} cannot say this: {as_text(caveats)}."
