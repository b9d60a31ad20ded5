"""Data of any size for the benchmarks: generated problems, repeated with files of their own."""

import json
from pathlib import Path
from random import Random

from lm_eval_tasks.generated import write_problems

_ORIGINALS = 60
_THOUGHTS = (
    r"The angles of triangle {0}{1}{2} add up to 180°, so $\angle {0} = {3}^\circ - {4}^\circ$.",
    "Wait, let me check that again, since {0}{1} = {3} and {1}{2} = {4} need not give {5}.",
    r"By similarity, $\frac{{{0}{1}}}{{{1}{2}}} = \frac{{{3}}}{{{4}}}$, which we use below.",
    "因为 {0}{1} 平行于 {1}{2}，所以内错角相等，∠{0}{1}{2} = {3}°。",
    "在直角三角形 {0}{1}{2} 中，由勾股定理得 ${0}{2}^2 = {3}^2 + {4}^2$。",
)


def write_many(folder: Path, count: int) -> Path:
    """Problems with three steps, and so four requests. No two share a text or an image file."""
    source = write_problems(folder / "originals", min(count, _ORIGINALS))
    originals = list(json.loads(source.read_bytes()).values())
    (out := folder / "many").mkdir()
    records = []
    for number in range(count):
        record = originals[number % len(originals)] | {"id": str(number)}
        record["only_question"] += f" ({number})"
        record["solution"] = (record["solution"] * 3)[:3]
        for field in ("img_1", "img_5", "img_6"):
            # Bytes after a PNG's end change its hash and nothing else.
            content = (source.parent / record[field]).read_bytes() + str(number).encode()
            record[field] = f"{number}-{field}.png"
            (out / record[field]).write_bytes(content)
        records.append(record)
    (out / "problems.json").write_text(json.dumps(records))
    return out


def long_reply(number: int, characters: int) -> str:
    """Made-up reasoning in English and Chinese, with formulas. No two numbers give the same."""
    chance, ending = Random(number), f"\nThe answer is $\\boxed{{{number % 90}}}$."
    lines, length = [], 0
    while length < characters:
        letters, values = chance.sample("ABCDEFMNOP", 3), chance.choices(range(2, 180), k=3)
        lines.append(chance.choice(_THOUGHTS).format(*letters, *values))
        length += len(lines[-1]) + 1
    whole = "\n".join(lines)[: characters - len(ending)].rpartition("\n")[0]
    return whole.ljust(characters - len(ending)) + ending
