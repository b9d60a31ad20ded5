"""Read submissions, and keep those that add up and agree with each other about the problems."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hub_upload.results import CONTROLS, CheckedSubmission, Faulty, check, read_submission, roster
from lm_eval_tasks.sources.locations import files_under, locate
from mathflow_models.errors import UserError


@dataclass(frozen=True)
class Rejection:
    """A file that is not ranked, and why."""

    file: str
    reasons: Sequence[str]


def take_in(sources: Sequence[str]) -> tuple[list[CheckedSubmission], list[Rejection]]:
    """The accepted and the rejected submissions in these files, folders or Hub repositories."""
    # A file that two sources name counts once.
    paths = {path.resolve(): path for source in sources for path in _files(source)}
    sound: dict[Path, CheckedSubmission] = {}
    faults: dict[Path, list[str]] = defaultdict(list)
    for path in paths.values():
        try:
            sound[path] = check(read_submission(path))
        except Faulty as error:
            faults[path] = error.reasons
    first: dict[str, Path] = {}
    for path, checked in list(sound.items()):
        original = first.setdefault(checked.content, path)
        if original != path:
            faults[path].append(f"it repeats the models and verdicts of {_shown(original)}")
            del sound[path]
    for path, fault in _outvoted(sound):
        faults[path].append(fault)
    return (
        [checked for path, checked in sound.items() if path not in faults],
        [Rejection(_shown(path), reasons) for path, reasons in faults.items()],
    )


def _files(source: str) -> list[Path]:
    place = locate(source, "leaderboard")
    if place.is_file():
        return [place]
    files = [path for path in files_under(place) if path.suffix.lower() == ".json"]
    if not files:
        raise UserError(f"{source} holds no submission. Make one with `mathflow hub results`.")
    # Beside that folder lie files of other kinds, such as those for a benchmark's authors.
    return [path for path in files if "submissions" in path.relative_to(place).parts] or files


def _outvoted(sound: Mapping[Path, CheckedSubmission]) -> Iterator[tuple[Path, str]]:
    """The submissions that list other problems than the rest do for the same data, with why.

    One fingerprint means one list of problems, so a list that differs has been edited. The list
    that most submissions give stands, or among equals the longest.
    """
    claims: dict[tuple[str, str], dict[Path, tuple[str, int]]] = defaultdict(dict)
    for path, checked in sound.items():
        for name, task in checked.submission.tasks.items():
            length = sum(1 + item.steps for item in task.items)
            claims[name, task.conditions.data.fingerprint][path] = (roster(task), length)
    for (name, _), lists in claims.items():
        votes = Counter(lists.values())
        support = {path: (votes[ids, length], length) for path, (ids, length) in lists.items()}
        best = max(support, key=support.__getitem__)
        fault = f"{name}: it claims the data of {_shown(best)}, but lists other problems"
        for path in lists:
            if support[path] < support[best]:
                yield path, fault


def _shown(path: Path) -> str:
    return CONTROLS.sub("?", path.name)
