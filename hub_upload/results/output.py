"""Write all that `hub results` builds."""

from collections.abc import Sequence
from pathlib import Path

from hub_upload.cards import TAG, write_card
from hub_upload.folder import write_text
from hub_upload.results.checks import CheckedSubmission
from hub_upload.results.eval_results import FOLDER, write_eval_results
from hub_upload.results.submission import as_text
from hub_upload.results.summary import ScoreSummary, notices, summarise
from lm_eval_tasks import catalog
from lm_eval_tasks.interop.exporting import BenchmarkExport, exports_of
from lm_eval_tasks.runs.caveats import why_unofficial
from lm_eval_tasks.runs.files import Run
from lm_eval_tasks.sources.discovery import NoRecords
from mathflow_models.errors import UserError


def write_results(
    folder: Path, checked: CheckedSubmission, runs: Sequence[Run], authors_data: str | None
) -> list[str]:
    """Write a submission with its card and `.eval_results`. Returns what the user should know."""
    submission = checked.submission
    file = f"submissions/{checked.stem}.json"
    write_text(folder / file, as_text(submission))
    # The Hub's viewer would fail on these files, which are not a table.
    write_card(
        folder, "results.md", {"tags": [TAG], "viewer": False}, notices=notices(submission.tasks)
    )
    notes = [f"{submission.name}: {file}"]
    notes += [f"  {_one_line(summary)}" for summary in summarise(checked)]
    if not write_eval_results(folder, checked):
        notes.append(f"No {FOLDER}: none of the data is known to be a whole benchmark.")
    exports = exports_of(runs, submission.tasks, authors_data)
    if authors_data:
        notes += _write_for_authors(folder, exports, authors_data)
    elif exports:
        notes.append("`mathflow export` writes the authors' own formats.")
    return notes


def _one_line(summary: ScoreSummary) -> str:
    scores = (f"{title} {100 * score.value:.1f}%" for title, score in summary.estimates.items())
    line = f"{summary.name}: {', '.join(scores)}"
    if summary.unscored:
        line += f"; {summary.unscored:,} unscored"
    if summary.caveat:
        line += f" ({summary.caveat})"
    return line


def _write_for_authors(folder: Path, exports: Sequence[BenchmarkExport], source: str) -> list[str]:
    """Write the authors' format of the one benchmark whose data `source` is."""
    claiming = [export for export in exports if catalog.claims(export.benchmark, source)]
    misses = []
    for export in claiming or exports:
        try:
            files = export.files()
        except NoRecords as error:
            misses.append(error)
            continue
        if not export.used_data:
            continue
        _check_whole(export)
        notes = []
        for file in files:
            write_text(folder / export.benchmark / file.name, file.text)
            notes += [f"{export.benchmark}/{file.name} is not uploaded.", *file.notes]
        return notes
    if misses:
        raise misses[0]
    raise UserError("No task of these runs has a use for --authors-data. Leave it out.")


def _check_whole(export: BenchmarkExport) -> None:
    """Unlike `mathflow export`, a submission needs whole groups and official scores."""
    title = catalog.release(export.benchmark).title
    needed: list[str] = []
    for group in catalog.groups().values():
        if any(member in export.runs for member in group.members):
            needed += group.members
    for task in [*needed, *export.runs]:
        if task not in export.runs:
            raise UserError(f"{title}'s format needs {task} too. Add a run of it.")
        if why := why_unofficial(export.provenance(task)):
            raise UserError(f"{title}'s format has no place for the caveat of {task}: {why}.")
