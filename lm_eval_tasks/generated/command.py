"""The command `mathflow data generate`."""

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
    if textbook and (families is not None or languages != _BOTH):
        raise UserError("Textbook diagrams have no families or languages. Remove those options.")
    split = cast(Split, split)  # The writers check it.
    if textbook:
        path = write_diagrams(out, count, seed, split=split)
    else:
        chosen = None if families is None else _listed(families)
        path = write_problems(
            out, count, seed, split=split, families=chosen, languages=_listed(languages)
        )
    noun = "problem" if count == 1 else "problems"
    typer.echo(f"Wrote {count} {split} {noun} to {path}")


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
