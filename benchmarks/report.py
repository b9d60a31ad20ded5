"""Size, writing time and opening time of the report of a full FlowVerse run.

python benchmarks/report.py FOLDER [--problems 2000]

The run is made up, and kept in FOLDER for the next time. Each problem has six versions, four
replies to each, EI and RP, and three diagrams of its own. The replies are real models', drawn from
$MATHFLOW_CORPORA/grading, and the verdicts are random.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

from PIL import ImageOps
from playwright.sync_api import Page, sync_playwright

from lm_eval_tasks.flowverse.benchmark import VERSIONS, FlowVerse
from lm_eval_tasks.imported import Imported
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.records import Attempt, Mark, Record
from lm_eval_tasks.runs.files import write_run
from lm_eval_tasks.runs.importing import as_run
from mathflow_models.chat import Message, Reply
from mathflow_models.images import Image
from mathflow_models.prompt import Exchange, Perception

SHORTEST_REPLY = 700
REPLIES = 4


def real_replies() -> list[str]:
    files = sorted(Path(os.environ["MATHFLOW_CORPORA"], "grading").glob("*.jsonl"))
    rows = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    return [row["response"] for row in rows if len(row["response"]) >= SHORTEST_REPLY]


def own_diagram(digest: str, number: int) -> Image:
    """The sample problems' diagrams, with a margin that gives each copy another hash."""
    margin = (number % 50, number // 50, 0, 0)
    return Image.from_pil(ImageOps.expand(Image(digest).open(), margin, "white"))


def make_run(folder: Path, count: int) -> None:
    chance, replies = random.Random(0), real_replies()
    print(f"{len(replies)} replies, of {fmean(map(len, replies)):,.0f} characters on average")
    options = TaskOptions(flowverse_data="sample")
    benchmarks = [FlowVerse(version, options) for version in VERSIONS if version != "raw"]
    data = benchmarks[0].load()
    asked_as = {"cot_steps": "all", "cot_protocol": "paper"}
    parts = [Imported(f"flowverse_{b.variant}", [], "made up", True, asked_as) for b in benchmarks]
    for number in range(count):
        problem, diagrams = data.problems[number % len(data.problems)], {}
        for benchmark, part in zip(benchmarks, parts, strict=True):
            item, seen = benchmark.pose(problem, data).item, None
            for digest in set(item.images) - diagrams.keys():
                diagrams[digest] = own_diagram(digest, number).digest
            item.images, item.steps = [diagrams[digest] for digest in item.images], REPLIES - 1
            ei, rp, *hints = (chance.choice(replies)[:300] for _ in range(REPLIES + 1))
            if item.images:
                asked = (Message.of("user", *map(Image, item.images), item.question),)
                calls = [[Exchange.of(asked, Reply(text=text))] for text in (ei, rp)]
                seen = Perception(ei=ei, rp=rp, ei_calls=calls[0], rp_calls=calls[1])
            attempts = [
                Attempt(
                    step=step,
                    prompt=[Message.of("user", item.question, ei, rp, *hints[:step]).to_json()],
                    reply=Reply(text=chance.choice(replies)),
                )
                for step in range(REPLIES)
            ]
            record = Record(id=str(number), item=item, perception=seen, attempts=attempts)
            part.records.append(record)
    marks = [Mark(status=s, extracted="B", rule="box/label") for s in ("correct", "wrong")]
    with patch.object(FlowVerse, "mark", lambda *_: chance.choice(marks)):
        run = as_run(parts, "benchmark", {})
    for row in (row for rows in run.samples.values() for row in rows):
        row["arguments"] = [attempt["prompt"] for attempt in row["doc"]["attempts"]]
    write_run(run, folder)


def time_command(*arguments: object) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name("mathflow"), *map(str, arguments)],
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"mathflow {arguments[0]} failed.")
    cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6
    return f"{time.perf_counter() - start:.1f} s, {cpu:.1f} s of CPU, {memory:.1f} GB of memory"


def time_page(page: Page, path: Path) -> list[float]:
    """Seconds until the tables show, until a problem shows, to filter, and to step."""
    page.goto(path.resolve().as_uri(), wait_until="commit")
    page.wait_for_selector("#detail h3", timeout=300_000)
    return page.evaluate(
        """async () => {
          const ready = performance.now();
          const [paint] = performance.getEntriesByName("first-contentful-paint");
          const time = (act) => new Promise((done) => {
            const start = performance.now();
            const shown = () => requestAnimationFrame(() => done(performance.now() - start));
            new MutationObserver(shown).observe(byId("detail"), { childList: true });
            act();
          });
          const box = Object.assign(byId("search"), { value: "1" });
          const filter = await time(() => box.dispatchEvent(new Event("input")));
          const key = new KeyboardEvent("keydown", { key: "j", bubbles: true });
          const step = await time(() => document.body.dispatchEvent(key));
          return [paint.startTime, ready, filter, step].map((time) => time / 1000);
        }"""
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--problems", type=int, default=2000)
    arguments = parser.parse_args()
    folder = arguments.folder
    os.environ["MATHFLOW_CACHE"] = str(folder / "cache")
    run, report, pack = (
        folder / f"run-{arguments.problems}",
        folder / "report.html",
        folder / "p.zip",
    )
    if not run.exists():
        make_run(run, arguments.problems)
    print(f"Run: {sum(file.stat().st_size for file in run.iterdir()) / 1e6:.0f} MB")
    pack.unlink(missing_ok=True)
    for name, out in (("report", report), ("pack", pack)):
        cost = time_command(name, run, "--out", out)
        print(f"mathflow {name}: {out.stat().st_size / 1e6:.0f} MB in {cost}")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        times = []
        for _ in range(3):
            with browser.new_page() as page:
                times.append(time_page(page, report))
        browser.close()
    names = ("tables show", "first problem shows", "search", "next problem")
    for name, seconds in zip(names, zip(*times, strict=True), strict=True):
        print(f"Page, {name}: {median(seconds):.2f} s")


if __name__ == "__main__":
    main()
