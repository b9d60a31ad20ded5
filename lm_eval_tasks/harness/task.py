"""Any of our benchmarks as an lm-eval task: one document, several requests, lazy images."""

import logging
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby, product
from typing import Any, NoReturn

from lm_eval.api.instance import Instance
from lm_eval.api.metrics import bypass_agg, mean
from lm_eval.api.task import Task
from lm_eval.config.task import TaskConfig

from lm_eval_tasks import plugin
from lm_eval_tasks.benchmark import Posed
from lm_eval_tasks.core import caveats
from lm_eval_tasks.core.caveats import as_text, in_harness_table
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.core.records import Attempt, Record
from lm_eval_tasks.corrections.applying import Corrector
from lm_eval_tasks.corrections.table import Correction, by_task, read_corrections
from lm_eval_tasks.dataset import DataSet, refuse, try_each
from lm_eval_tasks.harness import provenance, selection, skipping
from lm_eval_tasks.harness.config import read_config
from lm_eval_tasks.harness.loading import load_whole
from lm_eval_tasks.metrics import Share, find_metric, pooled
from lm_eval_tasks.options import CommonOptions
from lm_eval_tasks.scoring.judge.judge import Judge
from lm_eval_tasks.scoring.scores import cluster_of, rehearse_judge, score_records
from lm_eval_tasks.sources.pictures import Pictures
from mathflow_models.adapter.effective_decoding import EffectiveDecoding
from mathflow_models.adapter.requests import one_limit, read_decoding
from mathflow_models.chat import Message
from mathflow_models.cost.ledger import current_ledger
from mathflow_models.errors import UserError
from mathflow_models.prompt import Prompt, TaskText
from mathflow_models.text.terminal import printable
from mathflow_models.tool_loop import with_plot_tool

logger = logging.getLogger(__name__)


@dataclass
class Shared:
    """What the tasks of one evaluation load once between them."""

    tasks: Sequence["BenchmarkTask"] = ()
    data: dict[Hashable, DataSet[Any]] = field(default_factory=dict)
    judges: dict[str, Judge | None] = field(default_factory=dict)
    corrections: dict[str, dict[str, list[Correction]]] = field(default_factory=dict)
    """By file, and then by task."""
    gather: Callable[[Any], Sequence[Any]] = field(default=lambda share: [share])
    """Gives the first rank every rank's share."""
    end_dry_run: Callable[[], None] = lambda: None


class BenchmarkTask(Task):  # type: ignore[misc]
    """Named by a YAML file's `class`, beside `benchmark` and `variant`."""

    OUTPUT_TYPE = "generate_until"
    provenance: Provenance
    """Known once the requests are built."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        plugin.require()
        setup = read_config(config)
        self.benchmark = setup.benchmark
        self.VERSION = self.benchmark.version
        self._config = TaskConfig(**setup.settings, num_fewshot=0)
        self._derived = setup.derived
        self.shared = Shared()
        self.predict_only = False
        self.records: dict[str, Record] = {}
        self.metrics: dict[str, dict[str, float]] = {}
        self.clusters: dict[str, str] = {}
        self._instances: list[Instance] = []
        self._posed: dict[int, Posed] = {}

    @property
    def options(self) -> CommonOptions:
        return self.benchmark.options

    @cached_property
    def data(self) -> DataSet[Any]:
        """What the task may ask. Building the requests can still find some problems odd."""
        return self._sound(wanted=0)

    def _sound(self, wanted: int | None) -> DataSet[Any]:
        """Without the records that are left out. `wanted` is how many the run needs, if not all."""
        data, skips = self._loaded, self.options.skip_faulty
        if not (data.official or skips):
            return data
        versions = [task for task in self.shared.tasks if task._is_version_of(self)]
        screens = [task._screen for task in versions if task._loaded.official or skips]
        data = skipping.screened(data, self._screen, screens, None if skips else wanted).excused()
        if not data.problems:
            alone = (skipping.screened(t._loaded, t._screen, [], None) for t in (self, *versions))
            faults = dict.fromkeys(fault for version in alone for fault in version.faults)
            refuse(data.source, list(faults) or ["it holds no usable problem"])
        if not skips:
            refuse(data.source, data.faults, skippable=True)
        return replace(data, faults=[], skipped=data.faults)

    def _name_left_out(self) -> None:
        for caveat, faults in (
            (caveats.skipped, self.data.skipped),
            (caveats.odd_records, self.data.odd),
        ):
            if said := caveat(len(faults), len(self.data.problems)):
                shown = "".join(f"\n  {fault}" for fault in faults[:5])
                logger.warning("%s: %s:%s", self.task_name, said, shown)

    def _is_version_of(self, other: "BenchmarkTask") -> bool:
        ours, theirs = self.benchmark, other.benchmark
        return ours.has_versions and (ours.name, self.options) == (theirs.name, other.options)

    @cached_property
    def _screen(self) -> skipping.Screen:
        return skipping.Screen(self.benchmark, self._loaded)

    @cached_property
    def _loaded(self) -> DataSet[Any]:
        key = (self.benchmark.data_name, self.options.model_dump_json())
        if key not in self.shared.data:
            self.shared.data[key] = data = load_whole(self.benchmark)
            skippable = bool(data.problems) and not data.unusable
            if not (skippable and self.options.skip_faulty):
                refuse(data.source, data.excused().faults, skippable=skippable)
            for note in data.described_notes():
                logger.warning("%s: %s", data.source, note)
            if data.unseen_columns:
                unseen = printable(", ".join(data.unseen_columns))
                logger.warning("%s: the model never sees the columns %s.", data.source, unseen)
        self.benchmark.fit_to(self.shared.data[key])
        return self.shared.data[key]

    @property
    def judge(self) -> Judge | None:
        if self.predict_only or not self.benchmark.uses_judge:
            return None
        key = self.options.model_dump_json(include={"judge", "judge_options", "judge_attempts"})
        if key not in self.shared.judges:
            self.shared.judges[key] = Judge.from_options(self.options)
        return self.shared.judges[key]

    @cached_property
    def corrector(self) -> Corrector:
        """This task's share of the user's corrections."""
        if (file := self.options.corrections) is None:
            return Corrector(self.task_name, self.benchmark, [])
        if file not in self.shared.corrections:
            tasks = [t for t in self.shared.tasks or [self] if t.options.corrections == file]
            names = [task.task_name for task in tasks]
            self.shared.corrections[file] = by_task(read_corrections(file), names)
        rows = self.shared.corrections[file][self.task_name]
        return Corrector(self.task_name, self.benchmark, rows)

    def check_corrections(self) -> None:
        """Try each row on the whole data, so that a trial with `--limit` finds every fault."""
        if not self.corrector.rows:
            return
        data = self._loaded
        problems = {problem.id: problem for problem in data.problems}
        self.corrector.check_ids(problems)
        mended = (problems[row.id] for row in self.corrector.rows if row.gold is not None)
        # A problem that cannot be posed is a fault of the data, which a run finds in its turn.
        items, _ = try_each(lambda p: (p.id, self.benchmark.item_as_set(p, data)), mended)
        self.corrector.mended_items(dict(items))

    def has_training_docs(self) -> bool:
        return False

    has_validation_docs = has_training_docs

    def has_test_docs(self) -> bool:
        return True

    def test_docs(self) -> list[dict[str, Any]]:
        return [{"id": problem.id} for problem in self.data.problems]

    def doc_iterator(
        self,
        *,
        rank: int = 0,
        limit: int | None = None,
        world_size: int = 1,
        samples: Sequence[int] | None = None,
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        ids = [problem.id for problem in self._select(limit, samples)]
        return ((place, {"id": ids[place]}) for place in self._places(ids, rank, world_size))

    def _places(self, ids: Sequence[str], rank: int, world_size: int) -> list[int]:
        """One rank's places among `ids`. Dropping a problem moves no other."""
        dropped = self.corrector.dropped_among(ids)
        kept = [place for place, name in enumerate(ids) if name not in dropped]
        share = selection.share_of([ids[p] for p in kept], self.benchmark.bundle, rank, world_size)
        return [kept[index] for index in share]

    def build_all_requests(
        self,
        *,
        limit: int | None = None,
        samples: Sequence[int] | None = None,
        rank: int = 0,
        world_size: int = 1,
        system_instruction: str | None = None,
        **_: object,  # `--cache_requests` would serve prompts made with other options.
    ) -> None:
        read_decoding(self.config.generation_kwargs)
        self.check_corrections()
        self.data = self._sound(wanted=max(samples) + 1 if samples else limit or None)
        self._name_left_out()
        chosen = self._select(limit, samples)
        ids = [problem.id for problem in chosen]
        self.corrector.note_outside(set(ids))
        dropped = self.corrector.dropped_among(ids)
        posed, faults = try_each(self._pose, (p for p in chosen if p.id not in dropped))
        refuse(self.data.source, faults, skippable=not self.options.skip_faulty)
        self.provenance = provenance.as_posed(
            self.benchmark, self.data, posed, self._derived, self.judge
        )
        if self.corrector.rows:
            items = self.corrector.mended_items({problem.id: problem.item for problem in posed})
            provenance.note_problems(self.provenance, items, list(dropped.values()))
        by_id = {problem.id: problem for problem in posed}
        self._posed = {place: by_id[ids[place]] for place in self._places(ids, rank, world_size)}
        if not self._posed:
            raise UserError(f"{self.task_name} has fewer problems than there are processes.")
        self._instances = [
            request
            for doc_id, problem in self._posed.items()
            for request in self._requests(doc_id, problem, system_instruction)
        ]

    def apply_filters(self) -> None:
        """Runs once, with every response in hand, so the judge's calls go out together."""
        for doc_id, requests in groupby(self._instances, key=lambda request: request.doc_id):
            record = self._record(doc_id, list(requests))
            self.corrector.mend_gold(record)
            self.records[record.id] = record
        if current_ledger().forecast:
            self._rehearse()
            return
        self._mend_verdicts()
        self._find_clusters()
        for request in self._instances:
            request.filtered_resps[self.filter_name] = str(request.resps[0])
        if self.predict_only:
            self.metrics = {name: {"bypass": 0.0} for name in self.records}
        else:
            self.score(list(self.records.values()))
        self.record_sent()

    def _mend_verdicts(self) -> None:
        if not self.corrector.rows:
            return
        changes = []
        for record in self.records.values():
            self.corrector.mend_verdicts(record)
            changes += provenance.changes_in(record)
        provenance.note_changes(
            self.provenance, list(chain.from_iterable(self.shared.gather(changes)))
        )

    def _rehearse(self) -> None:
        """A dry run has stand-ins for replies, so it ends before anything is scored."""
        if self.judge:
            rehearse_judge(self.benchmark, list(self.records.values()), self.judge)
        if self is self.shared.tasks[-1]:
            self.shared.end_dry_run()

    def rescore(self, records: Sequence[Record], provenance: Provenance) -> None:
        """Score the responses of an earlier run as if they had just arrived."""
        self.adopt(records, provenance)
        self.score(records)
        self.record_sent()

    def adopt(self, records: Sequence[Record], before: Provenance) -> None:
        """Take on an earlier run's problems, which `score` may then be given a few at a time."""
        self.data = DataSet(before.data.source, Pictures([], []), problems=list(records))
        self.records = {record.id: record for record in records}
        self._find_clusters()
        self.provenance = provenance.as_remarked(before, self.benchmark, self.judge)
        self.metrics = {name: {} for name in self.records}

    def _find_clusters(self) -> None:
        self.clusters = {name: cluster_of(self.benchmark, r) for name, r in self.records.items()}

    def score(self, records: Sequence[Record]) -> None:
        """The members of a bundle must come together."""
        by_id = {record.id: record for record in records}
        scores = score_records(self.benchmark, list(by_id.values()), self.judge)
        for name in self.provenance.derived.without if self.provenance.derived else ():
            scores = [{k: v for k, v in row.items() if k != name} for row in scores]
        self.records |= by_id
        self.metrics.update(zip(by_id, scores, strict=True))

    def record_sent(self) -> None:
        shares = self.shared.gather(provenance.sent_in(self.records.values()))
        provenance.note_sent(self.provenance, EffectiveDecoding.merged(shares))

    def process_results(self, doc: dict[str, Any], results: Sequence[str]) -> dict[str, float]:
        # What is written into `doc` here is logged as real JSON.
        doc.update(self.records[doc["id"]].model_dump())
        return self.metrics[doc["id"]]

    @property
    def filter_name(self) -> str:
        return "sample" if self.provenance.data.sample else "none"

    def aggregation(self) -> dict[str, Callable[..., float]]:
        if self.predict_only:
            return {"bypass": bypass_agg}
        values = {name: v for metrics in self.metrics.values() for name, v in metrics.items()}
        return {name: pooled if isinstance(v, Share) else mean for name, v in values.items()}

    def higher_is_better(self) -> dict[str, bool]:
        if self.predict_only:
            return {}
        metrics = (find_metric(self.benchmark.metrics, name) for name in self.aggregation())
        return {m.name: m.higher_is_better for m in metrics if m.higher_is_better is not None}

    def override_metric(self, metric_name: str) -> None:
        self.predict_only = True

    def set_config(self, key: str, value: Any, update: bool = False) -> None:
        super().set_config(key, one_limit(value) if key == "generation_kwargs" else value, update)

    def dump_config(self) -> dict[str, Any]:
        config: dict[str, Any] = super().dump_config()
        if not hasattr(self, "provenance"):
            return config
        config["metadata"]["mathflow"] = self.provenance.as_json()
        # Loggers such as W&B's look each of these up in every sample.
        rows = self.metrics.values()
        config["metric_list"] = [
            {"metric": metric.name}
            | {key: getattr(self.options, option) for key, option in metric.parameters.items()}
            for metric in (find_metric(self.benchmark.metrics, name) for name in self.aggregation())
            if all(metric.name in row for row in rows)
        ]
        if caveat := as_text(in_harness_table([self.provenance])):
            config["task_alias"] = f"{config.get('task_alias', self.task_name)} ({caveat})"
        return config

    def doc_to_target(self, doc: Mapping[str, Any]) -> str:
        return str(doc["item"]["gold"])

    def doc_to_text(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError("A problem has several prompts: see build_all_requests.")

    construct_requests = doc_to_text

    def _select(self, limit: int | None, samples: Sequence[int] | None) -> list[Any]:
        ids = [problem.id for problem in self.data.problems]
        places = selection.choose(self.task_name, ids, self.benchmark.bundle, limit, samples)
        return [self.data.problems[place] for place in places]

    def _pose(self, problem: Any) -> Posed:
        posed = self.benchmark.pose(problem, self.data)
        posed = self._with_plot_tool(posed) if self.options.plot_tool else posed
        return _instructed(posed, self.benchmark.templates.description(self.benchmark.doc(problem)))

    def _with_plot_tool(self, posed: Posed) -> Posed:
        if any(ask.prompt.tool for ask in posed.asks):  # It is this task's own protocol.
            self.benchmark.options = self.options.model_copy(update={"plot_tool": False})
        return replace(
            posed, asks=[replace(a, prompt=with_plot_tool(a.prompt)) for a in posed.asks]
        )

    def _requests(self, doc_id: int, posed: Posed, system: str | None) -> Iterator[Instance]:
        doc = {"id": posed.id, "item": posed.item.model_dump()}
        asks = product(range(self.options.repeats), _instructed(posed, system).asks)
        decoding = dict(self.config.generation_kwargs)
        for index, (draw, ask) in enumerate(asks):
            prompt = replace(ask.prompt, draw=draw) if draw else ask.prompt
            images = {"visual": [image.digest for image in prompt.images]}
            arguments = (TaskText.of(prompt), decoding, images)
            yield Instance("generate_until", doc, arguments, index, (self.task_name, doc_id, 1))

    def _record(self, doc_id: int, requests: Sequence[Instance]) -> Record:
        posed = self._posed[doc_id]
        repeats = self.options.repeats
        record = Record(id=posed.id, item=posed.item, attempts=[])
        for (draw, ask), request in zip(product(range(repeats), posed.asks), requests, strict=True):
            # Any later response is padding that evens out the ranks.
            trace = request.args[0].trace_of(request.resps[0])
            record.perception = trace.perception
            record.attempts.append(
                Attempt(
                    step=ask.step,
                    repeat=draw,
                    hint_states_answer=ask.hint_states_answer,
                    prompt=trace.prompt,
                    reply=trace.reply,
                    tool=trace.tool,
                )
            )
        return record


def _instructed(posed: Posed, system: str | None) -> Posed:
    """With `system` ahead of any system message that the benchmark has."""

    def instructed(prompt: Prompt) -> Prompt:
        ours = [part for message in prompt.history for part in message.parts]
        return replace(prompt, history=(Message.of("system", str(system), *ours),))

    asks = (replace(ask, prompt=instructed(ask.prompt)) for ask in posed.asks)
    return replace(posed, asks=list(asks)) if system else posed
