"""Correctness and speed of the plot tool on a file of cases with known results.

python benchmarks/plotting.py [CASES.jsonl]    (default: $MATHFLOW_CORPORA/plots/dev.jsonl)
"""

import argparse
import json
import math
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from mathflow_models.plotting import RENDERER, PlotResult, plot

TARGET_SECONDS = 0.3
TOLERANCE = 1e-4


def faults(case: dict[str, Any], result: PlotResult) -> list[str]:
    """How a result differs from what the case expects."""
    expected = dict(case["expect"])
    if expected.pop("error", False):
        return ["should have been refused"] if result.ok else []
    if not result.ok:
        return result.errors
    found = []
    values = expected.pop("values", result.values)
    if len(values) != len(result.values) or not all(
        math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
        for a, b in zip(values, result.values, strict=True)
    ):
        found.append(f"values: {result.values}, expected {values}")
    bounds = case["request"]["bounds"]
    dx = TOLERANCE * (bounds["right"] - bounds["left"])
    dy = TOLERANCE * (bounds["top"] - bounds["bottom"])
    for category, points in expected.items():
        got = result.points[category]
        if len(got) != len(points) or not all(
            abs(x - u) <= dx and abs(y - v) <= dy
            for (x, y), (u, v) in zip(points, got, strict=True)
        ):
            found.append(f"{category}: {got}, expected {points}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path)
    path = parser.parse_args().cases
    if path is None:
        if "MATHFLOW_CORPORA" not in os.environ:
            parser.error("give a file of cases, or set MATHFLOW_CORPORA")
        path = Path(os.environ["MATHFLOW_CORPORA"], "plots", "dev.jsonl")
    cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]

    start = time.perf_counter()
    plot({"expressions": [{"latex": "y=x"}]})
    print(f"{RENDERER}; first plot, with imports: {time.perf_counter() - start:.2f} s")

    wall, cpu = [], []
    passed = 0
    for case in cases:
        start, start_cpu = time.perf_counter(), time.process_time()
        result = plot(case["request"])
        # A refusal draws nothing, so timing it would flatter the median.
        if result.png is not None:
            wall.append(time.perf_counter() - start)
            cpu.append(time.process_time() - start_cpu)
        found = faults(case, result)
        if not found:
            passed += 1
        for fault in found:
            print(f"{case['id']} ({case['kind']}): {fault}")
    print(f"passed: {passed} of {len(cases)}")
    for name, times in (("wall", wall), ("CPU", cpu)):
        median = statistics.median(times)
        print(f"{name} time of {len(times)} plots: median {median:.3f} s, most {max(times):.3f} s")
    succeeded = passed == len(cases) and statistics.median(wall) <= TARGET_SECONDS
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
