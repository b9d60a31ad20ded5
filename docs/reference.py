"""Write reference.md from the code, so that the two cannot drift apart. Run `make docs`."""

import inspect
import re
import textwrap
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
# The stable Python names, by purpose and module. A release that drops one breaks users' programs.
STABLE = {
    "Solving, grading and reading runs, explained in [Python](python.md)": {
        "mathflow_models": "solve Solution unload UserError",
        "mathflow_models.images": "Image Image.open",
        "lm_eval_tasks.grading": "grade Verdict reward make_reward compute_score Precision.within "
        "Precision.decimals resolve_gold split_choices gold_parts needs_judge states_answer "
        "GRADER_VERSION",
        "lm_eval_tasks.rewards": "description_reward",
        "lm_eval_tasks.runs": "to_frame",
        "lm_eval_tasks.runs.files": "read_run",
        "lm_eval_tasks.plugin": "install",
        "hub_upload.metric.cot_e": "compute_cot_e",
    },
    "[Perception](perception.md), [plots](plot-tool.md) and [generated problems](generated.md)": {
        "lm_eval_tasks.facts": "read_facts score_facts score_structure number_recall FACTS_VERSION",
        "lm_eval_tasks.perception.formalgeo": "read_formalgeo",
        "mathflow_models.sign_reader": "framing model",
        "mathflow_models.plotting": "plot RENDERER",
        "lm_eval_tasks.vamps.figures": "draw_question",
        "lm_eval_tasks.generated": "write_problems write_diagrams",
    },
    "Adding a benchmark or a family of problems, explained in [Contributing](contributing.md)": {
        "lm_eval_tasks.benchmark": "Benchmark Posed Ask",
        "lm_eval_tasks.catalog": "Release",
        "lm_eval_tasks.dataset": "DataSet",
        "lm_eval_tasks.metrics": "Metric ACC",
        "lm_eval_tasks.options": "CommonOptions Source",
        "lm_eval_tasks.sources.discovery": "read_table",
        "lm_eval_tasks.sources.pictures": "Pictures",
        "mathflow_models.prompt": "Prompt",
        "lm_eval_tasks.generated.draft": "Draft Family angle_of require",
        "lm_eval_tasks.generated.figure": "Figure apex",
        "lm_eval_tasks.generated.language": "Step Text",
    },
    "Named in the [task files that you copy](own-tasks.md#changing-a-task)": {
        "lm_eval_tasks.harness.task": "BenchmarkTask",
        "lm_eval_tasks.custom.benchmark": "Custom",
        "lm_eval_tasks.dynamath.benchmark": "DynaMath",
        "lm_eval_tasks.flowverse.benchmark": "FlowVerse",
        "lm_eval_tasks.geometry3k.benchmark": "Geometry3K",
        "lm_eval_tasks.logicvista.benchmark": "LogicVista",
        "lm_eval_tasks.mathverse.benchmark": "MathVerse",
        "lm_eval_tasks.mathvision.benchmark": "MathVision question_text",
        "lm_eval_tasks.mathvista.benchmark": "MathVista",
        "lm_eval_tasks.perception.benchmark": "DiagramFacts",
        "lm_eval_tasks.vamps.benchmark": "Vamps",
        "lm_eval_tasks.wemath.benchmark": "WeMath",
    },
}
# Those whose whole docstring is shown.
DESCRIBED = (
    *("mathflow_models:solve", "mathflow_models:Solution", "mathflow_models:unload"),
    "lm_eval_tasks.runs:to_frame",
    *(
        f"lm_eval_tasks.grading:{name}"
        for name in ("grade", "Verdict", "reward", "make_reward", "compute_score")
    ),
)
# The pages that explain options, by words in the title of the options' group. The first page that
# names an option is the one that the reference links to.
EXPLAINED_IN = {
    "--model_args": ("pipeline", "models", "local-models"),
    "ROLE is": ("models", "experiments"),
    "engine openai": ("providers", "models", "experiments"),
    "engine": ("local-models", "models"),
    "--metadata": (
        "judge",
        "reproducing",
        "tasks",
        "vamps",
        "own-tasks",
        "perception",
        "pipeline",
        "runs",
    ),
}
OPENING = """\
# Reference: the stable interface

This page lists the [tasks](#tasks), [options](#options), [commands](#commands) and
[Python names](#python) that later releases keep. Any other Python name is internal and may change.
`make docs` generates the page from the code. EI is a diagram's essential information, RP its
reasoned properties, and CoT-E the [chain-of-thought evaluation](tasks.md#cot-e).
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


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, 120, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def page_of(option: str, title: str) -> str:
    """The page that explains an option of the group with this title."""
    pages = next(pages for words, pages in EXPLAINED_IN.items() if words in title)
    name = option.partition("=")[0].removeprefix("ROLE_")
    # The options that every benchmark has are explained once, under a placeholder.
    spelling = re.sub(r"^(?!custom|facts|perception).+_(prompts|data)$", r"<benchmark>_\1", name)
    for page in pages:
        if re.search(rf"`(--|<role>_)?{spelling}[`=]", (DOCS / f"{page}.md").read_text("utf-8")):
            return page
    raise LookupError(f"No page explains the option {name}. Add it to one of {pages}.")


def options() -> Iterator[str]:
    for title, lines in option_groups().items():
        pages: dict[str, list[str]] = {}
        for line in lines:
            name, default = line.partition("=")[0], re.search(r"\(default: (.+)\)", line)
            shown = f"`{name}`" + (f" ({default[1]})" if default else "")
            pages.setdefault(page_of(line, title), []).append(shown)
        listed = (
            wrapped(f"- [{page}.md]({page}.md): {', '.join(names)}", "  ")
            for page, names in pages.items()
        )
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


def parameters(thing: object) -> str:
    """A function's parameters, without their types. Anything else has none to show."""
    if not (inspect.isfunction(thing) or inspect.ismethod(thing)):
        return ""
    signature = inspect.signature(thing)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def stable_names() -> Iterator[str]:
    for purpose, modules in STABLE.items():
        lines = []
        for module, names in modules.items():
            shown = (name + parameters(resolve_name(f"{module}.{name}")) for name in names.split())
            lines.append(wrapped(f"- `{module}`: {code(shown)}", "  "))
        yield "\n".join([f"{purpose}:\n", *lines]) + "\n"


def description(name: str) -> str:
    thing = resolve_name(name)
    heading = name.replace(":", ".") + parameters(thing)
    text = re.sub(r"\n {8}", " ", inspect.getdoc(thing) or "")
    text = re.sub(r"(?m)^(?:Args|Attributes):\n", "", text)
    text = re.sub(r"(?m)^Raises:\n +(\w+): If", r"It raises `\1` if", text)
    return f"### `{heading}`\n\n" + re.sub(r"(?m)^ {4}([*\w]+):", r"- `\1`:", text) + "\n"


def reference() -> str:
    parts = [
        OPENING,
        "## Tasks\n",
        table(["Benchmark", "Tasks", "Groups", "Main metrics", "Data option"], tasks()),
        "`visual_math` and `visual_reasoning` run [several benchmarks](tasks.md) at once.\n",
        "## Options\n\nDefaults are in brackets. Each link leads to the page that explains them.\n",
        *options(),
        "## Commands\n",
        table(
            ["`mathflow ...`", "What it does, and its flags"],
            commands(get_command(application()), ""),
        ),
        "## Python\n",
        *stable_names(),
        *map(description, DESCRIBED),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference(), encoding="utf-8")
