"""Write all that `hub results` builds."""

from collections.abc import Sequence
from pathlib import Path

from hub_upload.cards import TAG, write_card
from hub_upload.folder import write_text
from hub_upload.results.checks import Checked
from hub_upload.results.eval_results import FOLDER, write_eval_results
from hub_upload.results.submission import as_text
from hub_upload.results.summary import notices, summarise
from lm_eval_tasks import catalog
from lm_eval_tasks.interop.exporting import BenchmarkExport, exports_of
from lm_eval_tasks.runs.caveats import why_unofficial
from lm_eval_tasks.runs.files import Run
from lm_eval_tasks.sources.discovery import NoRecords
from mathflow_models.errors import UserError


def write_results(
    folder: Path, checked: Checked, runs: Sequence[Run], authors_data: str | None
) -> list[str]:
    """Returns what the user should know."""
    submission, file = checked.submission, f"submissions/{checked.stem}.json"
    write_text(folder / file, as_text(submission))
    # The Hub's viewer would fail on these files, which are not a table.
    write_card(
        folder, "results.md", {"tags": [TAG], "viewer": False}, notices=notices(submission.tasks)
    )
    notes = [f"{submission.name}: {file}"]
    for line in summarise(checked):
        scores = ", ".join(f"{label} {100 * e.value:.1f}%" for label, e in line.estimates.items())
        unscored = f"; {line.unscored:,} unscored" if line.unscored else ""
        notes.append(f"  {line.name}: {scores}{unscored}{f' ({line.caveat})' * bool(line.caveat)}")
    if not write_eval_results(folder, checked):
        notes.append(f"No {FOLDER}: none of the data is known to be a whole benchmark.")
    parts = exports_of(runs, submission.tasks, authors_data)
    if authors_data:
        return [*notes, *_write_for_authors(folder, parts, authors_data)]
    return [*notes, *["`mathflow export` writes the authors' own formats."] * bool(parts)]


def _write_for_authors(folder: Path, parts: Sequence[BenchmarkExport], source: str) -> list[str]:
    """Of the benchmark whose data `source` is. A submission must be whole, unlike an export."""
    misses: list[UserError] = []
    for part in [p for p in parts if catalog.claims(p.benchmark, source)] or parts:
        try:
            files = part.files()
        except NoRecords as error:
            misses.append(error)
            continue
        if part.used_data:
            _check_whole(part)
            notes = []
            for file in files:
                write_text(folder / part.benchmark / file.name, file.text)
                notes += [f"{part.benchmark}/{file.name} is not uploaded.", *file.notes]
            return notes
    misses.append(UserError("No task of these runs has a use for --authors-data. Leave it out."))
    raise misses[0]


def _check_whole(part: BenchmarkExport) -> None:
    title = catalog.release(part.benchmark).title
    groups = (g.members for g in catalog.groups().values() if part.runs.keys() & set(g.members))
    for task in [*(member for members in groups for member in members), *part.runs]:
        if task not in part.runs:
            raise UserError(f"{title}'s format needs {task} too. Add a run of it.")
        if why := why_unofficial(part.provenance(task)):
            raise UserError(f"{title}'s format has no place for the caveat of {task}: {why}.")
