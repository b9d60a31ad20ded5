"""The `hf:` engine against stock `hf-multimodal`, on the `flowverse` group.

python benchmarks/local_model.py [--tokens 32] [--batch-size 16] [--device cpu] [--model FOLDER]

Both run one local copy of SmolVLM-256M in float32, with one image tile and the same batch size.
`--model` names a folder to use in its place, as it is, and `--dtype` another precision.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from lm_eval import simple_evaluate

from lm_eval_tasks.catalog import task_manager
from lm_eval_tasks.generated import write_problems

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


def one_tile_copy(folder: Path) -> Path:
    patterns = ["*.json", "*.txt", "*.jinja", "model.safetensors"]
    shutil.copytree(snapshot_download(MODEL, allow_patterns=patterns), folder)
    file = folder / "preprocessor_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"do_image_splitting": False}))
    return folder


def timed(data: Path, tokens: int, **how: Any) -> tuple[float, float, list[str]]:
    """Wall and CPU seconds, the model's loading included, and every reply."""
    manager = task_manager({"flowverse_data": str(data)})
    wall, cpu = time.perf_counter(), time.process_time()
    results = simple_evaluate(
        tasks=["flowverse"], task_manager=manager, gen_kwargs={"max_gen_toks": tokens}, **how
    )
    rows = (row for _, rows in sorted(results["samples"].items()) for row in rows)
    texts = [attempt["reply"]["text"] for row in rows for attempt in row["doc"]["attempts"]]
    return time.perf_counter() - wall, time.process_time() - cpu, texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--problems", type=int, default=4)
    arguments = parser.parse_args()
    import lm_eval.models.hf_vlms  # noqa: F401 (so that neither side pays for importing torch)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MATHFLOW_CACHE"] = scratch
        model = arguments.model or one_tile_copy(Path(scratch, "model"))
        data = write_problems(Path(scratch, "data"), arguments.problems)  # The first of `sample`.
        common = {"device": arguments.device, "batch_size": arguments.batch_size}
        engine = f"inference=hf:{model},inference_dtype={arguments.dtype}"
        ours = timed(data, arguments.tokens, model="mathflow", model_args=engine, **common)
        print(f"hf: engine: {ours[0]:.0f} s, {ours[1]:.0f} s CPU", flush=True)
        stock = timed(
            data,
            arguments.tokens,
            model="hf-multimodal",
            model_args=f"pretrained={model},dtype={arguments.dtype}",
            apply_chat_template=True,
            **common,
        )
    print(f"hf-multimodal: {stock[0]:.0f} s, {stock[1]:.0f} s CPU")
    pairs = list(zip(ours[2], stock[2], strict=True))
    different = [pair for pair in pairs if pair[0].strip() != pair[1].strip()]
    print(f"{stock[0] / ours[0]:.2f}x; {len(pairs) - len(different)} of {len(pairs)} texts equal")
    for pair in different[:3]:
        print(*map(repr, pair), sep="\n")


if __name__ == "__main__":
    main()
