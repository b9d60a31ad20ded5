"""`mathflow report`, `mathflow compare` and `mathflow pack`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lm_eval_tasks.commands.runs import RUN_HELP
from mathflow_models.errors import UserError

if TYPE_CHECKING:
    from lm_eval_tasks.runs.report.document import Document
    from lm_eval_tasks.runs.scored import ScoredRun

_Out = Annotated[
    list[Path] | None,
    typer.Option(help="FILE.html, FILE.md, FILE.csv or FILE.tex. Repeat it for several."),
]
_Names = Annotated[
    list[str] | None,
    typer.Option("--name", help="What to call a run. Give one for each, in order."),
]
_Problems = Annotated[
    int | None,
    typer.Option(min=0, help="Put only this many problems of each benchmark in the browser."),
]


def report(
    runs: Annotated[list[Path], typer.Argument(help=RUN_HELP)],
    out: _Out = None,
    names: _Names = None,
    problems: _Problems = None,
    published: Annotated[
        bool, typer.Option("--published", help="Set the papers' scores beside these.")
    ] = False,
) -> None:
    """Write tables, a diagnosis and a problem browser, by default to report.html."""
    from lm_eval_tasks.runs.report import check_formats, report_of
    from lm_eval_tasks.runs.scored import read_scored

    check_formats(out := out or [Path("report.html")])
    scored = read_scored(runs, names or (), brief=True)
    _deliver(report_of(scored, published=published), scored, out, problems, tables=False)


def compare(
    runs: Annotated[list[Path], typer.Argument(help=f"The baseline, then the others. {RUN_HELP}")],
    out: _Out = None,
    names: _Names = None,
    flips: Annotated[int, typer.Option(min=0, help="How many flipped problems to list.")] = 20,
    problems: _Problems = None,
) -> None:
    """Show how runs differ from the first, problem by problem."""
    from lm_eval_tasks.runs.report import check_formats, comparison_of
    from lm_eval_tasks.runs.scored import read_scored

    check_formats(out or [])
    scored = read_scored(runs, names or (), brief=True)
    if len(scored) < 2:
        raise UserError("Name two runs or more: mathflow compare BASELINE OTHER.")
    _deliver(comparison_of(scored, flips), scored, out or [], problems, tables=True)


def pack(
    run: Annotated[Path, typer.Argument(help=RUN_HELP)],
    out: Annotated[Path | None, typer.Option(help="FILE.zip; by default beside the run.")] = None,
) -> None:
    """Put a run and its images in one file that other machines can read."""
    from lm_eval_tasks.runs.files import is_spare_pack, pack_run, read_run
    from lm_eval_tasks.runs.packs import is_pack
    from lm_eval_tasks.runs.replacing import check_replaceable, replacing

    source, named = read_run(run, brief=True), run.resolve()
    out = out or named.with_name(f"{named.name if named.is_dir() else named.stem}.zip")
    if out.suffix.lower() != ".zip":
        raise UserError(f"A pack is a zip file, so end --out with .zip, not as in {out}.")
    # A pack may be the only copy of its run, so it gives way only if that run is still here.
    check_replaceable(out, lambda path: is_pack(path, source.path) or is_spare_pack(path, run))
    with replacing(out) as draft:
        packed, missing = pack_run(source, draft)
    _warn_of_missing(missing)
    print(f"Written to {out} ({_size(out)}, {packed:,} images)")


def _deliver(
    document: "Document",
    runs: Sequence["ScoredRun"],
    paths: Sequence[Path],
    most: int | None,
    *,
    tables: bool,
) -> None:
    from rich.console import Console

    from lm_eval_tasks.runs.report import Browser, print_document, write_document

    browser = Browser(runs, most)
    # Files come first, or `| head` would end the command and leave an old report in place.
    with Console(stderr=True).status("Writing"):
        for path in paths:
            write_document(document, browser, path)
    print_document(document, tables=tables)
    print()
    for path in paths:
        print(f"Written to {path} ({_size(path)})")
    _warn_of_missing(browser.missing_images)


def _warn_of_missing(images: int) -> None:
    if images:
        typer.echo(
            f"Images not in the cache, which will show as missing: {images:,}. Set MATHFLOW_CACHE "
            "to the run's cache, or use `mathflow pack` on the machine that has it.",
            err=True,
        )


def _size(path: Path) -> str:
    size = path.stat().st_size
    return f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size / 1e3:.0f} kB"
