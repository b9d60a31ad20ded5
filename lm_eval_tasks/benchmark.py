"""What a benchmark is: load problems, pose them, mark the responses, give the metrics."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

from lm_eval_tasks.dataset import DataSet, Problem
from lm_eval_tasks.marking import Marker
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.records import Item, Record
from mathflow_models.chat import DEFAULT_MAX_TOKENS, DefaultLimit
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


class Benchmark(Marker, ABC, Generic[Problem]):
    """One task of a benchmark. It knows nothing of the harness."""

    name: ClassVar[str]
    version: ClassVar[int]
    """Raised whenever a change to prompts or marking can change a score."""
    option_prefixes: ClassVar[tuple[str, ...]]
    """The task options that concern it."""
    has_versions: ClassVar[bool] = False
    """Whether its tasks pose the same problems in different ways."""

    def __init__(self, variant: str, options: TaskOptions) -> None:
        super().__init__(options)
        self.variant = variant

    @property
    def data_name(self) -> str:
        """Tasks with the same data name and options share what they load."""
        return f"{self.name} {self.variant}"

    @property
    def max_tokens(self) -> int:
        return DefaultLimit(DEFAULT_MAX_TOKENS)

    @abstractmethod
    def wording(self) -> Mapping[str, str]:
        """Every piece of prompt text, for the prompt hash."""

    @abstractmethod
    def load(self) -> DataSet[Problem]:
        """Read and check the records. Images stay unread."""

    @abstractmethod
    def pose(self, problem: Problem, data: DataSet[Problem]) -> Posed:
        """Build a problem's prompts. Raises RowError if one of its images cannot be used."""

    def check(self, problem: Problem, data: DataSet[Problem]) -> None:
        """Raise RowError for whatever would stop `pose`."""
        self.pose(problem, data)

    def cluster(self, record: Record) -> str:
        """Records of a group's tasks with the same cluster are versions of one problem."""
        return record.id

    def caveat(self, items: Sequence[Item]) -> str | None:
        """A few words that must stand beside this task's name in the results table."""
        return None

    def describe(self, items: Sequence[Item]) -> dict[str, Any]:
        """Anything else that a result's origin should say about how problems were posed."""
        return {}
