"""Ways to run a local model, on the `flowverse` group. Each is compared with the first.

python benchmarks/local_model.py [--tokens 32] [--batch-size 16] [--device cpu] [WAY ...]

stock             lm-eval's hf-multimodal
hf                the hf: engine
hf:OPTION=VALUE   the same with another option, such as hf:dtype=bfloat16 or hf:batch_size=64
llama:FOLDER      llama-server, from the PATH, with the folder's model.gguf and mmproj.gguf

Without any, they are stock and hf. These run one local copy of SmolVLM-256M in float32, with one
image tile. `--model` names a folder to use in its place, as it is, and `--dtype` another precision.
All use torch's number of threads, which OMP_NUM_THREADS sets.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch
from urllib.request import urlopen

import lm_eval.models.hf_vlms  # noqa: F401 (so that no way pays for the imports)
import torch
from huggingface_hub import snapshot_download
from lm_eval import simple_evaluate

from lm_eval_tasks.catalog import task_manager
from lm_eval_tasks.generated import write_problems
from mathflow_models.engines.hf import continuous_batch, prefix_cache

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
LONGEST_PROMPT = 512


class Measured(NamedTuple):
    """One way's time in seconds, and the responses that it gave."""

    wall: float
    cpu: float
    """With the model's loading, and with its server."""
    attempts: list[dict[str, Any]]


def one_tile_copy(folder: Path) -> Path:
    patterns = ["*.json", "*.txt", "*.jinja", "model.safetensors"]
    shutil.copytree(snapshot_download(MODEL, allow_patterns=patterns), folder)
    file = folder / "preprocessor_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"do_image_splitting": False}))
    return folder


@contextmanager
def llama_server(folder: Path, slots: int, context: int) -> Iterator[str]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = ["llama-server", "-m", folder / "model.gguf", "--mmproj", folder / "mmproj.gguf"]
    command += ["--port", port, "-t", torch.get_num_threads(), "-np", slots, "-c", slots * context]
    with subprocess.Popen([*map(str, command), "--log-disable"]) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.2)
            else:
                raise SystemExit(f"This failed: {' '.join(map(str, command))}")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@contextmanager
def profiled() -> Iterator[None]:
    """Say where the engine's CPU time goes."""
    seconds, times = Counter(), Counter()

    def timed(owner: object, name: str) -> Any:
        function = getattr(owner, name)

        def wrapper(*arguments: object) -> object:
            start = time.process_time()
            result = function(*arguments)
            seconds[name] += time.process_time() - start
            times[name] += 1
            return result

        return patch.object(owner, name, wrapper)

    with (
        timed(prefix_cache, "_features"),
        timed(prefix_cache.PrefixCache, "read"),
        timed(continuous_batch.Batch, "_decode"),
    ):
        yield
    images, prompts = seconds["_features"], seconds["read"] - seconds["_features"]
    steps = f"{times['_decode']} steps of the batch {seconds['_decode']:.0f} s"
    print(f"  images {images:.0f} s, prompts {prompts:.0f} s, {steps}")


def model_for(way: str, given: argparse.Namespace, stack: ExitStack) -> dict[str, Any]:
    kind, _, detail = way.partition(":")
    if kind == "stock":
        return {
            "model": "hf-multimodal",
            "model_args": f"pretrained={given.model},dtype={given.dtype}",
            "apply_chat_template": True,
            "device": given.device,
            "batch_size": given.batch_size,
        }
    if kind == "hf":
        stack.enter_context(profiled())
        role = f"hf:{given.model}"
        options = {"device": given.device, "dtype": given.dtype, "batch_size": given.batch_size}
        options |= dict(pair.split("=") for pair in detail.split(",") if pair)
    elif kind == "llama":
        server = llama_server(Path(detail), given.batch_size, LONGEST_PROMPT + given.tokens)
        role = "openai:local"
        options = {"base_url": stack.enter_context(server)}
        options |= {"concurrency": given.batch_size, "timeout": 3600}
    else:
        raise SystemExit(f"{way} is not one of the ways that --help lists.")
    pairs = (f"inference_{name}={value}" for name, value in options.items())
    return {"model": "mathflow", "model_args": ",".join([f"inference={role}", *pairs])}


def measure(way: str, given: argparse.Namespace, data: Path) -> Measured:
    with ExitStack() as stack:
        os.environ["MATHFLOW_CACHE"] = stack.enter_context(tempfile.TemporaryDirectory())
        manager = task_manager({"flowverse_data": str(data)})
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        results = simple_evaluate(
            tasks=["flowverse"],
            task_manager=manager,
            gen_kwargs={"max_gen_toks": given.tokens},
            **model_for(way, given, stack),
        )
    rows = (row for _, rows in sorted(results["samples"].items()) for row in rows)
    attempts = [attempt for row in rows for attempt in row["doc"]["attempts"]]
    return Measured(time.perf_counter() - wall, sum(os.times()[:4]) - cpu, attempts)


def describe(run: Measured, first: Measured) -> None:
    print(f"  {run.wall:.0f} s, {run.cpu:.0f} s CPU")
    replies = [attempt["reply"] for attempt in run.attempts]
    read, written = (
        sum(reply["usage"][f"{part}_tokens"] or 0 for reply in replies)
        for part in ("prompt", "completion")
    )
    if read:
        failed = sum(bool(reply["error"]) for reply in replies)
        print(f"  {read:,} tokens in prompts, {written:,} in replies, {failed} failed calls")
    if run is not first:
        pairs = list(zip(run.attempts, first.attempts, strict=True))
        texts = sum(a["reply"]["text"].strip() == b["reply"]["text"].strip() for a, b in pairs)
        answers = sum(a["verdict"]["extracted"] == b["verdict"]["extracted"] for a, b in pairs)
        print(f"  {first.wall / run.wall:.2f}x, {first.cpu / run.cpu:.2f}x in CPU time")
        print(f"  of {len(pairs)} replies, {texts} have the same text, {answers} the same answer")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("ways", nargs="*", default=["stock", "hf"])
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--problems", type=int, default=4)
    given = parser.parse_args()
    runs = []
    with tempfile.TemporaryDirectory() as scratch:
        given.model = given.model or one_tile_copy(Path(scratch, "model"))
        data = write_problems(Path(scratch, "data"), given.problems)  # The first of `sample`.
        for way in given.ways:
            print(way, flush=True)
            runs.append(measure(way, given, data))
            describe(runs[-1], runs[0])


if __name__ == "__main__":
    main()
