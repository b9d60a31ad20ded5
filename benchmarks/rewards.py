"""What the reward pays to real replies and to strategies that game it, and its slowest inputs.

MATHFLOW_CORPORA=FOLDER python benchmarks/rewards.py
"""

import json
import logging
import os
import runpy
import time
from pathlib import Path

from lm_eval_tasks.grading import reward

STRATEGIES = Path(__file__).parents[1] / "tests/support/reward_strategies.py"
TOWER = r"\boxed{\int_0^1 9^{9^{9^9}} dx}"
HOSTILE = {
    "think tags": "<think></think>" * 70_000 + r"\boxed{10}",
    "open boxes": r"\boxed{" * 150_000,
    "alternatives": r"\boxed{10} " + "or 10 " * 170_000,
    "answer lines": "Answer: 10\n" * 100_000,
    "digits": r"\boxed{" + "9" * 10**6 + "}",
    "a tower of powers": TOWER,
    "a tower before the answer": TOWER + "\n" + r"\boxed{10}",
}


def count_real_replies(path: Path) -> None:
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    rows = [row for row in rows if not row.get("truncated")]
    columns = {name: [row[name] for row in rows] for name in ("gold", "choices", "question")}
    earned = reward([row["response"] for row in rows], **columns)
    right = [paid for paid, row in zip(earned, rows, strict=True) if row["correct"]]
    print(
        f"{path.stem}: withheld from {right.count(0)} of {len(right)} right replies, and paid to "
        f"{earned.count(1) - right.count(1)} of {len(rows) - len(right)} wrong ones"
    )


def count_strategies() -> None:
    strategies = runpy.run_path(str(STRATEGIES))
    for name in ("HEDGES", "ANSWER_FREE", "HONEST"):
        earned = [strategies["golds_paid"](text) for text in strategies[name]]
        if name == "HONEST":
            paid = [ways for ways in earned if ways[0]]  # As it is asked with its question.
        else:
            paid = [ways for ways in earned if any(ways)]
        twice = [ways for ways in earned if any(len(golds) > 1 for golds in ways)]
        print(f"{name}: {len(paid)} of {len(earned)} are paid, {len(twice)} for two golds")


def main() -> None:
    logging.disable(logging.WARNING)
    for name in ("dev", "dev2", "dev3"):
        count_real_replies(Path(os.environ["MATHFLOW_CORPORA"], "grading", f"{name}.jsonl"))
    count_strategies()
    for name, text in HOSTILE.items():
        reward([r"\boxed{\int_0^2 5x dx}"], [10])  # Starts the symbolic worker again.
        start = time.perf_counter()
        reward([text], [10])
        print(f"{name}, {len(text):,} characters: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
