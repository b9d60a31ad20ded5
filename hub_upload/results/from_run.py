"""Make a submission of finished runs, or say why they cannot be one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from hub_upload.results.checks import Checked, check, needs_admission
from hub_upload.results.conditions import task_caveats
from hub_upload.results.models import decoding_of, default_name, model_of, system_of
from hub_upload.results.scoring import benchmark_of, tallies
from hub_upload.results.submission import DECODING_FLAGS, FORMAT, Faulty, Submission, parse
from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import Benchmark
from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Attempt, Record
from lm_eval_tasks.metrics import find_metric, with_common_metrics
from lm_eval_tasks.runs.caveats import is_release
from lm_eval_tasks.runs.files import Run
from mathflow_models.chat import SAMPLING
from mathflow_models.errors import UserError
from mathflow_models.support.hashing import fingerprint


@dataclass(frozen=True)
class Consent:
    unscored: bool = False
    unofficial: bool = False


def submission_of(runs: Sequence[Run], name: str | None, consent: Consent) -> Checked:
    try:
        _refuse([reason for run in runs for reason in _unfinished(run)])
        submission = _draft(runs, name)
        _refuse(list(_unadmitted(submission, consent)))
        counted = tallies(submission)
        groups = {
            group: {metric.name: tally.value(metric.name) for metric in tally.headline}
            for group, tally in counted.items()
            if group not in submission.tasks
        }
        unofficial = any(needs_admission(n, t) for n, t in submission.tasks.items())
        return check(submission.model_copy(update={"groups": groups, "unofficial": unofficial}))
    except Faulty as error:
        raise UserError(_listed(error.reasons)) from None


def _unfinished(run: Run) -> Iterator[tuple[str, str]]:
    for task, rows in run.samples.items():
        provenance = run.provenance(task)
        data, known = provenance.data, catalog.tasks(provenance.benchmark).get(task)
        if provenance.derived:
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
    for name, task in submission.tasks.items():
        if not consent.unofficial and (why := needs_admission(name, task)):
            yield name, f"{why}. --unofficial publishes the score with that label."
        answers = [answer for item in task.items for answer in item.answers]
        failed = sum(answer.status == "unscored" or answer.judge_failed for answer in answers)
        if failed and not consent.unscored:
            advice = "Run it again to retry them, or add --accept-unscored to count them as 0"
            yield name, f"{failed:,} of {len(answers):,} responses are unscored. {advice}."


def _refuse(reasons: Sequence[tuple[str, str]]) -> None:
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
    submission = parse(
        draft := {
            "format": FORMAT,
            "name": name or "unnamed",
            "date": datetime.fromtimestamp(started, UTC).date().isoformat(),
            "release": runs[-1].provenance(next(iter(runs[-1].samples))).release,
            "system": systems[0],
            "tasks": dict(sorted(tasks.items())),
        }
    )
    # What the report says of a task, and its submission would not, is added in words.
    for run in runs:
        for task in run.samples:
            implied = task_caveats(task, submission.tasks[task])
            more = [str(said) for said in run.caveats(task) if said not in implied]
            tasks[task]["conditions"]["caveats"] = more
    name = name or default_name(runs[0].results["config"], submission.system)
    return parse(draft | {"name": name})


def _task(run: Run, task: str) -> dict[str, Any]:
    provenance, rows = run.provenance(task), _in_order(run.samples[task])
    data, judge, benchmark = provenance.data, provenance.judge, benchmark_of(task)
    records = {record.id: record for record in run.brief_records(task)}
    asked = [[request["arg_0"] for request in row["arguments"].values()] for row in rows]
    table = {key.partition(",")[0]: v for key, v in run.results["results"][task].items()}
    metrics = list(dict.fromkeys(metric for row in rows for metric in row["metrics"]))
    carried: list[str] = []
    if not benchmark.scores_follow_verdicts:
        own = [
            m
            for m in (find_metric(benchmark.metrics, name) for name in metrics)
            if m not in with_common_metrics(Benchmark.metrics)
        ]
        carried = [metric.name for metric in own if metric.kind != "share" and metric.name != "acc"]
        # A share is logged without its denominators, so nothing could check it.
        shares = {metric.name for metric in own if metric.kind == "share"}
        metrics = [name for name in metrics if name not in shares]
    return {
        "conditions": {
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
            "judge": judge and model_of(judge),
            "options": {
                name: provenance.options[name]
                for name in benchmark.options_class.plain()
                if provenance.options.get(name) is not None
                and (judge or not name.startswith("judge"))
            },
            "renderer": provenance.renderer,
            "plots": provenance.visualizations and provenance.visualizations.source,
            "corrections": _corrections(provenance),
        },
        "decoding": _decoding(run, task),
        # From the harness's table, so that the check compares it with the items.
        "scores": {metric: table.get(metric) for metric in metrics},
        "items": [
            _item(
                records[row["doc"]["id"]],
                row.get("number_recall") if benchmark.marks_facts else None,
            )
            | {"scores": {name: row[name] for name in carried if name in row["metrics"]}}
            for row in rows
        ],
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
        shared = {k: v for k, v in ways[0].items() if all(way.get(k) == v for way in ways)}
        decoding = {k: v for k, v in decoding.items() if k not in SAMPLING} | shared
    counts = provenance.caveat_counts
    return decoding | {flag: True for flag, kind in DECODING_FLAGS.items() if kind.value in counts}


def _item(record: Record, number_recall: float | None) -> dict[str, Any]:
    answers = [_answer(attempt) for attempt in record.attempts]
    if answers[0]["facts"]:
        answers[0]["facts"]["number_recall"] = number_recall
    elif number_recall is not None:
        # A failed request found no number, and still counts.
        answers[0]["facts"] = dict.fromkeys(("precision", "recall", "f1", "number_recall"), 0.0)
    steps = len(answers) - 1 if record.item.facts else record.item.steps
    return {"id": record.id, "steps": steps, "answers": answers}


def _answer(attempt: Attempt) -> dict[str, Any]:
    marks, facts = attempt.judged("step_marks"), attempt.facts
    answered = attempt.judged("steps").get("final_answer") not in (None, "")
    return {
        "step": attempt.step,
        "repeat": attempt.repeat,
        "vote": attempt.vote,
        "status": attempt.status,
        "corrected": attempt.correction is not None,
        "truncated": attempt.reply.truncated,
        "judge_failed": any(judgement.error for judgement in attempt.judgements.values()),
        "error": attempt.judged("error").get("category"),
        "category": attempt.judged("category").get("category"),
        "plots": attempt.tool.plots if attempt.tool else 0,
        "step_marks": [*marks["step_marks"], marks["final_mark"] * answered] if marks else None,
        "facts": facts and {name: facts[name] for name in ("precision", "recall", "f1")},
    }


def _in_order(rows: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Several processes log their shares one after another."""
    return sorted(rows, key=lambda row: row["doc_id"])


def _fingerprint(rows: Sequence[Mapping[str, Any]]) -> str:
    return fingerprint([(row["doc"].get("id"), row["doc"].get("item")) for row in rows])
