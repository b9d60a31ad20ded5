"""What a benchmark is: load problems, pose them, mark the responses, give the metrics."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import getfile
from pathlib import Path
from typing import Any, ClassVar, Generic

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import Release
from lm_eval_tasks.core.prompts import load_wording
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Item, Record
from lm_eval_tasks.core.templates import Doc, Rendered, Templates
from lm_eval_tasks.dataset import DataSet, Problem, Question
from lm_eval_tasks.metrics import ACC, OF_REPEATS, TRUST, Metric
from lm_eval_tasks.options import CommonOptions
from lm_eval_tasks.scoring.judge import mistakes
from lm_eval_tasks.scoring.scorer import Scorer
from lm_eval_tasks.sources.discovery import NoRecords
from lm_eval_tasks.sources.locations import is_hub_id, split_revision
from mathflow_models.chat import DEFAULT_MAX_TOKENS, DefaultLimit
from mathflow_models.errors import UserError
from mathflow_models.prompt import Prompt

TAGS = {
    "subject": "Subject",
    "language": "Language",
    "question_type": "Question type",
    "level": "Level",
}
_PARTS = {
    "report": "report:contents",
    "layout": "hub_layout:LAYOUT",
    "importer": "importer:FORMATS",
    "authors_format": "exporter:files",
    "published": "published:TABLES",
    "teacher": "training_samples:lesson",
    "annotated": "formalgeo:read_formalgeo",
}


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


class Benchmark(Scorer, ABC, Generic[Problem]):
    """The class declares a benchmark, and an instance is one of its tasks.

    It knows nothing of the harness. Everything else learns of it through `catalog`.
    """

    name: ClassVar[str]
    version: ClassVar[int]
    """Raised whenever a change to prompts or marking can change a score."""
    release: ClassVar[Release | None] = None
    options_class: ClassVar[type[CommonOptions]] = CommonOptions
    option_prefixes: ClassVar[tuple[str, ...]] = ()
    """How the names begin of any other benchmark's options that it reads."""
    metrics: ClassVar[Sequence[Metric]] = (ACC, *mistakes.METRICS)
    """All that `scores` can give, in the order in which they are shown."""
    rank: ClassVar[int] = 100
    """Lower ones are shown first, and are tried first on a data set of unknown layout."""
    has_versions: ClassVar[bool] = False
    """Whether its tasks pose the same problems in different ways."""
    marks_facts: ClassVar[bool] = False
    """Whether replies are the inference model's descriptions of a diagram, and not answers."""
    adds_options: ClassVar[bool] = True
    """Whether it lists a view's options after the text. Otherwise the data's own text has them."""
    scores_follow_verdicts: ClassVar[bool] = False
    """Whether `scores` reads no text, so that a leaderboard can work each score out again."""
    prompts: ClassVar[Mapping[str, str]] = {}
    """Its built-in wording. A file that the option `<name>_prompts` names replaces some of it."""
    tags: ClassVar[Mapping[str, str]] = TAGS
    """The tags that reports break scores down by, with titles."""
    titles: ClassVar[Mapping[str, str]] = {}
    """What reports call those of its tasks whose names do not say it."""
    caveat_meanings: ClassVar[Mapping[str, str]] = {}
    """A sentence for each way in which its `caveat` can begin."""

    # These parts are named as `module:name`, so that a run need not import them.
    report: ClassVar[str | None] = None
    """From scored runs to its `Table`s of scores and any `Section`s. Otherwise one plain table."""
    layout: ClassVar[str | None] = None
    """Its `exporting.Layout`, for `mathflow hub dataset`."""
    importer: ClassVar[str | None] = None
    """The `imported.Format`s in which other tools write its results."""
    authors_format: ClassVar[str | None] = None
    """From an `exporting.Leaving` to the `File`s that its authors' scripts read."""
    published: ClassVar[str | None] = None
    """Its `published.Published` tables, for `mathflow report --published`."""
    teacher: ClassVar[str | None] = None
    """From a record and some versions to a `lessons.Lesson`, for `problems` in a recipe."""
    annotated: ClassVar[str | None] = None
    """From a folder to its diagrams with their facts, for `formalgeo` in a recipe."""

    def __init_subclass__(cls, *, parts_beside: bool = False) -> None:
        """With `parts_beside`, each module of `_PARTS` that lies beside the class is that part."""
        super().__init_subclass__()
        for attribute, part in _PARTS.items() if parts_beside else ():
            if Path(getfile(cls)).with_stem(part.partition(":")[0]).exists():
                setattr(cls, attribute, f"{cls.__module__.rpartition('.')[0]}.{part}")

    def __init__(self, variant: str, options: CommonOptions) -> None:
        super().__init__(options)
        self.variant = variant
        file = getattr(options, f"{self.name}_prompts", None) if self.prompts else None
        self._wording = load_wording(self.prompts, file)
        if self.marks_facts and (asked := options.ways_of_asking()):
            raise UserError(
                f"{next(iter(asked))} is for tasks that ask questions, and the {self.name} task "
                "scores descriptions. Run that task on its own."
            )

    @classmethod
    def all_metrics(cls) -> tuple[Metric, ...]:
        """Its own, and those that every task may have."""
        return (*cls.metrics, *OF_REPEATS, *TRUST)

    @classmethod
    def metric(cls, name: str) -> Metric:
        """One that was not declared is a headline metric, and its name is its title."""
        return next((m for m in cls.all_metrics() if m.name == name), Metric(name, name))

    @classmethod
    def headline(cls, present: Iterable[str] = ()) -> list[Metric]:
        names = dict.fromkeys([*(metric.name for metric in cls.metrics), *present])
        return [metric for metric in map(cls.metric, names) if metric.kind == "headline"]

    @classmethod
    def breakdowns(cls, tags: Iterable[str]) -> Mapping[str, str]:
        """As the attribute `tags`, for a run whose problems have these."""
        return cls.tags

    @classmethod
    def idle_options(cls, provenance: Provenance) -> Mapping[str, str]:
        """Its options that cannot have moved a run's score, each with the reason."""
        return {}

    @classmethod
    def claims(cls, source: str) -> bool:
        """Whether a source's very name says that it is this benchmark's."""
        return is_hub_id(source) and cls.name in split_revision(source)[0].lower().replace("-", "")

    def recognises(self, data: DataSet[Problem]) -> bool:
        """Whether what it could load, from a source of unknown layout, is really its own."""
        return True

    def fit_to(self, data: DataSet[Problem]) -> None:
        """Settle any options that depend on the data. A run records them as they then are."""

    @cached_property
    def templates(self) -> Templates:
        """The official task's, until a task puts that of its own YAML here."""
        task = catalog.official(self.name, self.variant)
        return Templates(task.config if task else {})

    def doc(self, problem: Problem) -> Doc:
        """The fields that a YAML's templates and functions see."""
        return vars(problem) | (problem.tags if isinstance(problem, Question) else {})

    def view(self, problem: Problem) -> Rendered:
        """For `pose`, which thereby honours `doc_to_text` and its kin."""
        return self.templates.view(self.doc(problem), adds_options=self.adds_options)

    def description(self, problem: Problem) -> str:
        wanted = "description" in self.templates
        return self.templates.text(self.doc(problem), "description") if wanted else ""

    @property
    def data_name(self) -> str:
        """Tasks with the same data name and options share what they load."""
        return f"{self.name} {self.variant}"

    @cached_property
    def data_source(self) -> str:
        """For `load`: what its data option names, with a Hub id fixed to one commit."""
        release = catalog.release(self.name)
        return release.address(getattr(self.options, release.option))

    @property
    def max_tokens(self) -> int:
        return DefaultLimit(DEFAULT_MAX_TOKENS)

    def wording(self) -> Mapping[str, str]:
        """Every piece of prompt text, for the prompt hash."""
        return self._wording

    @abstractmethod
    def load(self) -> DataSet[Problem]:
        """Read and check the records. Images stay unread."""

    def load_identified(self) -> DataSet[Problem]:
        """As `load`, and says whether the data is the benchmark's official release."""
        data, release = self.load(), catalog.release(self.name)
        if release.is_on_hub(getattr(self.options, release.option, None) or "", data.source):
            # A release may have a field of its own that is named like our mark of a sample.
            data.official, data.sample = True, False
        elif release.known:
            docs = [self.doc(problem) for problem in data.problems]
            data.official = release.known.recognises(
                self.variant, docs, len(data.faults), data.pictures, data.file
            )
        return data

    def load_whole(self) -> DataSet[Problem]:
        """As `load_identified`, with a fault for each problem whose bundle is incomplete."""
        data = self.load_identified()
        data.faults += data.keep_whole(self.bundle)
        return data

    @abstractmethod
    def pose(self, problem: Problem, data: DataSet[Problem]) -> Posed:
        """Build a problem's prompts. Raises RowError if one of its images cannot be used."""

    def check(self, problem: Problem, data: DataSet[Problem]) -> Item | None:
        """Raise RowError for whatever would stop `pose`. Returns the item if it had to be built."""
        return self.pose(problem, data).item

    def item_as_set(self, problem: Problem, data: DataSet[Problem]) -> Item:
        """Its text and pictures without anything that we draw, to look for in training data."""
        return self.pose(problem, data).item

    def steps_asked(self, problem_id: str, steps: int) -> Sequence[int] | None:
        """The `step` of each of a problem's asks, for a leaderboard to check. None if unknown."""
        return [0] if self.scores_follow_verdicts else None

    def cluster(self, record: Record) -> str:
        """Records of a group's tasks with the same cluster are versions of one problem."""
        return record.id

    def trial(self, record: Record) -> str:
        """Records with the same trial are one for the errors: versions, or a bundle's members."""
        names = self.bundle(record.id)
        return names[0] if names[1:] else self.cluster(record)

    def caveat(self, items: Sequence[Item]) -> str | None:
        """A few words that must stand beside this task's name in the results table."""
        return None

    def describe(self, items: Sequence[Item]) -> dict[str, Any]:
        """Anything else that a result's provenance should say about how problems were posed."""
        return {}


def declared(name: str) -> type[Benchmark[Any]]:
    """A run may be of a benchmark that is not installed here, which then has the defaults."""
    return catalog.benchmarks().get(name, Benchmark)


def load_tasks(
    name: str, metadata: Mapping[str, Any], misses: list[NoRecords]
) -> Iterator[tuple[Benchmark[Any], DataSet[Any]]]:
    """Each of a benchmark's tasks with its data. One whose data is not there adds to `misses`."""
    options = catalog.task_options().from_metadata(metadata)
    loaded: dict[str, DataSet[Any]] = {}
    for task in catalog.tasks(name).values():
        benchmark = task.benchmark(task.variant, options)
        try:
            if benchmark.data_name not in loaded:
                loaded[benchmark.data_name] = benchmark.load_whole()
        except NoRecords as error:
            misses.append(error)
        else:
            benchmark.fit_to(loaded[benchmark.data_name])
            yield benchmark, loaded[benchmark.data_name]
