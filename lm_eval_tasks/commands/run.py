"""`mathflow run`: lm_eval without the wait for its stock tasks."""

import sys
from typing import Annotated, Any

import typer

from lm_eval_tasks import plugin
from mathflow_models.errors import UserError


def run(arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run lm_eval with the same arguments, without indexing its stock tasks."""
    plugin.install()
    import lm_eval.tasks
    from lm_eval.__main__ import cli_evaluate

    class OurTasksOnly(lm_eval.tasks.TaskManager):  # type: ignore[misc]
        def __init__(self, include_path: Any = None, **options: Any) -> None:
            paths = [plugin.TASKS_FOLDER, *filter(None, [include_path])]
            super().__init__(include_path=paths, include_defaults=False, **options)

    lm_eval.tasks.TaskManager = OurTasksOnly
    sys.argv = ["lm_eval", *(arguments or ["--help"])]
    try:
        cli_evaluate()
    except ValueError as error:
        if str(error).startswith("Tasks not found"):
            raise UserError(
                f"{error}. `mathflow run ls tasks` lists ours; stock tasks need plain lm_eval."
            ) from error
        raise
