"""A loaded data set, with everything that was wrong or odd about it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError
from mathflow_models.errors import UserError, counted
from mathflow_models.text import printable


class HasId(Protocol):
    """Whatever a benchmark calls a problem. It only has to have an id."""

    @property
    def id(self) -> str: ...


Problem = TypeVar("Problem", bound=HasId)
_Entry = TypeVar("_Entry", bound=Row | HasId)
_Made = TypeVar("_Made")


@dataclass(frozen=True)
class Question:
    """A problem with one picture. A task's templates see its tags as fields too."""

    id: str
    question: str
    choices: list[str]
    answer: str
    gold_indices: tuple[int, ...] | None
    image: Any
    tags: dict[str, Any]


@dataclass(frozen=True)
class Note:
    """Something odd about some problems, which a run tolerates and names."""

    words: str
    """What follows "3 problems", such as "without an image"."""
    leaves_out: bool = False
    """Whether no run asks these. They still count towards the published number of problems."""


Notes = dict[Note, list[str]]
"""For each note, the ids of the problems concerned."""
NO_ANSWER = Note("left out for having no answer", leaves_out=True)


def note_those_that_apply(notes: Notes, problem_id: str, oddities: Mapping[str, object]) -> None:
    """Note each oddity of a problem. `oddities` has the words of each, and whether it applies."""
    for words, applies in oddities.items():
        if applies:
            notes[Note(words)].append(problem_id)


@dataclass
class DataSet(Generic[Problem]):
    """The problems that a benchmark's `load` read, and the faults of those that it could not."""

    source: str
    pictures: Pictures
    sample: bool = False
    """Generated problems, whose scores must never pass for the benchmark's."""
    problems: list[Problem] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Each stops a run, unless it has `skip_faulty` or the data is `official`."""
    unusable: bool = False
    """Whether a fault is of the whole data set, so that skipping records cannot help."""
    skipped: list[str] = field(default_factory=list)
    """The fault of each record that `skip_faulty` left out."""
    records_from: str | None = None
    """The address of the records, if `source` holds only their images."""
    notes: Notes = field(default_factory=lambda: defaultdict(list))
    official: bool = False
    """Whether it is the benchmark's own release, by its address or by its content."""
    odd: list[str] = field(default_factory=list)
    """The fault of each record of an official release that is left out. No user can mend it."""
    file: Path | None = None
    """The file of the records, if its release is known by that file's bytes."""
    columns: dict[str, str] = field(default_factory=dict)
    """For a user's own table, the role of each column."""
    unseen_columns: list[str] = field(default_factory=list)
    """Its columns that have no role, which are no part of any prompt."""

    def read(
        self, rows: Iterable[Row], parse: Callable[[Row], Problem | None], *needs: str
    ) -> Self:
        """Add a problem for each row; `parse` returns None for one that is left out.

        A row is faulty if one of the fields in `needs` is empty.
        """
        places: dict[str, str] = {}
        for row in rows:
            try:
                if row.fault:
                    raise RowError(row.fault)
                if missing := [name for name in needs if row.get(name) in (None, [], {})]:
                    raise RowError(f"it has no {' and no '.join(missing)}")
                if (problem := parse(row)) is None:
                    continue
                if problem.id in places:
                    raise RowError(f"the id {problem.id} is also used by {places[problem.id]}")
                places[problem.id] = row.where
                self.problems.append(problem)
            except RowError as error:
                self.faults.append(f"{row.where}: {error}")
        if not self.problems and not self.faults:
            self.faults.append("it holds no usable problem")
        return self

    def keep_whole(self, bundle: Callable[[str], Sequence[str]]) -> list[str]:
        """Put each bundle's problems together, and drop those of one that is incomplete.

        Returns a fault for each problem that was dropped.
        """
        by_id, faults = {problem.id: problem for problem in self.problems}, []
        self.problems = []
        for names in dict.fromkeys(tuple(bundle(name)) for name in by_id):
            if lacking := [name for name in names if name not in by_id]:
                fault = incomplete_bundle(lacking)
                faults += [f"problem {name}: {fault}" for name in names if name in by_id]
            else:
                self.problems += (by_id[name] for name in names)
        return faults

    def excused(self) -> Self:
        """With an official release's faults as `odd` records, which do not stop a run.

        If most of its records are faulty, it is we who misread it, and the faults remain.
        """
        if not self.official or self.unusable or len(self.faults) > len(self.problems):
            return self
        return replace(self, faults=[], odd=self.odd + self.faults)

    def described_notes(self, most: int | None = 5) -> list[str]:
        """A line for each note, with the ids of at most `most` of its problems."""
        lines = []
        for note, ids in self.notes.items():
            shown = ids if ids[:most] == ids else [*ids[:most], "..."]
            problems = counted(len(ids), "problem")
            lines.append(f"{problems} {note.words}: {printable(', '.join(shown))}")
        return lines


def incomplete_bundle(lacking: Iterable[str]) -> str:
    """The fault of a sound problem whose bundle lacks these."""
    return f"it is scored together with {', '.join(lacking)}, which is missing or faulty"


def try_each(
    attempt: Callable[[_Entry], _Made], entries: Iterable[_Entry]
) -> tuple[list[_Made], list[str]]:
    """What `attempt` makes of the rows or problems that are sound, and the others' faults."""
    made, faults = [], []
    for entry in entries:
        try:
            made.append(attempt(entry))
        except RowError as error:
            where = entry.where if isinstance(entry, Row) else f"problem {entry.id}"
            faults.append(f"{where}: {error}")
    return made, faults


def refuse(source: str, faults: Sequence[str], *, skippable: bool = False) -> None:
    """Raise UserError if a source has any faults."""
    if not faults:
        return
    advice = "Nothing was generated. `mathflow data check SOURCE` lists every fault."
    if skippable:
        advice += " To run without these records, add --metadata skip_faulty=true."
    raise UserError(f"Cannot use {source}:{listed_faults(faults)}\n{advice}")


def refuse_import(data: DataSet[Any]) -> None:
    """Raise UserError if a file that is being imported has any faults."""
    if data.faults:
        faults = listed_faults(data.faults)
        raise UserError(f"Cannot import {data.source}:{faults}\nMend or remove these records.")


def listed_faults(faults: Sequence[str]) -> str:
    """The first few faults, each on a line of its own, and the count of the rest."""
    more = f"\n  ... and {len(faults) - 10} more" if len(faults) > 10 else ""
    return "".join(f"\n  {fault}" for fault in faults[:10]) + more
