"""Ask a problem again after each step of its solution."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.core.choices import options_text
from lm_eval_tasks.core.prompts import fill
from lm_eval_tasks.core.records import Item, Record
from lm_eval_tasks.core.templates import Rendered
from lm_eval_tasks.cot_e.score import COT_E, CotOptions, scores
from lm_eval_tasks.dataset import Problem
from lm_eval_tasks.grading import states_answer
from mathflow_models.images import Image
from mathflow_models.prompt import Prompt
from mathflow_models.support.hashing import digest

HINT = "A solution begins like this. Use these steps, and finish it.\n{steps}"


class Hinted(Benchmark[Problem]):
    """A benchmark that asks each problem again after each step of its solution."""

    options: CotOptions
    metrics = (COT_E, *Benchmark.metrics)
    scores_follow_verdicts = True

    def posed(
        self, name: str, view: Rendered, images: Sequence[Image], item: Item, steps: Sequence[str]
    ) -> Posed:
        """Pose a problem with each hint. The wording needs `hint`, `options` and both formats."""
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


def gives_away(hint: str, item: Item) -> bool:
    """Whether a hint states the answer."""
    return _gives_away(hint, item.gold, tuple(item.choices), tuple(item.gold_indices or ()))


# Every version of a problem has the same hints.
@lru_cache(maxsize=2**17)
def _gives_away(hint: str, gold: str, choices: tuple[str, ...], indices: tuple[int, ...]) -> bool:
    return states_answer(hint, gold, choices or None, gold_indices=indices or None)
