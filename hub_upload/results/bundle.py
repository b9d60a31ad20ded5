"""Write all that `hub results` builds."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from hub_upload.cards import TAG, write_card
from hub_upload.folder import write_json, write_text
from hub_upload.results.checks import Checked
from hub_upload.results.eval_results import FOLDER, write_eval_results
from hub_upload.results.scoring import benchmark_of, release_of
from hub_upload.results.submission import as_text
from hub_upload.results.summary import summarise
from lm_eval_tasks.runs.files import Run
from mathflow_models.errors import UserError


def write_bundle(
    folder: Path, checked: Checked, runs: Sequence[Run], authors_data: str | None
) -> list[str]:
    """Returns what the user should know."""
    submission, file = checked.submission, f"submissions/{checked.stem}.json"
    write_text(folder / file, as_text(submission))
    # The Hub's viewer would fail on these files, which are not a table.
    write_card(folder, "results.md", {"tags": [TAG], "viewer": False})
    notes = [f"{submission.name}: {file}"]
    for line in summarise(checked):
        scores = ", ".join(f"{label} {100 * e.value:.1f}%" for label, e in line.estimates.items())
        unscored = f"; {line.unscored:,} unscored" if line.unscored else ""
        notes.append(f"  {line.name}: {scores}{unscored}{f' ({line.caveat})' * bool(line.caveat)}")
    if not write_eval_results(folder, checked):
        notes.append(f"No {FOLDER}: none of the data is known to be a whole benchmark.")
    formats = {release_of(t).title: benchmark_of(t).authors_format for t in submission.tasks}
    if authors_data and not any(formats.values()):
        raise UserError("No task of these runs has an authors' format. Leave out --authors-data.")
    for title, writer in formats.items():
        if writer and not authors_data:
            notes.append(f"For {title}'s own format, add --authors-data SOURCE.")
        elif writer:
            for path, content, said in resolve_name(writer)(runs, authors_data):
                write_json(folder / path, content)
                notes += said
    return notes
