"""Data of any size for the benchmarks: generated problems, repeated with files of their own."""

import json
from pathlib import Path

from lm_eval_tasks.generated import write_problems

_ORIGINALS = 60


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
