"""CPU time and memory of a whole run with a model that answers at once.

python benchmarks/overhead.py [--problems 2000] [--baseline 50]

A problem has six versions with four requests each, and samples are logged. The baseline is a plain
lm-eval task with a `datasets.Image` column. At full size it needs tens of gigabytes, so the two are
compared on `--baseline` problems. Each run is a process of its own, with an empty cache, and its
CPU time leaves out the first imports and lm-eval's description of the machine.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from full_size_data import write_many
from lm_eval import evaluator
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker
from lm_eval.loggers.utils import add_env_info

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import task_manager
from mathflow_models.chat import Reply, Request
from mathflow_models.engines.openai import OpenAIEngine

REASONING = (
    "The angles of a triangle add up to 180°, so the third one follows from the others. " * 6
)


def instant(_: OpenAIEngine, requests: Sequence[Request], context: object) -> list[Reply]:
    texts = (f"{REASONING}\nAnswer: {len(r.messages[-1].text()) % 90}" for r in requests)
    return [Reply(text=text, finish_reason="stop") for text in texts]


class InstantStockModel(LM):
    MULTIMODAL = True

    def generate_until(self, requests: Sequence[Any]) -> list[str]:
        return [f"{REASONING}\nAnswer: 1"] * len(requests)

    loglikelihood = loglikelihood_rolling = generate_until


def plain_task(data: Path, version: str) -> dict[str, Any]:
    import datasets

    config = catalog.tasks()[f"flowverse_{version}"].config
    fields = re.findall(r"{{(\w+)}}", config["doc_to_text"])
    image = next(iter(config["doc_to_image"]), None)
    rows = [
        {"text": " ".join([*(record[f] for f in fields), *record["solution"][:steps]])}
        | {"answer": record["answer"]}
        | ({"image": str(data / record[image])} if image else {})
        for record in json.loads((data / "problems.json").read_bytes())
        for steps in range(4)
    ]
    table = datasets.Dataset.from_list(rows)
    table = table.cast_column("image", datasets.Image()) if image else table
    return {
        "task": f"plain_{version}",
        "custom_dataset": lambda **_: datasets.DatasetDict(test=table),
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{text}}",
        "doc_to_target": "answer",
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    } | ({"doc_to_image": ["image"]} if image else {})


def one_run(kind: str, data: Path) -> None:
    manager = task_manager({"flowverse_data": str(data)})
    if kind == "ours":
        OpenAIEngine.generate = instant
        model = "inference=openai:instant,inference_base_url=http://127.0.0.1:1/v1"
        model += ",inference_endpoint_id=unprobed"
        how = {"model": "mathflow", "model_args": model, "tasks": ["flowverse"]}
    else:
        versions = (catalog.tasks()[name].variant for name in catalog.members_of("flowverse"))
        tasks = [plain_task(data, version) for version in versions]
        how = {"model": InstantStockModel(), "tasks": tasks}
    tracker = EvaluationTracker(output_path=str(data.parent / "runs"))
    start = time.process_time()

    def describe_machine(results: dict[str, Any]) -> None:
        nonlocal start
        before = time.process_time()
        add_env_info(results)
        start += time.process_time() - before

    evaluator.add_env_info = describe_machine
    results = evaluator.simple_evaluate(
        task_manager=manager, evaluation_tracker=tracker, torch_random_seed=None, **how
    )
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    for task, rows in samples.items():
        tracker.save_results_samples(task, rows)
    print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def measure(kind: str, problems: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [sys.executable, __file__, "--one", kind, write_many(Path(scratch), problems)],
            env=os.environ | {"MATHFLOW_CACHE": f"{scratch}/cache"},
            capture_output=True,
            text=True,
            check=False,
        )
    if done.returncode:
        raise SystemExit(done.stderr[-3000:])
    cpu, memory = map(float, done.stdout.split()[-2:])
    print(
        f"{kind}, {problems:,} problems: {cpu:.1f} s CPU, {1000 * cpu / problems:.1f} ms each; "
        f"peak {memory / 1e9:.2f} GB",
        flush=True,
    )
    return cpu / problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, nargs="*", default=[2000])
    parser.add_argument("--baseline", type=int, default=50)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        one_run(arguments.one[0], Path(arguments.one[1]))
        return
    plain, ours = (measure(kind, arguments.baseline) for kind in ("plain", "ours"))
    print(f"  {plain / ours:.1f}x less CPU", flush=True)
    for problems in arguments.problems:
        measure("ours", problems)


if __name__ == "__main__":
    main()
