"""The pipeline's own perception prompts, put to the inference model and scored by F1."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.catalog import Release
from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from lm_eval_tasks.core.formalgeo import formalgeo_folder
from lm_eval_tasks.core.records import Attempt, Item, Record, StoredVerdict
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.facts import (
    FACTS_VERSION,
    FactScore,
    number_recall,
    read_facts,
    score_facts,
    score_structure,
)
from lm_eval_tasks.metrics import Metric
from lm_eval_tasks.options import CommonOptions, Source
from lm_eval_tasks.perception.data import Diagram, load_diagrams
from lm_eval_tasks.sources.rows import RowError
from mathflow_models.errors import UserError
from mathflow_models.perception import abstains
from mathflow_models.perception_styles import FACTS, PerceptionPrompts
from mathflow_models.prompt import Prompt

logger = logging.getLogger(__name__)

# An attempt's `step` is its index here.
_STAGES = ("ei", "rp")


def score_stage(
    text: str, stage: str, facts: Mapping[str, Sequence[str]], question: str
) -> FactScore:
    """True facts of the other stage are beside the point, but not mistakes."""
    others = {fact for own in facts.values() for fact in own} - set(facts[stage])
    return score_facts(text, facts[stage], others | read_facts(question))


def structure_scores(item: Item, text: str) -> dict[str, float]:
    """The F1 of each kind of structure that the diagram or the text has, if the data gives it."""
    if not item.drawn:
        return {}
    circles = [circle.model_dump() for circle in item.drawn.drawn_circles]
    score = score_structure(text, item.drawn.drawn_lines, circles, item.question)
    return {f"{kind}_f1": f1 for kind, f1 in asdict(score).items() if f1 is not None}


class FactsOptions(CommonOptions):
    """Where the diagrams with known facts are."""

    prefix = "facts_"

    facts_data: Source = "sample"


def _is_formalgeo(source: str) -> bool:
    folder = formalgeo_folder(Path(source).expanduser())
    return bool(folder and (folder / "diagrams").is_dir())


class DiagramFacts(Benchmark[Diagram], parts_beside=True):
    """A test of perception: a model describes diagrams, and is scored on the facts it states."""

    name = "perception"
    version = 4
    release = Release(
        "Perception", "facts_data", leaves_out=True, rank=50, claims_source=_is_formalgeo
    )
    options_class = FactsOptions
    options: FactsOptions
    metrics = (
        *(Metric(f"{stage}_f1", f"{stage.upper()} F1") for stage in _STAGES),
        *(
            Metric(f"{stage}_{measure}", f"{stage.upper()} {measure}", "detail")
            for stage in _STAGES
            for measure in ("precision", "recall")
        ),
        Metric("number_recall", "Number recall"),
        Metric("wholly_right", "Wholly right", binary=True, about="needs an EI F1 of 1."),
        Metric("joined_f1", "Joined F1", about="is of the pairs of points on one stroke."),
        Metric("collinear_f1", "Collinear F1", "detail"),
        Metric("circles_f1", "Circles F1", "detail"),
        Metric("abstained", "Abstained", "detail", higher_is_better=None, binary=True),
    )
    prompts = FACTS.wording
    marks_facts = scores_follow_verdicts = True
    _asked = FACTS

    def ask_as_trained(self, prompts: PerceptionPrompts) -> None:
        if prompts.style == "tikz":
            raise UserError(
                "This checkpoint was trained to write TikZ code, in which the perception task "
                "cannot read facts. Score it as the perception model of a pipeline instead."
            )
        if prompts.style != "facts":
            logger.warning(
                "This checkpoint was trained with perception_style=%s, so only the EI in its "
                "captions is scored, and no RP.",
                prompts.style,
            )
        self._asked = prompts

    def wording(self) -> Mapping[str, str]:
        return self._asked.wording

    def caveat(self, items: Sequence[Item]) -> Caveat | None:
        return None if self._asked == FACTS else Caveat(CaveatKind.OWN_PROMPTS)

    def load(self) -> DataSet[Diagram]:
        return load_diagrams(self.data_source)

    def pose(self, problem: Diagram, data: DataSet[Diagram]) -> Posed:
        view = self.view(problem)
        if len(view.images) != 1:
            raise RowError(f"it needs exactly one image, and has {len(view.images)}")
        image = data.pictures.load(view.images[0])
        messages = [self._asked.ei_message(image, view.text)]
        if problem.facts["rp"] and self._asked.style == "facts":
            messages.append(self._asked.rp_message([image], view.text, None))
        item = Item(
            question=view.text,
            gold="; ".join(problem.facts["ei"]),
            images=[image.digest],
            facts=problem.facts,
            drawn=problem.drawn,
            tags=problem.tags,
        )
        asks = [Ask(Prompt(m.parts, perceive=False), step) for step, m in enumerate(messages)]
        return Posed(problem.id, item, asks)

    def steps_asked(self, problem_id: str, steps: int) -> Sequence[int]:
        return [0, 1] if steps else [0]

    def mark(self, item: Item, attempt: Attempt) -> StoredVerdict:
        score = score_stage(attempt.reply.spoken, _STAGES[attempt.step], item.facts, item.question)
        attempt.facts = asdict(score)
        if score.f1 == 1:
            return StoredVerdict(status="correct", rule="facts")
        return StoredVerdict(
            status="wrong" if score.matched or score.extra else "no_answer", rule="facts"
        )

    def scores(self, record: Record) -> dict[str, float]:
        item = record.item
        scores = {
            f"{_STAGES[attempt.step]}_{measure}": float((attempt.facts or {}).get(measure, 0))
            for attempt in record.attempts
            for measure in ("f1", "precision", "recall")
        }
        description = record.attempts[0].reply.spoken
        scores["wholly_right"] = float(scores["ei_f1"] == 1)
        scores["abstained"] = float(abstains(description))
        scores |= structure_scores(item, description)
        numbers = number_recall(description, item.facts["ei"], item.question)
        return scores if numbers is None else scores | {"number_recall": numbers}

    def describe_marking(self) -> dict[str, Any]:
        return {"fact_reader": FACTS_VERSION}
