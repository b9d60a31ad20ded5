"""The reward functions, in the forms that TRL and verl call."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from lm_eval_tasks.grading.comparing.comparison import restates
from lm_eval_tasks.grading.finding.commitments import find_commitments, find_field
from lm_eval_tasks.grading.golds import MISSING_VALUES, Gold, gold_parts, needs_judge, written
from lm_eval_tasks.grading.grader import AnswerKey, grade, read_answer_key
from lm_eval_tasks.grading.keyed_options import LIST_COLUMNS, keyed_columns, read_keyed
from lm_eval_tasks.grading.reading.families import answers_in
from lm_eval_tasks.grading.reading.questions import read_question
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.rewards.hedging import Accepted, hedges
from lm_eval_tasks.grading.verdict import Verdict
from mathflow_models.errors import UserError
from mathflow_models.reasoning import part_reasoning
from mathflow_models.text import restore_commands

logger = logging.getLogger(__name__)

Completion = str | Sequence[Mapping[str, Any]]
_GOLDS = ("answer", "gold", "solution")
_QUESTIONS = ("question", "problem", "prompts")


def reward(
    completions: Sequence[Completion], answer: Sequence[Gold] | None = None, **columns: Any
) -> list[float]:
    """1.0 for each completion that commits to the right answer and no other, and otherwise 0.0.

    Give it to TRL as `reward_funcs=reward`. Reasoning between think tags is not read. Outside it,
    a hedge, a list of candidates or boxes that disagree earn nothing, and nor does an answer that
    the rules cannot decide.

    Args:
        completions: Texts, or conversations whose last assistant message is graded.
        answer: A gold for each completion: text, a number, or a worked solution that declares its
            answer in a box, an answer tag or a line after `####`.
        **columns: The data set's other columns. `gold` or `solution` may stand in for `answer`.
            Options let an option's text count for its letter. They are a list or an object in
            `choices` or `options`, columns such as `A` to `D`, or part of `question`, `problem`
            or `prompts`. The rest are not used.

    Raises:
        UserError: If a gold is missing or ambiguous. No completion raises.
    """
    if isinstance(completions, str):
        raise UserError(
            "reward takes a list of completions. For one, write reward([text], [gold])."
        )
    columns["answer"] = answer
    count = len(completions)
    golds = _column(columns, _GOLDS, count)
    choices = _column(columns, LIST_COLUMNS, count)
    questions = _column(columns, _QUESTIONS, count)
    if _first(columns, LIST_COLUMNS) is None:
        by_key = {name: _column(columns, [name], count) for name in keyed_columns(columns)}
        choices = [{name: column[n] for name, column in by_key.items()} for n in range(count)]
    if all(columns.get(name) is None for name in _GOLDS):
        raise UserError("reward needs the golds. Name their column answer, gold or solution.")
    rows = enumerate(zip(completions, golds, choices, questions, strict=True))
    return [
        _score(_said(text, "assistant"), gold, f"The gold of completion {n}", options, asked)
        for n, (text, gold, options, asked) in rows
    ]


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Gold,
    extra_info: Mapping[str, Any] | None = None,
    *,
    reward_router_address: object = None,
    reward_model_tokenizer: object = None,
) -> float:
    """`reward` for one response, as verl's `custom_reward_function` calls it.

    Args:
        data_source: The data set's name, which errors quote. Every source is graded alike.
        solution_str: The response.
        ground_truth: The gold, in any form that `reward` takes.
        extra_info: Its options and its question are used, under the names that `reward` takes.
        reward_router_address: verl passes this when it also has a reward model. It is not used.
        reward_model_tokenizer: Likewise.
    """
    info = extra_info or {}
    choices = _first(info, LIST_COLUMNS)
    question = _first(info, _QUESTIONS)
    if choices is None:
        choices = {name: info[name] for name in keyed_columns(info)}
    return _score(solution_str, ground_truth, f"A ground_truth of {data_source}", choices, question)


def _first(values: Mapping[str, Any], names: Sequence[str]) -> Any:
    return next((values[name] for name in names if values.get(name) is not None), None)


def _column(columns: Mapping[str, Any], names: Sequence[str], count: int) -> list[Any]:
    column = _first(columns, names)
    if column is None:
        return [None] * count
    if isinstance(column, str) or not hasattr(column, "__len__") or len(column) != count:
        raise UserError(
            f"The column {' or '.join(names)} must be a list with one entry for each of the "
            f"{count} completions."
        )
    return list(column)


def _said(conversation: object, role: str) -> str:
    """The text of the last message of `role`, which may stand among pictures."""
    if not isinstance(conversation, list | tuple):
        return conversation if isinstance(conversation, str) else ""
    own = [message for message in conversation if message.get("role", role) == role]
    content = (own[-1].get("content") if own else None) or ""
    return content if isinstance(content, str) else "".join(p.get("text") or "" for p in content)


def _score(response: str, given: object, name: str, choices: Any, question: object) -> float:
    """The reward of one response. `name` is what an error calls its gold, `given`."""
    gold = _final_answer(written(given, name))
    asked = _said(question, "user")
    if not gold or gold in MISSING_VALUES:
        raise UserError(f"{name} is {gold or 'empty'}. Leave such problems out of the data set.")
    if isinstance(choices, str):
        raise UserError(f"{name} has options that are not a list. Give a list of their texts.")
    try:
        keyed = read_keyed([] if choices is None else choices)
        options = keyed.choices if any(keyed.texts) else []
        lettered_gold = keyed.gold_for(gold, keyed.resolve(gold)) if options else gold
    except UserError as error:
        raise UserError(f"{name}: {str(error).rstrip('.')}. Mend that problem.") from error
    key = read_answer_key(lettered_gold, options, None, question=asked)
    if not key.indices and (options or needs_judge(gold)):
        _warn_of(gold, "names none of its options" if options else "is not a value that rules read")

    def verdict_on(text: str) -> Verdict:
        return keyed.graded_by_key(grade(text, lettered_gold, options, asked), gold)

    parted = part_reasoning(response or "")
    said = parted.final_answer
    if parted.unfinished and said == parted.answer:
        return 0.0
    verdict = verdict_on(said)
    if not verdict.correct:
        return 0.0
    golds_of_parts = _golds_of_parts(lettered_gold, key)

    @cache
    def fits(value: str) -> bool:
        boxed = rf"\boxed{{{value}}}"
        if restates(read(value), read(verdict.extracted or "")) or verdict_on(boxed):
            return True
        return any(grade(boxed, part, options, asked) for part in golds_of_parts)

    accepted = Accepted(verdict.extracted or "", fits, read_question(asked))
    if key.options and key.indices:
        chosen = tuple(key.options.texts[index] for index in key.indices)
        accepted = replace(accepted, options=key.options, chosen_texts=chosen)
    # A response that goes back to thinking may have given an answer before it did.
    earlier = part_reasoning(response.rpartition(said)[0]).answer if parted.reasoning else ""
    shown = said if said == parted.reasoning else f"{earlier}\n{said}"
    return 0.0 if hedges(shown, accepted) else 1.0


def _golds_of_parts(gold: str, key: AnswerKey) -> list[str]:
    """A gold for each option or value of an answer that has several, and otherwise none."""
    if key.options and key.indices:
        parts = [key.options.name([index]) for index in key.indices]
    else:
        parts = [item.source for item in answers_in(key.values[0])]
    if len(parts) < 2:
        return []
    return list(dict.fromkeys([*gold_parts(gold), *parts]))


def _final_answer(gold: str) -> str:
    """The answer that a gold declares, since many training sets keep a whole solution there."""
    text = part_reasoning(restore_commands(gold)).answer
    if field := find_field(text):
        text = field.text
    if line := re.search(r"(?m)^#### (.+)\s*\Z", text):
        return line[1].strip()
    boxes = dict.fromkeys(item.text for item in find_commitments(text) if item.source == "box")
    return ", ".join(boxes) or text.strip()


@lru_cache(maxsize=4096)
def _warn_of(gold: str, fault: str) -> None:
    logger.warning("The gold %.60r %s, so only its own wording earns the reward.", gold, fault)
