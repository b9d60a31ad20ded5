"""The data behind the problem browser: an index, and blocks that the page opens on demand."""

import base64
import gzip
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from lm_eval_tasks.benchmark import TAGS
from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.records import OURS, Attempt, Record, StoredVerdict
from lm_eval_tasks.interop.auditing import disagrees
from lm_eval_tasks.report.caveats import caveats_of
from lm_eval_tasks.report.document import Replies, Row, Table
from lm_eval_tasks.report.markings import MarkedTask, Markings, cause_of
from lm_eval_tasks.report.names import label_name, scope_name, tag_names, tag_titles, variant_name
from lm_eval_tasks.report.problem_tables import ProblemTable, ReplyRow
from lm_eval_tasks.report.sections.audit import DISAGREEMENTS
from lm_eval_tasks.report.sections.comparison import FLIPS, Comparison
from lm_eval_tasks.report.writers.page_caveats import common_to
from lm_eval_tasks.report.writers.reasons import reason
from lm_eval_tasks.report.writers.search_index import SearchIndex
from lm_eval_tasks.runs.files import images_of
from lm_eval_tasks.runs.privacy import public_errors
from lm_eval_tasks.runs.scored import ScoredProblem, ScoredRun, ScoredTask
from mathflow_models.errors import UserError
from mathflow_models.images import Image

# Enough to read the labels of a diagram or a screenshot.
_IMAGE_SIDE = 960
# The page's own filters, which a column of the same name must not replace.
_COUNTED_AS = "Against our marking"
_FILTERS = ("Search", "Run", "Task", "Verdict", "Replies", "Type", "Flag", _COUNTED_AS)
_NOT_SEARCHED = {"prompt", "hint", "code", "screenshot", "rule_verdict", "markings", "usage"}
_WEBP = {"quality": 60, "method": 2}


class _Entry(NamedTuple):
    """One problem of one task of one run, which is one line of the browser's list."""

    run_number: int
    task: ScoredTask
    problem: ScoredProblem


class Browser:
    """The problems that a page lets its reader look through.

    Args:
        most: How many problems of each benchmark to include, if not all.
        markings: Verdicts to show beside those that the runs have stored.
        tables: Those whose counts link to their replies.
    """

    def __init__(
        self,
        runs: Sequence[ScoredRun],
        most: int | None = None,
        *,
        markings: Markings | None = None,
        tables: Sequence[Table] = (),
    ) -> None:
        self.runs = runs
        self._markings = markings or {}
        self._counted = _counts_of_replies(tables)
        self.missing_images = 0
        """How many images the last `blocks` did not find in the cache."""
        # All versions of a problem in all runs share a block, where they compress well together.
        groups: dict[str, dict[str, list[_Entry]]] = defaultdict(lambda: defaultdict(list))
        for number, run in enumerate(runs):
            for task in run.tasks.values():
                for problem in task.problems:
                    groups[task.benchmark][problem.problem_key].append(
                        _Entry(number, task, problem)
                    )
        self._groups = [group for own in groups.values() for group in list(own.values())[:most]]
        self.shown = len(self._groups)
        self.total = sum(map(len, groups.values()))
        self._present = {
            (entry.run_number, entry.task.name, entry.problem.record.id)
            for group in self._groups
            for entry in group
        }
        self._included = {entry.problem for group in self._groups for entry in group}

    def blocks(self) -> Iterator[tuple[str, str]]:
        """Each block's name, and its content in base 64."""
        yield "index", _compressed(self._index())
        search = SearchIndex(len(self._groups))
        for number, group in enumerate(self._groups):
            details = [_details(entry, self._markings.get(entry.task)) for entry in group]
            said = [[own["attempts"], own.get("perception")] for own in details]
            search.add(number, dict.fromkeys(_texts(said)))
            yield f"problem-{number}", _compressed(details)
        yield "words", _compressed(search.layout())
        for number, part in enumerate(search.parts()):
            yield f"words-{number}", _packed(part)
        records = (entry.problem.record for group in self._groups for entry in group)
        digests = sorted({digest for record in records for digest in images_of(record)})
        self.missing_images = 0
        with ThreadPoolExecutor(4) as pool:
            for digest, picture in zip(digests, pool.map(_picture, digests), strict=True):
                if picture:
                    yield f"image-{digest}", picture
                else:
                    self.missing_images += 1

    def link(self, row: Row) -> str | None:
        """The address of a row's problem as `browser.js` spells it, or None if it is not here."""
        if not row.problem:
            return None
        run, task, problem = row.problem
        number = [known.name for known in self.runs].index(run)
        if (number, task, problem) not in self._present:
            return None
        names = [quote(name, safe="!'()*", errors="replace") for name in (task, problem)]
        reply = [str(row.attempt + 1)] if isinstance(row, ReplyRow) else []
        return "/".join(["#problem", str(number + 1), *names, *reply])

    def link_to_all(self, table: Table) -> str | None:
        """The address that lists a table's problems, or None if none of them is here."""
        if isinstance(table, ProblemTable) and any(map(self.link, table.rows)):
            return f"#problems?{urlencode([table.filter])}"
        return None

    def link_to_replies(self, run: str, replies: Replies) -> str | None:
        """The address that lists some replies of a run, or None if none of them is here."""
        if not any(problem in self._included for problem, _ in replies.attempts):
            return None
        of_run = {"Run": run} if len(self.runs) > 1 else {}
        return f"#problems?{urlencode(of_run | {_COUNTED_AS: replies.label}, errors='replace')}"

    def _index(self) -> dict[str, Any]:
        """What the list and the filters need, which the page reads at once."""
        flips = self._flips()
        common = common_to(self.runs)
        tasks: dict[ScoredTask, dict[str, Any]] = {
            task: {
                "key": name,
                "name": scope_name(run.scopes[name]),
                "variant": variant_name(run.scopes[name]),
                "run": number,
                "caveats": [str(c) for c in caveats_of([run.scopes[name]]) if c not in common],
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
                "counted": self._counted.get(problem, {}),
                "disputed": _disputes(problem.record),
                "facets": _facets(problem.record, task, flips.get(problem)),
            }
            for block, group in enumerate(self._groups)
            for slot, (_, task, problem) in enumerate(group)
        ]
        _spell_alike([entry["facets"] for entry in entries])
        return {"runs": [r.name for r in self.runs], "tasks": [*tasks.values()], "entries": entries}

    def _flips(self) -> dict[ScoredProblem, str]:
        """The problems that a later run gained or lost against the first."""
        flips = {}
        for run in self.runs[1:]:
            comparison = Comparison(self.runs[0], run)
            for task in comparison.pairs:
                for before, after in comparison.flips(task):
                    flips[after] = (
                        "Gained" if after.scores["acc"] > before.scores["acc"] else "Lost"
                    )
        return flips


def _counts_of_replies(tables: Sequence[Table]) -> dict[ScoredProblem, dict[int, list[str]]]:
    """For each attempt at each problem, the labels of the counts that it is among."""
    labels: dict[ScoredProblem, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for table in tables for row in table.rows):
        for replies in row.replies.values():
            for problem, attempt in replies.attempts:
                labels[problem][attempt].append(replies.label)
    return labels


def _disputes(record: Record) -> dict[int, list[str]]:
    """For each attempt that an imported file marks otherwise, its values in that menu."""
    return {
        number: [DISAGREEMENTS[1], f"Right only for {'us' if attempt.correct else 'them'}"]
        for number, attempt in enumerate(record.attempts)
        if disagrees(attempt)
    }


def _facets(record: Record, task: ScoredTask, flip: str | None) -> dict[str, list[str]]:
    """A problem's values for each menu of the filters."""
    first = record.attempts[0]
    tags = record.item.tags
    titles = dict(TAGS)
    for tag, title in tag_titles(task.benchmark, tags).items():
        titles[tag] = f"{title} (data)" if title in _FILTERS else title
    titles["question_type"] = "Type"
    values = {
        **{title: tags.get(tag) for tag, title in titles.items()},
        "Error (model-labelled)": label_name(first.judged("error").get("category") or ""),
        "Error (user-labelled)": first.error_label and label_name(first.error_label.kind),
        "Approach (model-labelled)": label_name(first.judged("category").get("category") or ""),
        FLIPS[0]: flip and [flip, FLIPS[1]],
    }
    facets = {name: tag_names(value) for name, value in values.items() if value}
    return facets | {"Flag": _flags(record, task)}


def _flags(record: Record, task: ScoredTask) -> list[str]:
    """What is remarkable about a problem's replies."""
    first, *later = record.attempts
    parts = first.verdict.parts if first.verdict else []
    # The second step of a perception task asks for RP, and is no hint.
    has_hints = not declared(task.benchmark).marks_facts
    hinted = [attempt for attempt in later if has_hints and attempt.step and not attempt.repeat]
    talks = [attempt.tool for attempt in record.attempts if attempt.tool]
    plotting = first.tool if first.tool and first.tool.tool == "plot" else None
    questioning = [talk for talk in talks if talk.tool == "followups"]
    flags = {
        "Truncated reply": any(attempt.reply.truncated for attempt in record.attempts),
        "Unscored reply": any(attempt.unscored for attempt in record.attempts),
        "Undecided reply": any(attempt.status == "undecided" for attempt in record.attempts),
        "Undescribed picture": any(attempt.undescribed for attempt in record.attempts),
        "Decided by the judge": any(attempt.rule_verdict for attempt in record.attempts),
        "Corrected": bool(record.correction or any(a.correction for a in record.attempts)),
        "Right in some parts": not first.correct and any(p.status == "correct" for p in parts),
        "Correct only with a hint": not first.correct and any(a.correct for a in hinted),
        "Draws disagree": len({attempt.vote for attempt in record.unhinted}) > 1,
        "Failed tool call": bool(plotting and plotting.failed_calls),
        "No plot made": bool(plotting and not plotting.plots),
        "Follow-up question": any(talk.tool_calls for talk in questioning),
        "Malformed question": any(talk.failed_calls for talk in questioning),
    }
    return [name for name, applies in flags.items() if applies]


def _spell_alike(facets: Sequence[dict[str, list[str]]]) -> None:
    """Give one spelling to values that differ only in case, as benchmarks' subjects do."""
    for name in TAGS.values():
        values = sorted({value for own in facets for value in own.get(name, ())}, reverse=True)
        spellings = {value.casefold(): value for value in values}
        for own in facets:
            if name in own:
                own[name] = list(dict.fromkeys(spellings[value.casefold()] for value in own[name]))


def _details(entry: _Entry, marked: MarkedTask | None) -> dict[str, Any]:
    """All that the page shows of an open problem."""
    _, task, problem = entry
    record = problem.whole
    parts = {"item", "perception", "attempts", "correction", "lacks_images"}
    dumped = record.model_dump(include=parts, exclude_none=True)
    for number, attempt in enumerate(record.attempts):
        shown = dumped["attempts"][number]
        verdicts = attempt.markings
        if marked:
            verdicts = {name: own[problem][number] for name, own in marked.verdicts.items()}
        shown["markings"] = list(_markings(attempt, verdicts))
        shown["hint"] = _hint(record.attempts[0], attempt)
        shown["code"] = attempt.reply_code
        for judgement in shown["judgements"].values():
            if label := judgement.get("answer", {}).get("category"):
                judgement["answer"]["category"] = label_name(str(label))
        overruled = shown.get("correction", {}).get("original_verdict")
        for verdict in filter(None, [shown.get("verdict"), shown.get("rule_verdict"), overruled]):
            verdict["reason"] = reason(verdict["rule"])
    scores = {m.title: problem.scores[m.name] for m in task.headline if m.name in problem.scores}
    return {**public_errors(dumped), "scores": scores}


def _texts(value: object) -> Iterator[str]:
    """The texts in some details. They must include all that `filters.js` searches."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner)
    elif isinstance(value, dict):
        yield from _texts([inner for key, inner in value.items() if key not in _NOT_SEARCHED])


def _markings(attempt: Attempt, verdicts: Mapping[str, StoredVerdict]) -> Iterator[dict[str, Any]]:
    """Each marking's verdict, with the cause if it disagrees with ours. Nothing for ours alone."""
    if verdicts.keys() <= {OURS} or attempt.correction or not attempt.verdict:
        return
    ours = verdicts.get(OURS, attempt.verdict)
    yield ours.model_dump() | {"marking": OURS, "reason": reason(ours.rule)}
    for name, theirs in verdicts.items():
        if name != OURS:
            why = ""
            if (ours.status == "correct") != (theirs.status == "correct"):
                why = f"Why it differs from ours: {cause_of(attempt, name, ours, theirs).value}."
            yield theirs.model_dump() | {"marking": name, "reason": why}


def _hint(unhinted: Attempt, attempt: Attempt) -> str:
    """The paragraphs that a hinted prompt adds, since a record keeps its hint nowhere else."""
    plain = _paragraphs(unhinted)
    hinted = _paragraphs(attempt)
    start = _equal_at_start(plain, hinted)
    end = _equal_at_start(reversed(plain[start:]), reversed(hinted[start:]))
    return "\n\n".join(hinted[start : len(hinted) - end])


def _paragraphs(attempt: Attempt) -> list[str]:
    texts = (part.get("text", "") for message in attempt.prompt for part in message["content"])
    return [paragraph for text in texts for paragraph in text.split("\n\n")]


def _equal_at_start(first: Iterable[str], second: Iterable[str]) -> int:
    count = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        count += 1
    return count


def _picture(digest: str) -> str | None:
    """An image in base 64, or None. Encoding it afresh makes it small and drops its metadata."""
    try:
        picture = Image(digest).open(_IMAGE_SIDE)
    except UserError:
        return None
    file = io.BytesIO()
    picture.save(file, "WEBP", **_WEBP)
    return base64.b64encode(file.getvalue()).decode()


def _compressed(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _packed(text.encode(errors="replace"))


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()
