"""Measure the generator's speed and variety, and the fact reader's worst cases.

Usage: python benchmarks/generation.py [--count 300] [--sheets FOLDER]
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from lm_eval_tasks.facts import read_facts, score_facts
from lm_eval_tasks.generated import write_problems
from lm_eval_tasks.generated.catalog import all_families
from lm_eval_tasks.generated.draft import Unsuitable
from lm_eval_tasks.generated.problems import content_key, split_of
from lm_eval_tasks.generated.records import IMAGES

DEGENERATE = ("(", "AB = ", "9", "(x+y+z)^8·", r"\frac{", "A, ", "AB and ", "1:", "AB⊥CD,")


@contextmanager
def timed(what: str, count: int) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{what}: {wall:.2f} s wall, {cpu:.2f} s CPU, {count / wall:.1f} a second")


def contact_sheets(rows: list[dict[str, Any]], source: Path, out: Path) -> None:
    """One sheet for each family: up to six problems, each in its three diagrams."""
    out.mkdir(parents=True, exist_ok=True)
    for family in all_families():
        chosen = [row for row in rows if row["generated"]["family"] == family][:6]
        sheet = Image.new("RGB", (6 * 516, 3 * 516), "grey")
        for column, row in enumerate(chosen):
            for line, field in enumerate(IMAGES):
                with Image.open(source / row[field]) as image:
                    sheet.paste(image, (column * 516 + 2, line * 516 + 2))
        sheet.save(out / f"{family}.png")


def mean_f1(pairs: Iterable[tuple[dict, dict]], field: str, stage: str) -> float:
    """Score the first record's words against the second one's facts."""
    return mean(score_facts(one[field], other["facts"][stage]).f1 for one, other in pairs)


def variety(draws: int) -> None:
    print(f"Distinct sets of givens in {draws} draws of each construction (test, train):")
    for name, family in sorted(all_families().items()):
        keys = set()
        rng = Random(0)
        for variant in family.variants * draws:
            with suppress(Unsuitable):
                keys.add(content_key(variant, variant(rng)))
        splits = Counter(map(split_of, keys))
        print(f"  {name:22}{splits['test']:6}{splits['train']:6}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--sheets", type=Path, help="write a contact sheet of each family here")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        with timed(f"Writing {arguments.count} problems", arguments.count):
            path = write_problems(Path(folder), arguments.count)
        rows = list(json.loads(path.read_bytes()).values())
        if arguments.sheets:
            contact_sheets(rows, Path(folder), arguments.sheets)
    by_family = sorted(rows, key=lambda row: row["generated"]["family"])
    for field, stage in (("EC1", "ei"), ("IP", "rp")):
        own = mean_f1(zip(rows, rows, strict=True), field, stage)
        other = mean_f1(pairwise(rows), field, stage)
        sibling = mean_f1(pairwise(by_family), field, stage)
        print(f"{stage} F1: own {own:.3f}, next problem {other:.3f}, same family {sibling:.3f}")
    for unit in DEGENERATE:
        with timed(f"Reading {unit!r} repeated 100,000 times", 1):
            read_facts(unit * 100_000)
    variety(4000)


if __name__ == "__main__":
    main()
