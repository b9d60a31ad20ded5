"""Which of one model's results stand, when a folder holds those of several commands."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lm_eval_tasks.runs.models import NAMING, arguments_of, cost_in, with_cost
from lm_eval_tasks.runs.validation import provenances_in
from mathflow_models.cost.usage import Bill

# The parts of a results file that have an entry for each task or group.
_BY_TASK = (
    *("results", "groups", "group_subtasks", "configs", "versions", "n-shot"),
    *("higher_is_better", "n-samples", "task_hashes"),
)
_OF_THE_PIPELINE = ("roles", "inference_sees_images", "perception_prompt_hash")
_OF_A_TASK = ("benchmark", "task_version", "prompt_hash", "options", "grader", "judge")


@dataclass(eq=False)
class ResultsFile:
    """One results file."""

    path: Path
    results: dict[str, Any]

    def __post_init__(self) -> None:
        self.provenances = provenances_in(self.results, self.path)
        self.counts = {
            task: self.results["n-samples"][task]["effective"] for task in self.provenances
        }

    @cached_property
    def model(self) -> str:
        """In full, since two checkpoints' folders may end alike and so share an output folder."""
        config = self.results.get("config", {})
        roles = (config.get("mathflow") or {}).get("roles", {})
        names = list(map(arguments_of(config).get, NAMING))
        return repr([config.get("model"), names, {name: r["spec"] for name, r in roles.items()}])

    @cached_property
    def settings(self) -> object:
        """What all the tasks of a run share."""
        results, config = self.results, self.results.get("config", {})
        ours = config.get("mathflow") or {}
        stock = [config.get(key) for key in ("model_args", "model_sha")]
        return (
            [ours.get(key) for key in _OF_THE_PIPELINE] if "roles" in ours else stock,
            [config.get(key) for key in ("gen_kwargs", "numpy_seed")],
            [results.get(key) for key in ("system_instruction_sha", "chat_template_sha")],
            {str(o.options["judge"]) for o in self.provenances.values() if o.options.get("judge")},
        )

    def conditions(self, task: str) -> object:
        provenance = self.provenances[task]
        data = provenance.data.source, provenance.data.sample
        decoding = self.results["configs"][task].get("generation_kwargs")
        return self.settings, [getattr(provenance, key) for key in _OF_A_TASK], data, decoding

    def extent(self, task: str) -> object:
        """Which of the data's problems were run."""
        roster = self.provenances[task].data.roster
        if self.is_whole(task):
            return roster, None
        return roster, self.results.get("config", {}).get("limit") or roster or self.path

    def is_whole(self, task: str) -> bool:
        data = self.provenances[task].data
        return data.evaluated >= data.problems

    @property
    def is_scored(self) -> bool:
        rows = (self.results["results"][task] for task in self.provenances)
        return not any(key.startswith("bypass,") for row in rows for key in row)


def choose(
    files: Sequence[ResultsFile], is_complete: Callable[[ResultsFile, str], bool]
) -> list[dict[str, ResultsFile]]:
    """Each task's file, from `files`, which are newest first. Unlike results stay apart."""
    chosen = {}
    for task in dict.fromkeys(task for file in files for task in file.provenances):
        complete = (f for f in files if task in f.provenances and is_complete(f, task))
        if newest := next(complete, None):
            # A trial with --limit does not displace the whole run that it repeats.
            whole = (
                file
                for file in complete
                if file.is_whole(task) and file.conditions(task) == newest.conditions(task)
            )
            chosen[task] = newest if newest.is_whole(task) else next(whole, newest)
    runs: list[dict[str, ResultsFile]] = []
    for file in files:
        if part := {task: file for task in file.provenances if chosen.get(task) is file}:
            if run := next((run for run in runs if _alike(run, part)), None):
                run |= part
            else:
                runs.append(part)
    return runs


def _alike(run: Mapping[str, ResultsFile], part: Mapping[str, ResultsFile]) -> bool:
    """A benchmark's tasks are averaged and compared, so they must agree in more than the model."""
    return all(
        one.settings == other.settings
        and (
            one.provenances[task].benchmark != other.provenances[name].benchmark
            # A derived task is in no official average, and has prompts of its own.
            or one.provenances[task].derived
            or other.provenances[name].derived
            or (one.conditions(task), one.extent(task))
            == (other.conditions(name), other.extent(name))
        )
        for task, one in run.items()
        for name, other in part.items()
    )


def joined(run: Mapping[str, ResultsFile]) -> dict[str, Any]:
    """The newest file's results, with each task's entries taken from its own file."""
    newest, *older = dict.fromkeys(run.values())
    results = _without_others(newest, run)
    for file in older:
        part = _without_others(file, run)
        results |= {key: part[key] | results.get(key, {}) for key in _BY_TASK if key in part}
    if older and all(costs := [cost_in(file.results) for file in (newest, *older)]):
        results = with_cost(results, Bill.of(filter(None, costs)))
    if older:
        results["joined_from"] = {task: file.path.name for task, file in run.items()}
    return results


def _without_others(file: ResultsFile, run: Mapping[str, ResultsFile]) -> dict[str, Any]:
    """Drops the tasks that the run does not take from this file, and the groups that had them."""
    gone = {task for task in file.provenances if run.get(task) is not file}
    if not gone:
        return dict(file.results)
    groups = file.results.get("group_subtasks", {})
    while more := {name for name, members in groups.items() if gone & set(members)} - gone:
        gone |= more
    return file.results | {
        key: {name: value for name, value in file.results[key].items() if name not in gone}
        for key in _BY_TASK
        if key in file.results
    }


def describe_choice(
    run: Mapping[str, ResultsFile], files: Sequence[ResultsFile], root: Path
) -> Iterator[str]:
    """Which file each task comes from, and what makes one that it displaced no mere repeat."""
    for file in dict.fromkeys(run.values()):
        tasks = [task for task in run if run[task] is file]
        yield f"Chosen: {file.path.relative_to(root)} for {', '.join(tasks)}."
    for other in files:
        shared = [task for task in other.provenances if run.get(task) not in (None, other)]
        name = other.path.relative_to(root)
        if any(other.conditions(task) != run[task].conditions(task) for task in shared):
            yield f"Not used: {name}, which has other settings. Name that file to use it."
        elif any(run[task].is_whole(task) and not other.is_whole(task) for task in shared):
            yield f"Not used: {name}, which ran only some of the problems."
        elif any(
            other.provenances[t].corrections != run[t].provenances[t].corrections for t in shared
        ):
            yield f"Not used: {name}, which differs in its corrections. Name that file to use it."
