"""`mathflow cache`: see what the cache holds, and remove a part of it."""

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from mathflow_models.errors import UserError, suggestion
from mathflow_models.support.storage import cache_folder
from mathflow_models.text import printable

if TYPE_CHECKING:
    from mathflow_models.cache.contents import Holding

app = typer.Typer(help="See what the cache holds, or remove a part of it.", no_args_is_help=True)

_SECONDS = {"h": 3600, "d": 86400, "": 86400, "w": 7 * 86400}


@app.command()
def info() -> None:
    """Show the cached replies by model, and the other files by kind."""
    from mathflow_models.cache import contents

    print(printable(f"The cache is {cache_folder()}."))
    with contents.open_replies() as cache:
        replies = contents.replies_by_model(cache)
        batches = contents.open_batches(cache)
    if not _show(replies, [*map(contents.files_of, contents.FILE_KINDS), batches]):
        print("It is empty.")


@app.command()
def prune(
    model: Annotated[
        list[str] | None, typer.Option(help="Only this model's replies, as `cache info` names it.")
    ] = None,
    older_than: Annotated[
        str | None, typer.Option(help="Only what was stored this long ago: 12h, 30d or 8w.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(help="A kind of file from `cache info`, or replies, which is the default."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Remove what fits all the options given. A removed reply is paid for again if needed."""
    from mathflow_models.cache import contents
    from mathflow_models.cache.leases import is_in_use

    if not (model or older_than or kind):
        raise UserError("Say what to remove, with --model, --older-than or --kind.")
    kinds = list(dict.fromkeys(kind or ["replies"]))
    known = ["replies", "batches", *contents.FILE_KINDS]
    if unknown := [name for name in kinds if name not in known]:
        name = unknown[0]
        raise UserError(f"Unknown kind {name}.{suggestion(name, known)} Use {', '.join(known)}.")
    folders = [name for name in kinds if name != "replies"]
    if model and folders:
        raise UserError(f"Only replies have a model. Remove {folders[0]} without --model.")
    before = float("inf") if older_than is None else time.time() - _seconds(older_than)
    if not dry_run and is_in_use(cache_folder()):
        raise UserError("A run is using this cache. Prune it when that run has ended.")
    with contents.open_replies() as cache:
        replies = contents.replies_by_model(cache, before) if "replies" in kinds else []
        if model:
            chosen = contents.models_named(cache, model)
            replies = [holding for holding in replies if holding.name in chosen]
        files = [
            contents.open_batches(cache, before)
            if name == "batches"
            else contents.files_of(name, before)
            for name in folders
        ]
        if not _show(replies, files):
            print("Nothing fits, so nothing was removed.")
            return
        if not dry_run:
            contents.remove_replies(cache, [holding.name for holding in replies], before)
            for name in folders:
                if name == "batches":
                    contents.forget_batches(cache, before)
                else:
                    contents.remove_files(name, before)
    print("\nDry run: nothing was removed." if dry_run else "\nThese were removed.")
    if "images" in folders:
        print("A finished run's report and judge need its images. Running it again restores them.")


def _seconds(age: str) -> float:
    found = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([hdw]?)", age)
    if not found:
        raise UserError(f"--older-than {age} is no age. Write hours, days or weeks: 12h, 30d, 8w.")
    return float(found[1]) * _SECONDS[found[2]]


def _show(replies: Sequence["Holding"], files: Sequence["Holding"]) -> bool:
    """Print a table of each. Returns whether there was anything."""
    files = [holding for holding in files if holding.entries]
    if replies:
        _print_table("Model", "Replies", replies)
    if files:
        _print_table("Kind", "Entries", files)
    return bool(replies or files)


def _print_table(title: str, unit: str, holdings: Sequence["Holding"]) -> None:
    from tqdm import tqdm

    names = [printable(holding.name) for holding in holdings]
    width = max(map(len, [title, *names]))
    print(f"\n{title:{width}}  {unit:>9}  {'Size':>8}  Newest")
    for name, holding in zip(names, holdings, strict=True):
        size = tqdm.format_sizeof(holding.size, "B")
        day = time.strftime("%Y-%m-%d", time.localtime(holding.newest))
        print(f"{name:{width}}  {holding.entries:9,}  {size:>8}  {day}")
