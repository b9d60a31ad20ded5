"""All of a model's benchmarks side by side."""

from collections.abc import Sequence
from dataclasses import replace

from lm_eval_tasks.catalog import release
from lm_eval_tasks.report.caveats import scored_row
from lm_eval_tasks.report.document import Table
from lm_eval_tasks.report.sections.baseline import pair_with_first
from lm_eval_tasks.report.tables import headlines
from lm_eval_tasks.runs.scored import Scope, ScoredRun

OVERVIEW = "benchmarks"


def outer_scopes(runs: Sequence[ScoredRun]) -> list[Scope]:
    """One for each task or group that some run is summed up by, in the benchmarks' order."""
    scopes = {scope.name: scope for run in runs for scope in run.outer_scopes}
    return sorted(scopes.values(), key=lambda s: (release(s.benchmark).rank, s.benchmark))


def overview_table(runs: Sequence[ScoredRun], *, paired: bool = False) -> Table:
    names, models = [scope.name for scope in outer_scopes(runs)], _by_model(runs)
    own = {run: [run.scopes[name] for name in names if name in run.scopes] for run in models}
    rows = [scored_row(run.name, [], headlines(scopes), scopes) for run, scopes in own.items()]
    table = Table(OVERVIEW, "All benchmarks", [], rows, wide=True)
    return pair_with_first(table, models) if paired else table


def _by_model(runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """A model that was run on each benchmark separately has one row."""
    models: list[ScoredRun] = []
    for run in runs:
        for number, earlier in enumerate(models):
            if _model(earlier) == _model(run) and not earlier.tasks.keys() & run.tasks.keys():
                name = run.model if sum(r.model == run.model for r in models) == 1 else earlier.name
                models[number] = replace(
                    earlier, name=name, scopes={**earlier.scopes, **run.scopes}
                )
                break
        else:
            models.append(run)
    return models


def _model(run: ScoredRun) -> object:
    """A run that the user named is a model of its own, and so is one whose model has no name."""
    if run.model == "imported" or not f"{run.name} (".startswith(f"{run.model} ("):
        return run.name
    roles, config = run.pipeline.get("roles") or {}, run.results["config"]
    identities = {name: role["identity"] for name, role in roles.items()}
    sees = run.pipeline.get("inference_sees_images")
    return run.model, sees, identities or config.get("model_args")
