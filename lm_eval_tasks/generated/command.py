"""`mathflow data generate`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from lm_eval_tasks.generated import write_problems
from lm_eval_tasks.generated.problems import Split


def generate_command(
    out: Annotated[Path, typer.Argument(help="A new folder, or one that this command wrote.")],
    count: Annotated[int, typer.Option(help="How many problems to write.")] = 150,
    seed: Annotated[int, typer.Option(help="The same seed gives the same problems.")] = 0,
    split: Annotated[
        str, typer.Option(help="train or test. They share no problem, for any seeds.")
    ] = "test",
    families: Annotated[
        str | None,
        typer.Option(help="Families, or plane, functions and algebra, separated by commas."),
    ] = None,
    languages: Annotated[str, typer.Option(help="zh, en or both, with a comma.")] = "zh,en",
) -> None:
    """Write problems with exact ground truth, in FlowVerse's layout."""
    chosen = None if families is None else _listed(families)
    path = write_problems(
        out, count, seed, split=cast(Split, split), families=chosen, languages=_listed(languages)
    )
    typer.echo(f"Wrote {count} {split} problem{'s' * (count != 1)} to {path}")


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
