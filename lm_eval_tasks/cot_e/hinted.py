"""CoT-E: which hints a problem is asked with, and the score that its answers add up to."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.core.choices import options_text
from lm_eval_tasks.core.prompts import fill
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Item, Record
from lm_eval_tasks.core.templates import Rendered
from lm_eval_tasks.dataset import Problem
from lm_eval_tasks.grading import states_answer
from lm_eval_tasks.metrics import Metric
from lm_eval_tasks.options import CommonOptions, Use
from mathflow_models.images import Image
from mathflow_models.prompt import Prompt
from mathflow_models.support.hashing import digest
from mathflow_models.support.settings import is_off

PAPER_ALPHA = 0.8
HINT = "A solution begins like this. Use these steps, and finish it.\n{steps}"


class CotOptions(CommonOptions):
    prefix = "cot_"

    cot_alpha: Annotated[float, Use.MARKING] = Field(PAPER_ALPHA, ge=0, le=1)
    cot_steps: Literal["all", "none", "sample"] = "all"
    cot_protocol: Literal["paper", "script"] = "paper"
    cot_seed: int = 0

    @field_validator("cot_steps", mode="before")
    @classmethod
    def _none_is_a_choice(cls, value: object) -> object:
        return "none" if is_off(value) else value

    @classmethod
    def idle_in(cls, provenance: Provenance) -> dict[str, str]:
        if (steps := provenance.options.get("cot_steps")) == "none":
            return dict.fromkeys(("cot_alpha", "cot_protocol", "cot_seed"), "no hints were given")
        idle = {} if steps == "sample" else {"cot_seed": "every step was asked"}
        if provenance.options.get("cot_protocol") == "script":
            idle["cot_alpha"] = "cot_protocol=script weights steps equally"
        return idle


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


class Hinted(Benchmark[Problem]):
    """A benchmark that asks each problem again after each step of its solution."""

    options: CotOptions
    metrics = (COT_E, *Benchmark.metrics)
    scores_follow_verdicts = True

    def posed(
        self, name: str, view: Rendered, images: Sequence[Image], item: Item, steps: Sequence[str]
    ) -> Posed:
        """Its wording needs `hint`, `options` and the two answer formats."""
        words, given = self.wording(), hints(steps, self.options.cot_protocol)
        closing = words["multi_choice" if view.choices else "free_form"]
        prompt = Prompt((*images, view.text, options_text(view, words)), closing)
        asks = [Ask(prompt)]
        for step in self.steps_asked(name, len(given))[1:]:
            hint = given[step - 1]
            hinted = Prompt(prompt.body, f"{fill(words['hint'], steps=hint)}\n\n{closing}")
            asks.append(Ask(hinted, step, gives_away(hint, item)))
        return Posed(name, item, asks)

    def steps_asked(self, problem_id: str, steps: int) -> Sequence[int]:
        return [0, *steps_to_ask(steps, self.options.cot_steps, self.options.cot_seed, problem_id)]

    def scores(self, record: Record) -> dict[str, float]:
        return super().scores(record) | scores(record, self.options)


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
