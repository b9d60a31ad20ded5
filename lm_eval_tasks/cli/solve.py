"""`mathflow solve`: one problem through the pipeline."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mathflow_models.errors import UserError
from mathflow_models.text import printable


def solve(
    images: Annotated[list[Path], typer.Argument(help="The problem's diagram or diagrams.")],
    question: Annotated[str, typer.Option(help="The problem's text, with any options.")],
    inference: Annotated[str | None, typer.Option(help="The engine that solves.")] = None,
    perception: Annotated[str | None, typer.Option(help="The engine that describes.")] = None,
    model_args: Annotated[
        str, typer.Option("--model_args", "--model-args", help="Any options, as for lm_eval.")
    ] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole trace.")] = False,
) -> None:
    """Solve one problem, showing EI, RP and the answer."""
    from lm_eval.utils import simple_parse_args_string

    from mathflow_models.images import Image
    from mathflow_models.perception import UNDESCRIBED
    from mathflow_models.solving import trace_of

    engines = {"inference": inference, "perception": perception}
    arguments = simple_parse_args_string(model_args) | {k: v for k, v in engines.items() if v}
    trace = trace_of(list(map(Image.from_file, images)), question, arguments)
    fault = UNDESCRIBED if trace.undescribed else trace.reply.error
    if as_json:
        print(printable(json.dumps(trace.model_dump(), ensure_ascii=False, indent=2)))
    else:
        seen = trace.perception
        sections = {
            "EI (read from the diagram)": seen.ei if seen else None,
            "RP (derived from it)": seen.rp if seen else None,
            "Answer": None if fault else trace.reply.text.strip(),
        }
        for title, text in sections.items():
            if text is not None:
                print(f"== {title}\n{printable(text)}\n")
    if fault:
        raise UserError(fault)
