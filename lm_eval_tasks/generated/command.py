"""`mathflow data generate`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from lm_eval_tasks.generated import write_diagrams, write_problems
from lm_eval_tasks.generated.problems import Split
from mathflow_models.errors import UserError

_BOTH = "zh,en"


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
    languages: Annotated[str, typer.Option(help="zh, en or both, with a comma.")] = _BOTH,
    textbook: Annotated[
        bool,
        typer.Option("--textbook", help="Diagrams in a textbook's style, with facts and no task."),
    ] = False,
) -> None:
    """Write problems with exact ground truth, in FlowVerse's layout."""
    chosen, side = None if families is None else _listed(families), cast(Split, split)
    if not textbook:
        path = write_problems(
            out, count, seed, split=side, families=chosen, languages=_listed(languages)
        )
    elif families is None and languages == _BOTH:
        path = write_diagrams(out, count, seed, split=side)
    else:
        raise UserError("Textbook diagrams have no families or languages. Remove those options.")
    typer.echo(f"Wrote {count} {split} problem{'s' * (count != 1)} to {path}")


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
