"""The control for a trained perception model: each problem with another's diagram.

python benchmarks/wrong_images.py FOLDER OUT

In a generated folder the other problem is of the same family, so knowing the family and the format
earns what it can. In a FormalGeo folder it is drawn at random. Pictures repeat there, so it is
never a picture of any problem with the same facts.
"""

import argparse
import json
import random
import shutil
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from lm_eval_tasks.perception.formalgeo import read_formalgeo
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError


def swap_generated(folder: Path, out: Path) -> None:
    records = json.loads((folder / "problems.json").read_bytes())
    families = defaultdict(list)
    for record in records.values():
        families[record["generated"]["family"]].append(record)
    for name, members in families.items():
        if len(members) < 2:
            raise UserError(f"There is only one problem of the family {name}. Generate more.")
        images = [record["img_5"] for record in members]
        for record, image in zip(members, [*images[1:], images[0]], strict=True):
            record["img_5"] = image
    shutil.copytree(folder, out)
    (out / "problems.json").write_text(json.dumps(records))


def swap_formalgeo(folder: Path, out: Path, seed: int) -> None:
    problems = read_formalgeo(folder)
    random.Random(seed).shuffle(problems)
    pictures = {problem.id: sha256(problem.image.read_bytes()).digest() for problem in problems}
    showing = defaultdict(set)
    for problem in problems:
        showing[problem.ei].add(pictures[problem.id])
    images = {}
    for index, problem in enumerate(problems):
        for other in (*problems[index + 1 :], *problems[:index]):
            if pictures[other.id] not in showing[problem.ei]:
                images[problem.id] = other.image
                break
        else:
            raise UserError(
                f"No problem in {folder} differs from {problem.id} in both picture and facts. "
                "Add more problems."
            )
    for part in ("problems", "diagrams"):
        (out / part).mkdir(parents=True)
    for name, image in images.items():
        row = json.loads(read_text(folder / f"problems/{name}.json")) | {"problem_img": image.name}
        (out / f"problems/{name}.json").write_text(json.dumps(row))
        shutil.copyfile(image, out / "diagrams" / image.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, help="for a FormalGeo folder (default: 0)")
    arguments = parser.parse_args()
    folder, out = arguments.problems, arguments.out
    if out.exists():
        parser.error(f"{out} exists. Name a new folder.")
    try:
        if (folder / "problems").is_dir():
            swap_formalgeo(folder, out, arguments.seed or 0)
        elif not (folder / "problems.json").is_file():
            parser.error(f"{folder} has neither problems.json nor problems/ and diagrams/.")
        elif arguments.seed is not None:
            parser.error("Generated problems are swapped in order. Leave --seed out.")
        else:
            swap_generated(folder, out)
    except UserError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
