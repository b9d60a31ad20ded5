"""Make a submission of finished runs, or say why they cannot be one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from hub_upload.results.checks import Checked, caveat, check, needs_admission, release_of
from hub_upload.results.models import decoding_of, model_of, short_name, system_of
from hub_upload.results.scoring import RANKED, known_tasks, score_options, tallies
from hub_upload.results.submission import DECODING_FLAGS, FORMAT, Faulty, Submission, parse
from lm_eval_tasks.records import Attempt, Record
from lm_eval_tasks.runs.files import Run
from mathflow_models.chat import SAMPLING
from mathflow_models.errors import UserError
from mathflow_models.hashing import fingerprint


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
            group: {metric: tally.value(metric) for metric in RANKED if metric in tally.metrics}
            for group, tally in counted.items()
            if group not in submission.tasks
        }
        unofficial = any(needs_admission(n, t.conditions.data) for n, t in submission.tasks.items())
        return check(submission.model_copy(update={"groups": groups, "unofficial": unofficial}))
    except Faulty as error:
        raise UserError(_listed(error.reasons)) from None
    except (AttributeError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise UserError(
            f"The run is not as lm_eval wrote it ({error!r}). Copy it again, or rerun it."
        ) from error


def _unfinished(run: Run) -> Iterator[tuple[str, str]]:
    for task, rows in run.samples.items():
        origin = run.origin(task)
        data = origin["data"]
        if task not in known_tasks():
            yield task, "not one of the tasks that this release ships."
        elif origin["prompt_hash"] is None:
            yield task, "imported, so its prompts and its share of the benchmark are unknown."
        elif any("bypass" in row["metrics"] for row in rows):
            yield task, "run with --predict_only. Score it first with `mathflow rescore`."
        elif len(rows) < data["problems"]:
            share = f"only {len(rows):,} of {data['problems']:,} problems were run"
            yield task, f"{share}. Run it again without --limit and --samples; replies are cached."
        elif data["fingerprint"] not in (_fingerprint(rows), _fingerprint(_in_order(rows))):
            yield task, "its samples are not those that were evaluated. Copy the run again."


def _unadmitted(submission: Submission, consent: Consent) -> Iterator[tuple[str, str]]:
    for name, task in submission.tasks.items():
        if needs_admission(name, task.conditions.data) and not consent.unofficial:
            why = caveat(name, task.conditions.data)
            yield name, f"its data is {why}. --unofficial publishes the score with that label."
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
    skipped = any(task["conditions"]["data"]["skipped"] for task in tasks.values())
    submission = parse(
        {
            "format": FORMAT if skipped else 1,
            "name": name or "unnamed",
            "date": datetime.fromtimestamp(started, UTC).date().isoformat(),
            "release": runs[-1].origin(next(iter(runs[-1].samples)))["release"],
            "system": systems[0],
            "tasks": dict(sorted(tasks.items())),
        }
    )
    return submission.model_copy(update={"name": name or short_name(submission.system)})


def _task(run: Run, task: str) -> dict[str, Any]:
    origin, rows = run.origin(task), _in_order(run.samples[task])
    data, judge = origin["data"], origin["judge"]
    records = {record.id: record for record in run.records(task)}
    asked = [[request["arg_0"] for request in row["arguments"].values()] for row in rows]
    reworded = any(value for name, value in origin["options"].items() if name.endswith("_prompts"))
    table = {key.partition(",")[0]: v for key, v in run.results["results"][task].items()}
    return {
        "conditions": {
            "task_version": origin["task_version"],
            "data": {
                "from_release": data["source"] == release_of(task).hub_id,
                "sample": data["sample"],
                "problems": data["problems"],
                "left_out": sum(len(v) for k, v in data["notes"].items() if k.startswith("left")),
                "skipped": len(data.get("skipped", ())),
                "fingerprint": data["fingerprint"],
            },
            "wording": origin["prompt_hash"],
            "prompts": fingerprint(asked),
            "own_prompts": reworded or bool(run.results.get("system_instruction")),
            "grader": origin.get("grader", origin.get("fact_reader")),
            "judge": judge and model_of(judge),
            "options": {
                name: value
                for name, value in origin["options"].items()
                if name in score_options(task) and (judge or not name.startswith("judge"))
            },
            "renderer": origin.get("renderer"),
            "plots": origin.get("visualizations", {}).get("source"),
        },
        "decoding": _decoding(run, task),
        # From the harness's table, so that the check compares it with the items.
        "scores": {metric: table[metric] for row in rows for metric in row["metrics"]},
        "items": [_item(records[row["doc"]["id"]], row.get("number_recall")) for row in rows],
    }


def _decoding(run: Run, task: str) -> dict[str, Any]:
    """What the solver really got, where the run knows it, and a flag for each caveat on that."""
    origin = run.origin(task)
    decoding = decoding_of(run.results["configs"][task].get("generation_kwargs"))
    if ways := origin.get("sent", {}).get("inference"):
        shared = {k: v for k, v in ways[0].items() if all(way.get(k) == v for way in ways)}
        decoding = {k: v for k, v in decoding.items() if k not in SAMPLING} | shared
    counts = origin.get("caveat_counts", {})
    return decoding | {flag: True for flag, said in DECODING_FLAGS.items() if said in counts}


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
        "status": attempt.status,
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
    return fingerprint([(row["doc"]["id"], row["doc"]["item"]) for row in rows])
