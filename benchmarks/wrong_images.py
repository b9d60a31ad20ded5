"""The control for a trained perception model: each problem with another's diagram.

python benchmarks/wrong_images.py GENERATED_FOLDER OUT

The other problem is of the same family, so knowing the family and the format earns what it can.
"""

import argparse
import json
import shutil
from collections import defaultdict
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    records = json.loads((arguments.problems / "problems.json").read_bytes())
    families = defaultdict(list)
    for record in records.values():
        families[record["generated"]["family"]].append(record)
    for name, members in families.items():
        if len(members) < 2:
            raise SystemExit(f"There is only one problem of the family {name}. Generate more.")
        images = [record["img_5"] for record in members]
        for record, image in zip(members, [*images[1:], images[0]], strict=True):
            record["img_5"] = image
    shutil.copytree(arguments.problems, arguments.out)
    (arguments.out / "problems.json").write_text(json.dumps(records))


if __name__ == "__main__":
    main()
