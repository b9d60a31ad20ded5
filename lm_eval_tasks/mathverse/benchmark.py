"""MathVerse, asked with the data set's own prompts."""

from collections.abc import Mapping
from typing import Any

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.judging.judge import Judge
from lm_eval_tasks.mathverse import steps
from lm_eval_tasks.mathverse.data import MathVerseProblem, load_mathverse
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.records import Attempt, Item, Record
from lm_eval_tasks.sources.rows import RowError
from lm_eval_tasks.wording import load_wording
from mathflow_models.engines import Job
from mathflow_models.errors import UserError
from mathflow_models.prompt import Prompt

# Empty means the record's own query. Other wording follows the bare question.
WORDING = {"multi_choice": "", "free_form": ""}


class MathVerse(Benchmark[MathVerseProblem]):
    name = "mathverse"
    version = 2
    option_prefixes = ("mathverse_",)
    has_versions = True

    def __init__(self, variant: str, options: TaskOptions) -> None:
        super().__init__(variant, options)
        if options.judge_steps and options.mathverse_query == "direct":
            raise UserError("judge_steps scores reasoning, so it needs mathverse_query=cot.")
        self._wording = load_wording(WORDING, options.mathverse_prompts)

    def wording(self) -> Mapping[str, Any]:
        return self._wording | {"query": self.options.mathverse_query}

    def load(self) -> DataSet[MathVerseProblem]:
        return load_mathverse(self.options.mathverse_data, self.variant)

    def pose(self, problem: MathVerseProblem, data: DataSet[MathVerseProblem]) -> Posed:
        images = [] if problem.image is None else [data.pictures.load(problem.image)]
        closing = self._wording[problem.tags["question_type"]]
        text = problem.question if closing else problem.queries[self.options.mathverse_query]
        if not (text or closing):
            raise RowError("it needs both query_cot and query_wo")
        item = Item(
            question=problem.stem,
            gold=problem.answer,
            choices=problem.choices,
            gold_indices=list(problem.gold_indices) if problem.gold_indices else None,
            images=[image.digest for image in images],
            tags=problem.tags,
        )
        prompt = Prompt((*images, text), closing, problem=problem.question)
        return Posed(problem.id, item, [Ask(prompt)])

    def consult(self, judge: Judge, item: Item, attempt: Attempt) -> Job[None]:
        yield from super().consult(judge, item, attempt)
        if self.options.judge_steps:
            yield from steps.judge_steps(judge, item, attempt)

    @property
    def judge_sees_images(self) -> bool:
        return (
            self.options.judge_steps or super().judge_sees_images
        ) and self.variant != "text_only"

    def judge_wording(self) -> list[Mapping[str, str]]:
        return super().judge_wording() + ([steps.WORDING] if self.options.judge_steps else [])

    def scores(self, record: Record) -> dict[str, float]:
        scores = super().scores(record)
        if self.options.judge_steps:
            scores["step_score"] = steps.step_score(record.attempts[0])
        return scores
