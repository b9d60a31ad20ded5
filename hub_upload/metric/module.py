"""Write the folder that `evaluate.load` takes."""

import re
from pathlib import Path

from hub_upload.cards import TAG, render, write_card
from hub_upload.folder import write_text
from lm_eval_tasks import catalog
from lm_eval_tasks.cot_e import COT_E
from mathflow_models.errors import UserError


def write_module(folder: Path, local_name: str, repo: str | None) -> None:
    """Write the metric's script, card and page into the folder that will be `local_name`."""
    kinds = catalog.benchmarks().items()
    source = next(catalog.release(name) for name, kind in kinds if COT_E in kind.metrics)
    # `evaluate` looks for a script that is named after its folder, or after its Space.
    names = [local_name, repo.partition("/")[2]] if repo else [local_name]
    for name in names:
        if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):
            raise UserError(
                f"evaluate cannot import a module called {name!r}. End --out and --repo with a "
                "name of letters, digits, _ and -, such as cot_e."
            )
        write_text(folder / f"{name}.py", render("metric.py.jinja", source=source))
    place = repo or f"./{local_name}"
    header = {"title": "CoT-E", "sdk": "static", "license": "apache-2.0"}
    write_card(
        folder,
        "metric.md",
        header | {"tags": ["evaluate", "metric", TAG]},
        place=place,
        source=source,
    )
    write_text(folder / "index.html", render("metric.html", place=place, source=source))
