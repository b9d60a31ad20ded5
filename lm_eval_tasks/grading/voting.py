"""Which of several responses give the same answer. Nothing here sees the gold."""

from collections.abc import Sequence

from lm_eval_tasks.grading.commitments import before_invented_question
from lm_eval_tasks.grading.comparison import compare
from lm_eval_tasks.grading.finding import Found, find_value
from lm_eval_tasks.grading.grader import answering_part
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.options import read_options
from lm_eval_tasks.grading.precision import Precision
from lm_eval_tasks.grading.quantities import Context
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.replies import plain_reply
from lm_eval_tasks.grading.shapes import shape_of
from lm_eval_tasks.grading.values import is_read
from lm_eval_tasks.grading.verdict import Labels
from mathflow_models.reasoning import part_reasoning


def free_answer(response: str, question: str = "", *, truncated: bool = False) -> str | None:
    """The answer to a question without options. Its own wording says what kind to look for."""
    whole = before_invented_question(plain_reply(part_reasoning(response).answer))
    text, commitments, _ = answering_part(whole, truncated)
    declared = read(flatten(commitments[-1].text.partition("\n")[0][:400])) if commitments else None
    shape = shape_of(declared if declared and is_read(declared) else read("0"), flatten(question))
    found = find_value(text, commitments, shape, truncated=truncated)
    return found.text if isinstance(found, Found) else None


def as_option(answer: str, choices: Sequence[str], labels: Labels) -> str:
    """The label of the one option that has this value, or else the answer as it is."""
    options = read_options(tuple(choices), labels)
    return options.name(equal) if len(equal := options.equal_to(answer)) == 1 else answer


def camps(answers: Sequence[str | None], precision: Precision | None = None) -> list[int | None]:
    """For each answer, the place of the first that equals it. No answer is in no camp."""
    context, leaders = Context(precision=precision), dict[str, int]()
    found: list[int | None] = []
    for place, answer in enumerate(answers):
        if answer and answer not in leaders:
            firsts = (text for text, leader in leaders.items() if answers[leader] == text)
            equal = next((text for text in firsts if _same(answer, text, context)), None)
            leaders[answer] = place if equal is None else leaders[equal]
        found.append(leaders[answer] if answer else None)
    return found


def _same(one: str, other: str, context: Context) -> bool:
    first, second = read(one), read(other)
    return bool(compare(first, second, context).same or compare(second, first, context).same)
