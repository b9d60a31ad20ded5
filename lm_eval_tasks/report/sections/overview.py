"""All of a model's benchmarks side by side."""

from collections.abc import Sequence
from dataclasses import replace

from lm_eval_tasks.report.document import Table
from lm_eval_tasks.report.sections.baseline import pair_with_first
from lm_eval_tasks.report.tables import headlines, outer_scopes, scored_row
from lm_eval_tasks.runs.model_names import IMPORTED
from lm_eval_tasks.runs.scored import ScoredRun

OVERVIEW = "benchmarks"


def overview_table(runs: Sequence[ScoredRun], *, paired: bool = False) -> Table:
    """A row for each model. With `paired`, it also has their differences from the first."""
    names = [scope.name for scope in outer_scopes(runs)]
    models = _by_model(runs)
    rows = []
    for run in models:
        scopes = [run.scopes[name] for name in names if name in run.scopes]
        rows.append(scored_row(run.name, [], headlines(scopes), scopes))
    table = Table(OVERVIEW, "All benchmarks", [], rows, wide=True)
    return pair_with_first(table, models) if paired else table


def _by_model(runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """The runs, with those joined in which one model ran different tasks."""
    joined: list[ScoredRun] = []
    for run in runs:
        for number, earlier in enumerate(joined):
            if _model(earlier) == _model(run) and earlier.tasks.keys().isdisjoint(run.tasks):
                is_only_one = sum(other.model == run.model for other in joined) == 1
                name = run.model if is_only_one else earlier.name
                scopes = {**earlier.scopes, **run.scopes}
                joined[number] = replace(earlier, name=name, scopes=scopes)
                break
        else:
            joined.append(run)
    return joined


def _model(run: ScoredRun) -> object:
    """What is equal for the runs of one model.

    A run that the user named is a model of its own, and so is one whose model has no name.
    """
    if run.has_own_name or run.model == IMPORTED:
        return run.name
    roles = run.pipeline.get("roles") or {}
    identities = {name: role["identity"] for name, role in roles.items()}
    sees_images = run.pipeline.get("inference_sees_images")
    return run.model, sees_images, identities or run.results["config"].get("model_args")
