"""The data behind the problem browser: an index, and blocks that the page opens on demand."""

import base64
import gzip
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from typing import Any
from urllib.parse import quote

from lm_eval_tasks.benchmark import TAGS
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.records import Attempt, Record
from lm_eval_tasks.report.caveats import caveats
from lm_eval_tasks.report.names import scope_name, tag_names, tag_titles
from lm_eval_tasks.report.sections.comparison import Comparison
from lm_eval_tasks.report.writers.reasons import reason
from lm_eval_tasks.runs.files import images_of
from lm_eval_tasks.runs.privacy import public_errors
from lm_eval_tasks.runs.scored import Problem, ScoredRun, Task
from mathflow_models.errors import UserError
from mathflow_models.images import Image

# Enough to read the labels of a diagram or a screenshot.
_IMAGE_SIDE = 960
# The page's own filters, which a column of the same name must not replace.
_FILTERS = ("Search", "Run", "Task", "Verdict", "Replies", "Type", "Flag")
_WEBP = {"quality": 60, "method": 2}


class Browser:
    """With `most`, only that many problems of each benchmark can be browsed."""

    def __init__(self, runs: Sequence[ScoredRun], most: int | None = None) -> None:
        self.runs, self.missing_images = runs, 0
        # All versions of a problem in all runs share a block, where they compress well together.
        groups = defaultdict(list)
        for number, run in enumerate(runs):
            for task in run.tasks.values():
                for problem in task.problems:
                    groups[task.benchmark, problem.key].append((number, task, problem))
        by_benchmark = defaultdict(list)
        for (benchmark, _), group in groups.items():
            by_benchmark[benchmark].append(group)
        self._groups = [group for all_ in by_benchmark.values() for group in all_[:most]]
        self.shown, self.total = len(self._groups), len(groups)
        self._present = {(n, t.name, p.record.id) for group in self._groups for n, t, p in group}

    def blocks(self) -> Iterator[tuple[str, str]]:
        """Each block's name, and its content in base 64."""
        yield "index", _squeezed(self._index())
        for number, group in enumerate(self._groups):
            yield f"problem-{number}", _squeezed([_details(*entry[1:]) for entry in group])
        records = (problem.record for group in self._groups for *_, problem in group)
        digests = sorted(set().union(*map(images_of, records)))
        self.missing_images = 0
        with ThreadPoolExecutor(4) as pool:
            for digest, picture in zip(digests, pool.map(_picture, digests), strict=True):
                self.missing_images += not picture
                if picture:
                    yield f"image-{digest}", picture

    def link(self, run: str, task: str, problem: str) -> str | None:
        """As `browser.js` spells it; nothing for a problem that `most` left out."""
        number = [known.name for known in self.runs].index(run)
        if (number, task, problem) not in self._present:
            return None
        names = (quote(name, safe="!'()*", errors="replace") for name in (task, problem))
        return "/".join(["#problem", str(number + 1), *names])

    def _index(self) -> dict[str, Any]:
        flips = {
            after: "Gained" if after.scores["acc"] > before.scores["acc"] else "Lost"
            for comparison in (Comparison(self.runs[0], run) for run in self.runs[1:])
            for task in comparison.pairs
            for before, after in comparison.flips(task)
        }
        tasks: dict[Task, dict[str, Any]] = {
            task: {
                "key": name,
                "name": scope_name(run.scopes[name]),
                "run": number,
                "caveats": caveats([run.scopes[name]]),
                "perception": declared(task.benchmark).marks_facts,
            }
            for number, run in enumerate(self.runs)
            for name, task in run.tasks.items()
        }
        numbers = {task: number for number, task in enumerate(tasks)}
        entries: list[dict[str, Any]] = [
            {
                "block": block,
                "slot": slot,
                "task": numbers[task],
                "id": problem.record.id,
                "question": problem.record.item.question,
                "statuses": [attempt.status for attempt in problem.record.attempts],
                "steps": [attempt.step for attempt in problem.record.attempts],
                "unlabelled": [
                    number
                    for number, attempt in enumerate(problem.record.attempts)
                    if attempt.unscored and attempt.status != "unscored"
                ],
                "facets": _facets(problem.record, task, flips.get(problem)),
            }
            for block, group in enumerate(self._groups)
            for slot, (_, task, problem) in enumerate(group)
        ]
        _spell_alike([entry["facets"] for entry in entries])
        return {"runs": [r.name for r in self.runs], "tasks": [*tasks.values()], "entries": entries}


def _facets(record: Record, task: Task, flip: str | None) -> dict[str, list[str]]:
    """What the filters offer."""
    first, *later = record.attempts
    parts = first.verdict.parts if first.verdict else []
    benchmark, tags = declared(task.benchmark), record.item.tags
    hinted = [] if benchmark.marks_facts else [a for a in later if a.step and not a.repeat]
    own = {
        t: f"{n} (data)" if n in _FILTERS else n
        for t, n in tag_titles(task.benchmark, tags).items()
    }
    titles = {**TAGS, **own, "question_type": "Type"}
    signs = {
        "Truncated reply": any(attempt.reply.truncated for attempt in record.attempts),
        "Unscored reply": any(attempt.unscored for attempt in record.attempts),
        "Undecided reply": any(attempt.status == "undecided" for attempt in record.attempts),
        "Decided by the judge": any(attempt.rule_verdict for attempt in record.attempts),
        "Corrected": bool(record.correction or any(a.correction for a in record.attempts)),
        "Right in some parts": not first.correct and any(p.status == "correct" for p in parts),
        "Correct only with a hint": not first.correct and any(a.correct for a in hinted),
        "Draws disagree": len({attempt.vote for attempt in record.unhinted}) > 1,
        "Failed tool call": bool(first.tool and first.tool.failed_calls),
        "No plot made": bool(first.tool and not first.tool.plots),
    }
    values = {
        **{title: tags.get(tag) for tag, title in titles.items()},
        "Error (model-labelled)": first.judged("error").get("category"),
        "Approach (model-labelled)": first.judged("category").get("category"),
        "Against the first run": flip,
    }
    facets = {name: tag_names(value) for name, value in values.items() if value}
    return facets | {"Flag": [name for name, applies in signs.items() if applies]}


def _spell_alike(facets: Sequence[dict[str, list[str]]]) -> None:
    """One benchmark's Algebra is another's algebra."""
    for name in TAGS.values():
        values = sorted({value for own in facets for value in own.get(name, ())}, reverse=True)
        spellings = {value.casefold(): value for value in values}
        for own in (own for own in facets if name in own):
            own[name] = list(dict.fromkeys(spellings[v.casefold()] for v in own[name]))


def _details(task: Task, problem: Problem) -> dict[str, Any]:
    record = problem.whole
    parts = {"item", "perception", "attempts", "correction"}
    dumped = record.model_dump(include=parts, exclude_none=True)
    for attempt, shown in zip(record.attempts, dumped["attempts"], strict=True):
        shown["hint"] = _hint(record.attempts[0], attempt)
        shown["code"] = attempt.reply_code
        overruled = shown.get("correction", {}).get("original_verdict")
        for mark in filter(None, [shown.get("verdict"), shown.get("rule_verdict"), overruled]):
            mark["reason"] = reason(mark["rule"])
    scores = {m.title: problem.scores[m.name] for m in task.headline if m.name in problem.scores}
    return {**public_errors(dumped), "scores": scores}


def _hint(unhinted: Attempt, attempt: Attempt) -> str:
    """The paragraphs that a hinted prompt adds, since a record keeps its hint nowhere else."""
    plain, hinted = (
        [
            paragraph
            for message in side.prompt
            for part in message["content"]
            for paragraph in part.get("text", "").split("\n\n")
        ]
        for side in (unhinted, attempt)
    )
    start = _alike(plain, hinted)
    end = _alike(plain[start:][::-1], hinted[start:][::-1])
    return "\n\n".join(hinted[start : len(hinted) - end])


def _alike(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _picture(digest: str) -> str | None:
    """Encoded afresh, which makes it small and leaves its metadata behind."""
    try:
        picture = Image(digest).open(_IMAGE_SIDE)
    except UserError:
        return None
    picture.save(file := io.BytesIO(), "WEBP", **_WEBP)
    return base64.b64encode(file.getvalue()).decode()


def _squeezed(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()
