"""Make a submission of finished runs, or say why they cannot be one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from hub_upload.results.checks import CheckedSubmission, check, needs_admission
from hub_upload.results.conditions import task_caveats
from hub_upload.results.models import decoding_of, default_name, model_of, system_of
from hub_upload.results.scoring import benchmark_of, tallies
from hub_upload.results.submission import (
    DECODING_FLAGS,
    FORMAT,
    FROM_TEXT,
    Faulty,
    Submission,
    parse,
)
from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.core.caveats import Caveat, CaveatKind, of_control
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Attempt, Record
from lm_eval_tasks.metrics import find_metric, with_common_metrics
from lm_eval_tasks.options import OF_PROTOCOL
from lm_eval_tasks.runs.caveats import is_release
from lm_eval_tasks.runs.files import Run
from mathflow_models.chat import SAMPLING
from mathflow_models.errors import UserError
from mathflow_models.support.hashing import fingerprint


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to publish: unscored responses as 0, and unofficial scores."""

    unscored: bool = False
    unofficial: bool = False


def submission_of(runs: Sequence[Run], name: str | None, consent: Consent) -> CheckedSubmission:
    """Make one checked submission of a system's runs. Raises UserError, with every reason."""
    try:
        _refuse(reason for run in runs for reason in _unfinished(run))
        submission = _draft(runs, name)
        _refuse(_unadmitted(submission, consent))
        groups = {
            group: {metric.name: tally.value(metric.name) for metric in tally.headline}
            for group, tally in tallies(submission).items()
            if group not in submission.tasks
        }
        unofficial = any(needs_admission(*entry) for entry in submission.tasks.items())
        return check(submission.model_copy(update={"groups": groups, "unofficial": unofficial}))
    except Faulty as error:
        raise UserError(_listed(error.reasons)) from None


def _unfinished(run: Run) -> Iterator[tuple[str, str]]:
    """Each task that is no whole, scored run of an official task, with the reason."""
    for task, rows in run.samples.items():
        provenance = run.provenance(task)
        data = provenance.data
        known = catalog.tasks(provenance.benchmark).get(task)
        if control := of_control(provenance):
            yield task, f"run as the {control}, whose score is not the benchmark's."
        elif provenance.derived:
            yield task, f"derived from {provenance.derived.task}, and so not an official task."
        elif not known or known.variant != provenance.variant:
            yield task, "not one of the installed tasks, which `mathflow tasks` lists."
        elif provenance.prompt_hash is None:
            yield task, "imported, so its prompts and its share of the benchmark are unknown."
        elif any("bypass" in row["metrics"] for row in rows):
            yield task, "run with --predict_only. Score it first with `mathflow rescore`."
        elif len(rows) < data.problems:
            share = f"only {len(rows):,} of {data.problems:,} problems were run"
            yield task, f"{share}. Run it again without --limit and --samples; replies are cached."
        elif data.fingerprint not in (_fingerprint(rows), _fingerprint(_in_order(rows))):
            yield task, "its samples are not those that were evaluated. Copy the run again."


def _unadmitted(submission: Submission, consent: Consent) -> Iterator[tuple[str, str]]:
    """Each task that needs a consent which was not given, with the reason."""
    for name, task in submission.tasks.items():
        if not consent.unofficial and (why := needs_admission(name, task)):
            yield name, f"{why}. --unofficial publishes the score with that label."
        answers = [answer for item in task.items for answer in item.answers]
        failed = sum(answer.status == "unscored" or answer.judge_failed for answer in answers)
        if failed and not consent.unscored:
            advice = "Run it again to retry them, or add --accept-unscored to count them as 0"
            yield name, f"{failed:,} of {len(answers):,} responses are unscored. {advice}."


def _refuse(reasons: Iterable[tuple[str, str]]) -> None:
    tasks: dict[str, list[str]] = {}
    for task, reason in reasons:
        tasks.setdefault(reason, []).append(task)
    if tasks:
        raise UserError(_listed([f"{', '.join(names)}: {why}" for why, names in tasks.items()]))


def _listed(reasons: Sequence[str]) -> str:
    return "These results cannot be published:" + "".join(f"\n  {reason}" for reason in reasons)


def _draft(runs: Sequence[Run], name: str | None) -> Submission:
    systems = [system_of(run.results) for run in runs]
    if any(system != systems[0] for system in systems):
        raise UserError("These runs differ in their models or settings. Submit each on its own.")
    tasks: dict[str, Any] = {}
    for run in runs:
        if again := sorted(tasks.keys() & run.samples.keys()):
            raise UserError(f"Two of the runs hold {again[0]}. Submit each on its own.")
        tasks |= {task: _task(run, task) for task in run.samples}
    started = max(run.results["date"] for run in runs)
    draft = {
        "format": FORMAT,
        "name": name or "unnamed",
        "date": datetime.fromtimestamp(started, UTC).date().isoformat(),
        "release": runs[-1].provenance(next(iter(runs[-1].samples))).release,
        "system": systems[0],
        "tasks": dict(sorted(tasks.items())),
    }
    submission = parse(draft)
    # What the report says of a task, and its submission would not, is added in words.
    for run in runs:
        for task in run.samples:
            implied = task_caveats(task, submission.tasks[task])
            more = [str(caveat) for caveat in run.caveats(task) if caveat not in implied]
            tasks[task]["conditions"]["caveats"] = more
    name = name or default_name(runs[0].results, submission.system)
    return parse(draft | {"name": name})


def _task(run: Run, task: str) -> dict[str, Any]:
    benchmark = benchmark_of(task)
    rows = _in_order(run.samples[task])
    records = {record.id: record for record in run.brief_records(task)}
    stated, carried = _metrics(benchmark, rows)
    items = []
    for row in rows:
        from_text = {name: row[name] for name in FROM_TEXT if benchmark.marks_facts and name in row}
        scores = {metric: row[metric] for metric in carried if metric in row["metrics"]}
        items.append(_item(records[row["doc"]["id"]], from_text) | {"scores": scores})
    table = {key.partition(",")[0]: value for key, value in run.results["results"][task].items()}
    return {
        "conditions": _conditions(run, task, rows),
        "decoding": _decoding(run, task),
        # From the harness's table, so that the check compares it with the items.
        "scores": {metric: table.get(metric) for metric in stated},
        "items": items,
    }


def _metrics(
    benchmark: type[Benchmark[Any]], rows: Sequence[Mapping[str, Any]]
) -> tuple[list[str], list[str]]:
    """The metrics that a task states, and those that its items carry as no verdict gives them."""
    logged = list(dict.fromkeys(metric for row in rows for metric in row["metrics"]))
    if benchmark.scores_follow_verdicts:
        return logged, []
    common = with_common_metrics(Benchmark.metrics)
    metrics = (find_metric(benchmark.metrics, name) for name in logged)
    own = [metric for metric in metrics if metric not in common]
    # A share is logged without its denominators, so nothing could check it.
    shares = {metric.name for metric in own if metric.kind == "share"}
    stated = [name for name in logged if name not in shares]
    carried = [metric.name for metric in own if metric.name not in (*shares, "acc")]
    return stated, carried


def _conditions(run: Run, task: str, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    provenance = run.provenance(task)
    data, judge, plots = provenance.data, provenance.judge, provenance.visualizations
    asked = [[request["arg_0"] for request in row["arguments"].values()] for row in rows]
    options = {
        name: provenance.options[name]
        for name in (*benchmark_of(task).options_class.plain(), *OF_PROTOCOL)
        if provenance.options.get(name) is not None and (judge or not name.startswith("judge"))
    }
    return {
        "task_version": provenance.task_version,
        "data": {
            "from_release": is_release(provenance),
            "sample": data.sample,
            "problems": data.problems,
            "left_out": data.left_out,
            "skipped": len(data.skipped),
            "odd": len(data.odd),
            "fingerprint": data.fingerprint,
        },
        "wording": provenance.prompt_hash,
        "prompts": fingerprint(asked),
        "own_prompts": Caveat(CaveatKind.OWN_PROMPTS) in run.caveats(task),
        "grader": provenance.rules or 0,
        "judge": model_of(judge) if judge else None,
        "options": options,
        "departures": provenance.departures,
        "renderer": provenance.renderer,
        "plots": plots.source if plots else None,
        "corrections": _corrections(provenance),
    }


def _corrections(provenance: Provenance) -> dict[str, Any] | None:
    if not provenance.corrections:
        return None
    counts = provenance.corrections.model_dump(include={"golds", "verdicts", "fingerprint"})
    return counts | {"dropped": len(provenance.dropped)}


def _decoding(run: Run, task: str) -> dict[str, Any]:
    """What the solver really got, where the run knows it, and a flag for each caveat on that."""
    provenance = run.provenance(task)
    decoding = decoding_of(run.results["configs"][task].get("generation_kwargs"))
    if ways := provenance.sent.get("inference"):
        # Requests may have gone out with different settings. Only what all share is stated.
        shared = {k: v for k, v in ways[0].items() if all(way.get(k) == v for way in ways)}
        decoding = {k: v for k, v in decoding.items() if k not in SAMPLING} | shared
    counts = provenance.caveat_counts
    return decoding | {flag: True for flag, kind in DECODING_FLAGS.items() if kind.value in counts}


def _item(record: Record, from_text: Mapping[str, float]) -> dict[str, Any]:
    answers = [_answer(attempt) for attempt in record.attempts]
    if from_text:
        # A failed request found nothing, and still counts.
        found = answers[0]["facts"] or dict.fromkeys(("precision", "recall", "f1"), 0.0)
        answers[0]["facts"] = {**found, **from_text}
    steps = len(answers) - 1 if record.item.facts else record.item.steps
    return {"id": record.id, "steps": steps, "answers": answers}


def _answer(attempt: Attempt) -> dict[str, Any]:
    facts = attempt.facts
    return {
        "step": attempt.step,
        "repeat": attempt.repeat,
        "vote": attempt.vote,
        "status": attempt.status,
        "corrected": attempt.correction is not None,
        "truncated": attempt.reply.truncated,
        "undescribed": attempt.undescribed,
        "judge_failed": any(judgement.error for judgement in attempt.judgements.values()),
        "error": attempt.judged("error").get("category"),
        "category": attempt.judged("category").get("category"),
        "plots": attempt.tool.plots if attempt.tool else 0,
        "step_marks": _step_marks(attempt),
        "facts": {name: facts[name] for name in ("precision", "recall", "f1")} if facts else None,
    }


def _step_marks(attempt: Attempt) -> list[int] | None:
    marks = attempt.judged("step_marks")
    if not marks:
        return None
    has_final_answer = attempt.judged("steps").get("final_answer") not in (None, "")
    final_mark = int(marks["final_mark"]) if has_final_answer else 0
    return [*marks["step_marks"], final_mark]


def _in_order(rows: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Rows in the data's order. Several processes log their shares one after another."""
    return sorted(rows, key=lambda row: row["doc_id"])


def _fingerprint(rows: Sequence[Mapping[str, Any]]) -> str:
    return fingerprint([(row["doc"].get("id"), row["doc"].get("item")) for row in rows])
