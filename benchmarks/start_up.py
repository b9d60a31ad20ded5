"""Seconds from the command to the point of generating, for `mathflow run` and `lm_eval`.

python benchmarks/start_up.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DRY_RUN = [
    *("--model", "mathflow", "--model_args", "inference=openai:m,dry_run=true"),
    *("--tasks", "flowverse", "--metadata", "flowverse_data=sample"),
]


def seconds(program: str, *arguments: str) -> float:
    start = time.perf_counter()
    command = [Path(sys.executable).with_name(program), *arguments, *DRY_RUN]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as os.environ["MATHFLOW_CACHE"]:
        seconds("mathflow", "run")  # Generates the sample problems.
        runs = [(seconds("mathflow", "run"), seconds("lm_eval")) for _ in range(3)]
    ours, stock = map(statistics.median, zip(*runs, strict=True))
    print(f"mathflow run: {ours:.1f} s; lm_eval: {stock:.1f} s; {stock / ours:.1f}x (medians of 3)")


if __name__ == "__main__":
    main()
