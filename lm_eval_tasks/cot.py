"""CoT-E: which hints a problem is asked with, and the score that its answers add up to."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from lm_eval_tasks.benchmark import Ask
from lm_eval_tasks.grading import states_answer
from lm_eval_tasks.metrics import Metric
from lm_eval_tasks.options import CommonOptions, Use
from lm_eval_tasks.records import Item, Record
from lm_eval_tasks.wording import fill
from mathflow_models.hashing import digest
from mathflow_models.prompt import Prompt
from mathflow_models.settings import is_off

PAPER_ALPHA = 0.8
HINT = "A solution begins like this. Use these steps, and finish it.\n{steps}"


class CotOptions(CommonOptions):
    cot_alpha: Annotated[float, Use.MARKING] = Field(PAPER_ALPHA, ge=0, le=1)
    cot_steps: Literal["all", "none", "sample"] = "all"
    cot_protocol: Literal["paper", "script"] = "paper"
    cot_seed: int = 0

    @field_validator("cot_steps", mode="before")
    @classmethod
    def _none_is_a_choice(cls, value: object) -> object:
        return "none" if is_off(value) else value


def _caveats(options: Mapping[str, Any]) -> Iterator[str]:
    used = CotOptions.stored(options)
    if used.cot_steps == "sample":
        yield "CoT-E from one step"
    if used.cot_protocol == "script":
        yield "CoT-E by script protocol"
    elif used.cot_alpha != PAPER_ALPHA:
        yield f"CoT-E with alpha {used.cot_alpha:g}"


COT_E = Metric(
    "cot_e",
    "CoT-E",
    about="blends the answer given without a hint with those given after each step of the "
    "solution. Acc counts only the first.",
    parameters={name: f"cot_{name}" for name in ("alpha", "steps", "protocol", "seed")},
    without={"cot_steps": "none"},
    caveats=_caveats,
)


def idle_options(options: Mapping[str, Any]) -> dict[str, str]:
    """For `Benchmark.idle_options`."""
    if (steps := options.get("cot_steps")) == "none":
        return dict.fromkeys(("cot_alpha", "cot_protocol", "cot_seed"), "no hints were given")
    idle = {} if steps == "sample" else {"cot_seed": "every step was asked"}
    if options.get("cot_protocol") == "script":
        idle["cot_alpha"] = "cot_protocol=script weights steps equally"
    return idle


def asks(
    prompt: Prompt, name: str, item: Item, steps: Sequence[str], words: str, options: CotOptions
) -> list[Ask]:
    """The unhinted `prompt` of the problem `name`, and its hinted ones. `words` is like `HINT`."""
    given, asked = hints(steps, options.cot_protocol), [Ask(prompt)]
    for step in steps_to_ask(len(given), options.cot_steps, options.cot_seed, name):
        hint = given[step - 1]
        hinted = Prompt(prompt.body, f"{fill(words, steps=hint)}\n\n{prompt.closing}")
        asked.append(Ask(hinted, step, gives_away(hint, item)))
    return asked


def scores(record: Record, options: CotOptions) -> dict[str, float]:
    if options.cot_steps == "none":
        return {}
    unhinted, *hinted = (float(attempt.correct) for attempt in record.attempts)
    script = options.cot_protocol == "script"
    alpha = script_alpha(record.item.steps) if script else options.cot_alpha
    return {"cot_e": cot_e(unhinted, hinted, alpha)}


def hints(steps: Sequence[str], protocol: str) -> list[str]:
    """The hint for each of steps 1..N."""
    cumulative = all(later.startswith(earlier) for earlier, later in pairwise(steps))
    if protocol == "script" or cumulative:
        return list(steps)
    return ["\n".join(steps[: count + 1]) for count in range(len(steps))]


def steps_to_ask(count: int, mode: str, seed: int, problem_id: str) -> Sequence[int]:
    """Which of steps 1..N get a request. A sampled step is the same in all versions."""
    if mode == "none" or not count:
        return ()
    if mode == "sample":
        return (int(digest([seed, problem_id]), 16) % count + 1,)
    return range(1, count + 1)


def cot_e(unhinted: float, hinted: Sequence[float], alpha: float = PAPER_ALPHA) -> float:
    return alpha * fmean(hinted) + (1 - alpha) * unhinted if hinted else unhinted


def script_alpha(steps: int) -> float:
    """The weight that makes `cot_e` the plain mean of all N+1 scores."""
    return steps / (steps + 1)


def gives_away(hint: str, item: Item) -> bool:
    return _gives_away(hint, item.gold, tuple(item.choices), tuple(item.gold_indices or ()))


# Every version of a problem has the same hints.
@lru_cache(maxsize=2**17)
def _gives_away(hint: str, gold: str, choices: tuple[str, ...], indices: tuple[int, ...]) -> bool:
    return states_answer(hint, gold, choices or None, gold_indices=indices or None)
