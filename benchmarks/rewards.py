"""What the reward withholds from right replies and pays to wrong ones, and its slowest inputs.

MATHFLOW_CORPORA=FOLDER python benchmarks/rewards.py
"""

import json
import logging
import os
import time
from pathlib import Path

from lm_eval_tasks.grading import grade, reward

TOWER = r"\boxed{\sum_{k=1}^{2} 9^{9^{9^9}}}"
HOSTILE = {
    "think tags": "<think></think>" * 70_000 + r"\boxed{10}",
    "open boxes": r"\boxed{" * 150_000,
    "alternatives": r"\boxed{10} " + "or 10 " * 170_000,
    "answer lines": "Answer: 10\n" * 100_000,
    "digits": r"\boxed{" + "9" * 10**6 + "}",
    "a tower of powers": TOWER,
    "a tower before the answer": TOWER + "\n" + r"\boxed{10}",
}


def main() -> None:
    logging.disable(logging.WARNING)
    path = Path(os.environ["MATHFLOW_CORPORA"], "grading/dev2.jsonl")
    paid: dict[bool, list[float]] = {True: [], False: []}
    for row in map(json.loads, path.read_bytes().splitlines()):
        response, gold, choices, question = map(
            row.get, ("response", "gold", "choices", "question")
        )
        if not row["correct"] or grade(response, gold, choices, question):
            paid[row["correct"]] += reward(
                [response], [gold], choices=[choices], question=[question]
            )
    print(f"Withheld from {paid[True].count(0)} of {len(paid[True])} right, accepted replies")
    print(f"Paid to {paid[False].count(1)} of {len(paid[False])} wrong ones")
    for name, text in HOSTILE.items():
        reward([r"\boxed{\sum_{k=1}^{4} k}"], [10])  # Starts the symbolic worker again.
        start = time.perf_counter()
        reward([text], [10])
        print(f"{name}, {len(text):,} characters: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
