"""What a benchmark is: load problems, pose them, mark the responses, give the metrics."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

from lm_eval_tasks.dataset import DataSet, Problem
from lm_eval_tasks.grading import GRADER_VERSION
from lm_eval_tasks.grading.judge import Judge
from lm_eval_tasks.grading.judge_answers import judge_answer, mark_by_rules
from lm_eval_tasks.metrics import trust_metrics
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.records import Attempt, Item, Mark, Record
from mathflow_models.engines import Job
from mathflow_models.prompt import Prompt


@dataclass(frozen=True)
class Ask:
    prompt: Prompt
    step: int = 0
    hint_states_answer: bool = False


@dataclass(frozen=True)
class Posed:
    id: str
    item: Item
    asks: Sequence[Ask]


class Benchmark(ABC, Generic[Problem]):
    """One task of a benchmark. It knows nothing of the harness."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Raised whenever a change to prompts or marking can change a score."""
    option_prefixes: ClassVar[tuple[str, ...]]
    """The task options that concern it."""

    def __init__(self, variant: str, options: TaskOptions) -> None:
        self.variant, self.options = variant, options

    @property
    def data_name(self) -> str:
        """Tasks with the same data name and options share what they load."""
        return f"{self.name} {self.variant}"

    @property
    def max_tokens(self) -> int:
        return 4096

    @abstractmethod
    def wording(self) -> Mapping[str, str]:
        """Every piece of prompt text, for the prompt hash."""

    @abstractmethod
    def load(self) -> DataSet[Problem]:
        """Read and check the records. Images stay unread."""

    @abstractmethod
    def pose(self, problem: Problem, data: DataSet[Problem]) -> Posed:
        """Build a problem's prompts. Raises RowError if one of its images cannot be used."""

    def mark(self, item: Item, attempt: Attempt) -> Mark:
        return mark_by_rules(item, attempt.reply)

    def consult(self, judge: Judge, item: Item, attempt: Attempt) -> Job[None]:
        """Put this benchmark's questions about one response to the judge."""
        yield from judge_answer(judge, item, attempt, self.options.judge_scope)

    @property
    def judge_sees_images(self) -> bool:
        return False

    def judge_wording(self) -> Mapping[str, str]:
        """The text of any questions of its own that `consult` asks."""
        return {}

    def scores(self, record: Record) -> dict[str, float]:
        return {"acc": float(record.attempts[0].correct)}

    def cluster(self, record: Record) -> str:
        """Records of a group's tasks with the same cluster are versions of one problem."""
        return record.id

    def caveat(self, items: Sequence[Item]) -> str | None:
        """A few words that must stand beside this task's name in the results table."""
        return None

    def describe(self, items: Sequence[Item]) -> dict[str, Any]:
        """Anything else that a result's origin should say about how problems were posed."""
        return {}

    def describe_marking(self) -> dict[str, Any]:
        return {"grader": GRADER_VERSION}

    def score(self, records: Sequence[Record], judge: Judge | None) -> list[dict[str, float]]:
        """Mark `records` in place and return each one's metrics. Live runs and rescoring alike."""
        for item, attempt in _attempts(records):
            attempt.rule_verdict, attempt.judgements = None, {}
            failed = attempt.reply.error is not None
            attempt.verdict = (
                Mark(status="unscored", rule="request failed")
                if failed
                else self.mark(item, attempt)
            )
        if judge:
            judge.run(
                self.consult(judge, item, attempt)
                for item, attempt in _attempts(records)
                if attempt.reply.error is None
            )
        return [self.scores(record) | trust_metrics(record) for record in records]


def _attempts(records: Sequence[Record]) -> Iterator[tuple[Item, Attempt]]:
    return ((record.item, attempt) for record in records for attempt in record.attempts)
