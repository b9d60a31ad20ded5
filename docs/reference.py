"""Write reference.md from the code, so that the two cannot drift apart. Run `make docs`."""

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from typer.main import get_command

from lm_eval_tasks import catalog
from lm_eval_tasks.cli.application import application
from lm_eval_tasks.cli.run_help import option_groups
from lm_eval_tasks.metrics import headline_metrics

DOCS = Path(__file__).parent
FUNCTIONS = (
    *("mathflow_models:solve", "mathflow_models:Solution", "mathflow_models:unload"),
    "lm_eval_tasks.runs:to_frame",
    *(f"lm_eval_tasks.grading:{name}" for name in ("grade", "Verdict", "reward", "compute_score")),
)
EXPLAINED_IN = ("models", "local-models", "tasks", "judge", "vamps", "own-tasks", "perception")
OPENING = """\
# Reference

This page is generated from the code by `make docs`. It lists the [tasks](#tasks),
[options](#options), [commands](#commands) and [Python functions](#python). EI is a diagram's
essential information, RP its reasoned properties, and CoT-E the
[chain-of-thought evaluation](tasks.md#cot-e).
"""


def table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    first = list(heading)
    lines = (first, ["---"] * len(first), *rows)
    return "".join(f"| {' | '.join(c.replace('|', '&#124;') for c in line)} |\n" for line in lines)


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def tasks() -> Iterator[list[str]]:
    for name, kind in catalog.benchmarks().items():
        own, release = catalog.tasks(name), catalog.release(name)
        groups = [key for key, group in catalog.groups().items() if group.members[0] in own]
        metrics = code(metric.name for metric in headline_metrics(kind.metrics))
        yield [release.title, code(own), code(groups), metrics, code([release.option])]


def page_of(option: str) -> str:
    """The first page that names it in a table, or else anywhere."""
    name = option.partition("=")[0].removeprefix("ROLE_")
    name = re.sub(r"^(?!custom).+_prompts$", "<benchmark>_prompts", name)
    for start in (r"(?m)^\|[^|\n]*", ""):
        for page in EXPLAINED_IN:
            if re.search(rf"{start}\b{name}\b|`{name}`", (DOCS / f"{page}.md").read_text("utf-8")):
                return page
    raise LookupError(f"No page explains the option {name}. Add it to one of {EXPLAINED_IN}.")


def options() -> Iterator[str]:
    for title, lines in option_groups().items():
        pages: dict[str, list[str]] = {}
        for line in lines:
            name, default = line.partition("=")[0], re.search(r"\(default: (.+)\)", line)
            shown = f"`{name}`" + (f" ({default[1]})" if default else "")
            pages.setdefault(page_of(line), []).append(shown)
        listed = (f"- [{page}.md]({page}.md): {', '.join(names)}" for page, names in pages.items())
        yield "\n".join([f"### {re.sub(r' .see .*|:$', '', title)}\n", *listed]) + "\n"


def commands(command: Any, path: str) -> Iterator[list[str]]:
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        if getattr(inner, "commands", None):
            yield from commands(inner, f"{path}{name} ")
            continue
        flags = [each for each in inner.params if each.param_type_name == "option"]
        usage = [each.name.upper() for each in inner.params if not (each in flags or each.hidden)]
        said = [" ".join(inner.help.partition("\n\n")[0].split())]
        for flag in (flag for flag in flags if not flag.hidden):
            has_default = flag.default not in (None, False, "", ()) and flag.show_default
            default = f" Default: `{flag.default}`." if has_default else ""
            said.append(f"`{flag.opts[0]}` {flag.help or ''}{default}".rstrip())
        yield [f"`{' '.join([path + name, *usage])}`", "<br>".join(said)]


def function(name: str) -> str:
    thing = resolve_name(name)
    signature = inspect.signature(thing)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    call = signature.replace(parameters=bare, return_annotation=signature.empty)
    heading = name.replace(":", ".") + str(call) * inspect.isfunction(thing)
    text = re.sub(r"\n {8}", " ", inspect.getdoc(thing) or "")
    text = re.sub(r"(?m)^(?:Args|Attributes):\n", "", text)
    text = re.sub(r"(?m)^Raises:\n +(\w+): If", r"It raises `\1` if", text)
    return f"### `{heading}`\n\n" + re.sub(r"(?m)^ {4}([*\w]+):", r"- `\1`:", text) + "\n"


def reference() -> str:
    parts = [
        OPENING,
        "## Tasks\n",
        table(["Benchmark", "Tasks", "Groups", "Main metrics", "Data option"], tasks()),
        "## Options\n\nDefaults are in brackets. Each link leads to the page that explains them.\n",
        *options(),
        "## Commands\n",
        table(
            ["`mathflow ...`", "What it does, and its flags"],
            commands(get_command(application()), ""),
        ),
        "## Python\n",
        *map(function, FUNCTIONS),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference(), encoding="utf-8")
