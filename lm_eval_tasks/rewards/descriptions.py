"""A reward for a perception model: whether a frozen solver can answer from its description."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import Any, Literal, get_args

from lm_eval_tasks.core import choices
from lm_eval_tasks.core.templates import Rendered
from lm_eval_tasks.facts import read_facts
from lm_eval_tasks.grading import grade, split_choices
from lm_eval_tasks.grading.rewards import Completion, Rollout, Terms, from_trl, leak_in, read_gold
from lm_eval_tasks.rewards.solver import Solver
from mathflow_models.adapter.model_args import run_options, with_config_file
from mathflow_models.chat import Reply
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from mathflow_models.perception import abstains
from mathflow_models.perception_styles import PerceptionPrompts
from mathflow_models.prompt import PLACEHOLDER, Perception, Prompt
from mathflow_models.reasoning import part_reasoning

logger = logging.getLogger(__name__)

_Outcome = Literal["right", "wrong", "empty", "leaked", "solved_blind", "failed"]
_EARNED: dict[_Outcome, float] = {"right": 1.0, "wrong": 0.0, "empty": 0.0, "leaked": 0.0}
_OF_THE_PROMPTS = ("perception_style", "perception_prompts")
_PICTURES = ("images", "image")
_FROM_A_RUN = "`mathflow data from-run --as rl` writes such data from a run without perception."


def description_reward(inference: str, **model_options: Any) -> "DescriptionReward":
    """A reward function for TRL that pays 1.0 if a solver answers rightly from a description.

    The solver gets the problem's text and the description as in the pipeline, and no picture. A
    description that gives the answer away or instructs the solver earns 0.0. A problem that the
    solver gets right without any description earns None, and a failed call its group's mean.

    The data set needs the golds, as for `reward`, and a column `question` or `problem`. Mapping
    the function's `pose` over it gives each row the perception model's prompt.

    Args:
        inference: The model that solves, such as `"openai:gpt-4o"` or `"hf:ID_OR_FOLDER"`.
        **model_options: Those of `--model_args` for that model, such as `inference_max_tokens=512`,
            and `perception_style`, `perception_prompts` and `max_cost`, which holds for all calls.

    Raises:
        UserError: If an option is wrong. The function raises it for a missing column or gold,
            and at `max_cost`.
    """
    arguments = with_config_file(model_options | {"inference": inference})
    options = run_options(arguments)
    for name in arguments:
        is_idle = name.startswith("perception") or name in ("followups", "inference_sees_images")
        if is_idle and name not in _OF_THE_PROMPTS:
            raise UserError(
                f"description_reward takes no {name}: the model in training describes, and the "
                "solver sees only its words. Remove it."
            )
    prompts = PerceptionPrompts.chosen(options.perception_style, options.perception_prompts)
    of_solver = {name: value for name, value in arguments.items() if name not in _OF_THE_PROMPTS}
    return DescriptionReward(Solver(of_solver), prompts)


@dataclass(frozen=True, eq=False)
class DescriptionReward:
    """What `description_reward` returns. It can be sent to another process."""

    solver: Solver
    prompts: PerceptionPrompts
    __name__ = "description_reward"  # TRL logs it under this name.

    def pose(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """For `Dataset.map`: a row's `prompt`, as the pipeline asks for a first description.

        What its earlier prompt said after the problem becomes its `instruction` for the solver.
        """
        pictures: Any = next((row[name] for name in _PICTURES if row.get(name) is not None), [])
        if (count := len(pictures) if isinstance(pictures, list) else 1) != 1:
            raise UserError(
                f"A description is of one picture, and a row has {count} in its column images. "
                f"Filter such rows out. {_FROM_A_RUN}"
            )
        [rollout] = _rollouts([""], {name: [value] for name, value in row.items()})
        problem = _prompt(rollout).problem_text
        asked = self.prompts.ei_message(Image(""), problem)
        content = [{"type": "image"}, {"type": "text", "text": asked.text()}]
        return {
            "prompt": [{"role": "user", "content": content}],
            "instruction": row.get("instruction") or _instruction_in(row.get("prompt"), problem),
        }

    def __call__(self, completions: Sequence[Completion], **columns: Any) -> list[float | None]:
        rollouts = _rollouts(completions, columns)
        facts = columns.get("facts") or [None] * len(rollouts)
        instructions = columns.get("instruction") or [None] * len(rollouts)
        outcomes = [_refusal(*pair) for pair in zip(rollouts, facts, strict=True)]

        def unsettled() -> dict[int, Rollout]:
            return {n: rollout for n, rollout in enumerate(rollouts) if outcomes[n] is None}

        # Where the text is enough, the best description would be one that says nothing.
        for n, blind in self._solve(unsettled(), instructions, described=False).items():
            if blind != "wrong":
                outcomes[n] = "solved_blind" if blind == "right" else blind
        for n, outcome in self._solve(unsettled(), instructions, described=True).items():
            outcomes[n] = outcome
        if outcomes and callable(log_metric := columns.get("log_metric")):
            for kind in get_args(_Outcome):
                log_metric(f"rewards/{self.__name__}/{kind}", outcomes.count(kind) / len(outcomes))

        pictures = next(filter(None, map(columns.get, _PICTURES)), [None] * len(rollouts))
        problems = [(r.question, r.gold, own) for r, own in zip(rollouts, pictures, strict=True)]
        groups = groupby(zip(problems, outcomes, strict=True), key=lambda pair: pair[0])
        return [each for _, group in groups for each in _earned([pair[1] for pair in group])]

    def _solve(
        self,
        rollouts: Mapping[int, Rollout],
        instructions: Sequence[str | None],
        *,
        described: bool,
    ) -> dict[int, _Outcome]:
        """Ask the solver all of these at once. Equal prompts make one call."""
        prompts = []
        for n, rollout in rollouts.items():
            seen = Perception(ei=rollout.response if described else None)
            prompts.append(_prompt(rollout, self.prompts.as_text(seen), instructions[n]))
        replies = dict(zip(rollouts, self.solver.replies(prompts), strict=True))
        if errors := [reply.error for reply in replies.values() if reply.error]:
            logger.warning(
                "%d of %d descriptions are not scored, since the solver failed: %s",
                len(errors),
                len(replies),
                errors[0],
            )
        return {n: _outcome(rollouts[n], reply) for n, reply in replies.items()}


def _rollouts(completions: Sequence[Completion], columns: Mapping[str, Any]) -> list[Rollout]:
    # The prompt asks for a description, so it cannot stand in for the question.
    rollouts = from_trl(completions, {**columns, "prompts": None})
    if not all(rollout.question.strip() for rollout in rollouts):
        raise UserError(
            "description_reward needs each problem's text in a column question or problem. "
            + _FROM_A_RUN
        )
    return [
        rollout._replace(
            response=part_reasoning(rollout.response).answer.strip(),
            question=rollout.question.replace(PLACEHOLDER, "").strip(),
        )
        for rollout in rollouts
    ]


def _prompt(rollout: Rollout, description: str = "", instruction: str | None = None) -> Prompt:
    """The problem as our tasks pose it, with the description where the pipeline puts it."""
    options = read_gold(rollout.gold, rollout.name, rollout.choices).options
    absent = [index for index, text in enumerate(options) if not text]
    view = Rendered(rollout.question, [], options, "", None, absent)
    is_choice = options or split_choices(rollout.question)[1]
    return Prompt(
        (view.text, choices.options_text(view, choices.WORDING), description),
        instruction or choices.WORDING["multi_choice" if is_choice else "free_form"],
    )


def _instruction_in(prompt: object, problem: str) -> str:
    """What follows the problem in a conversation that asks for its solution, as a run's does."""
    content = prompt[-1].get("content") if isinstance(prompt, list) and prompt else None
    parts = content if isinstance(content, list) else []
    text = "".join(part.get("text") or "" for part in parts)
    return text.removeprefix(problem).strip() if text.startswith(f"{problem}\n\n") else ""


def _refusal(rollout: Rollout, facts: Any) -> _Outcome | None:
    """Why a description earns nothing whatever the solver would say, if it does."""
    read = read_gold(rollout.gold, rollout.name, rollout.choices)
    if not rollout.response or abstains(rollout.response):
        return "empty"
    is_drawn = partial(_is_among, facts)
    leak = leak_in(rollout.response, rollout.question, read.lettered_gold, read.options, is_drawn)
    return "leaked" if leak else None


def _is_among(facts: Any, claim: str) -> bool:
    """`facts` are a picture's true ones: a text, a list, or as generated problems have them."""
    listed = (facts.get("ei") if isinstance(facts, Mapping) else facts) or ""
    claimed = read_facts(claim)
    return bool(claimed) and claimed <= read_facts(
        listed if isinstance(listed, str) else "\n".join(listed)
    )


def _outcome(rollout: Rollout, reply: Reply) -> _Outcome:
    if reply.error is not None:
        return "failed"
    if reply.truncated:  # As in a run, it must have declared its answer, not merely passed it.
        _, gold, options, _ = read_gold(rollout.gold, rollout.name, rollout.choices)
        if not grade(reply.spoken, gold, options, rollout.question, truncated=True):
            return "wrong"
    earned = Terms().earned_by(rollout._replace(response=reply.spoken))
    return "right" if earned.accuracy else "wrong"


def _earned(group: Sequence[_Outcome | None]) -> list[float | None]:
    """The rewards of the descriptions of one picture.

    TRL skips a None only if every reward function gave one, and otherwise counts it as 0. So a
    failed call gets the mean of the others, which neither favours it nor moves their baseline.
    """
    earned = [_EARNED.get(outcome) if outcome else None for outcome in group]
    scored = [each for each in earned if each is not None]
    neutral = fmean(scored) if any(scored) else None
    return [neutral if each is None else each for each in earned]
