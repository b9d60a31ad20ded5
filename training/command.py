"""The command `mathflow train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from mathflow_models.errors import UserError


def train(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or `textbook`, `cpu` or `paper-7b`.")],
    output: Annotated[Path | None, typer.Option(help="The folder for the model.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as stages.1.epochs=2; repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Prepare the data, print the counts, and stop.")
    ] = False,
) -> None:
    """Train a perception model. Run the same command again to resume."""
    from training.recipe import load_recipe

    loaded = load_recipe(recipe, changes or ())
    if output:
        loaded = loaded.model_copy(update={"output": str(output)})
    if loaded.deepspeed and not dry_run:
        _require("deepspeed", extra="deepspeed")
    for module in ("torch", "transformers", "accelerate", "peft"):
        _require(module, extra="train")
    from training.data.files import check_places

    check_places(loaded)
    from training import run

    run.train(loaded, dry_run=dry_run)


def _require(module: str, extra: str) -> None:
    if not find_spec(module):
        install = f'pip install ".[{extra}]"'
        raise UserError(f"This recipe needs {module}. In the project's folder, run: {install}")
