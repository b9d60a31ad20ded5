"""`mathflow demo`: a small real run."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from lm_eval_tasks.cli.report import report
from lm_eval_tasks.cli.run import run
from mathflow_models.errors import os_errors_as

_MODEL_ARGUMENTS = (
    "perception=hf:HuggingFaceTB/SmolVLM-256M-Instruct",
    "perception_image_splitting=false",
    "perception_max_tokens=48",
    "inference=hf:HuggingFaceTB/SmolLM2-360M-Instruct",
    "inference_max_tokens=40",
)
# Asked to reason, models this small ramble until the token limit and never answer.
_SHORT_PROMPTS = """\
multi_choice: Which option is right? Reply with its letter only.
free_form: Reply with the final value only.
"""
_RESULTS = "results_*.json"
_CAUTION = (
    "These tiny models score near chance, and the problems are generated samples, not FlowVerse. "
    "The run shows the machinery; docs/models.md suggests models for real use."
)


def demo(
    out: Annotated[Path, typer.Option(help="Where the results and samples go.")] = Path("runs"),
) -> None:
    """Run two tiny models through the pipeline on sample problems, and write a report."""
    prompts = out / "demo-prompts.yaml"
    with os_errors_as(f"Cannot write to {out}", "Use another --out."):
        out.mkdir(parents=True, exist_ok=True)
        prompts.write_text(_SHORT_PROMPTS, encoding="utf-8")
    arguments = [
        *("--model", "mathflow", "--model_args", ",".join(_MODEL_ARGUMENTS)),
        *("--tasks", "flowverse_*", "--metadata", "flowverse_data=sample", "cot_steps=sample"),
        f"flowverse_prompts={prompts}",
        *("--limit", "2", "--output_path", str(out), "--log_samples"),
    ]
    print(f"{_CAUTION}\n\n$ {shlex.join(['lm_eval', *arguments])}\n", flush=True)
    earlier = set(out.rglob(_RESULTS))
    run(arguments)  # In this process, since a child would outlive a killed demo.
    results = max(set(out.rglob(_RESULTS)) - earlier, key=lambda path: path.name)
    page = out / "demo-report.html"
    print(f"\n$ {shlex.join(['mathflow', 'report', str(results), '--out', str(page)])}\n")
    report([results], out=[page])
    print(f"\n{_CAUTION}\nOpen {page} to read every description, prompt, reply and verdict.")
