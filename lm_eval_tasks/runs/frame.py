"""Runs as a pandas DataFrame."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from lm_eval_tasks.core.records import Attempt
from lm_eval_tasks.runs.scored import ScoredRun, read_scored
from mathflow_models.chat import Message
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.prompt import PLACEHOLDER, Perception

logger = logging.getLogger(__name__)


def to_frame(*runs: str | os.PathLike[str], names: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each response of some runs.

    The columns are `run`, `task`, `id`, `step` (the last solution step given as a hint, or 0),
    `repeat` (the draw, from 0), `response`, `extracted` (the answer that was found), `status`,
    `correct`, `gold`, `tokens` (those generated, missing if unknown), `tags` (a dict), `question`,
    `images` (the paths of the problem's pictures in the cache), `prompt` (all that the solver
    read, with `<image>` for each picture), `reasoning`, `ei` and `rp` (the perception model's
    descriptions), `seconds` (the time of all calls behind the response, missing if unknown),
    `reply` (the code by which a table of corrections names the response) and `undescribed`
    (whether perception abstained, so that a blind solver gave no answer).

    A task's accuracy is the mean of `correct` where `step` is 0. `frame.attrs["caveats"]` says,
    by run and task, what must stand beside a score.

    Args:
        *runs: Results files, folders that hold them, or packs.
        names: What to call the runs, in order. By default they are called after their models.

    Raises:
        UserError: If a run is missing, damaged or was not scored.
    """
    if not runs or not all(isinstance(run, str | os.PathLike) for run in runs):
        raise UserError('Give the path of each run, as in to_frame("results/a", "results/b").')
    scored = read_scored([Path(run).expanduser() for run in runs], names)
    for note in dict.fromkeys(note for run in scored for note in run.notes):
        logger.warning("%s", note)
    frame = pd.DataFrame([row for run in scored for row in _rows(run)])
    frame = frame.astype({"tokens": "Int64", "seconds": "Float64"})
    frame.attrs["caveats"] = {
        run.name: {name: list(map(str, task.caveats)) for name, task in run.tasks.items()}
        for run in scored
    }
    return frame


def _rows(run: ScoredRun) -> Iterator[dict[str, object]]:
    for task in run.tasks.values():
        for problem in task.problems:
            record = problem.whole
            seen = record.perception or Perception()
            for attempt in record.attempts:
                yield {
                    "run": run.name,
                    "task": task.name,
                    "id": record.id,
                    "step": attempt.step,
                    "repeat": attempt.repeat,
                    "response": attempt.reply.text,
                    "extracted": attempt.verdict.extracted if attempt.verdict else None,
                    "status": attempt.status,
                    "correct": attempt.correct,
                    "gold": record.item.gold,
                    "tokens": (attempt.tool or attempt.reply.usage).completion_tokens,
                    "tags": dict(record.item.tags),
                    "question": record.item.question,
                    "images": [str(Image(digest).path) for digest in record.item.images],
                    "prompt": _prompt_text(attempt),
                    "reasoning": attempt.reply.settled().reasoning,
                    "ei": seen.ei,
                    "rp": seen.rp,
                    "seconds": record.seconds_of(attempt),
                    "reply": attempt.reply_code,
                    "undescribed": attempt.undescribed,
                }


def _prompt_text(attempt: Attempt) -> str | None:
    """None for a response that was imported, or whose perception failed or abstained."""
    messages = map(Message.from_json, attempt.prompt)
    return "\n\n".join(message.text(PLACEHOLDER) for message in messages) or None
