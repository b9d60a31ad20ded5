"""FlowVerse's declaration, prompts and metrics. Its versions differ in their YAML files."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

from lm_eval_tasks import catalog, cot
from lm_eval_tasks.benchmark import Benchmark, Posed
from lm_eval_tasks.catalog import Release
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.definition import Doc, View
from lm_eval_tasks.flowverse.data import FlowVerseProblem, load_flowverse
from lm_eval_tasks.flowverse.options import FlowVerseOptions
from lm_eval_tasks.flowverse.release import HUB_ID, SIZE
from lm_eval_tasks.grading import split_choices
from lm_eval_tasks.origin import Origin
from lm_eval_tasks.records import Item, Record
from lm_eval_tasks.wording import ANSWER_FORMATS, lettered, load_wording
from mathflow_models.images import Image
from mathflow_models.prompt import Prompt

WORDING = {"options": "Options:", "hint": cot.HINT, **ANSWER_FORMATS}


class FlowVerse(Benchmark[FlowVerseProblem]):
    name = "flowverse"
    version = 2
    release = Release(
        "FlowVerse",
        "flowverse_data",
        "FlowVerse, by the authors of MathFlow (arXiv:2503.16549)",
        sizes={"*": SIZE},
        hub_id=HUB_ID,
        images_option="flowverse_images",
        partial=True,
        leaves_out=True,
    )
    options_class = FlowVerseOptions
    options: FlowVerseOptions
    metrics = (cot.COT_E, *Benchmark.metrics)
    rank = 10
    has_versions = scores_follow_verdicts = True
    titles: ClassVar = {"flowverse_raw": "FlowVerse†"}
    report = "lm_eval_tasks.flowverse.report:contents"
    layout = "lm_eval_tasks.flowverse.layout:LAYOUT"
    importer = "lm_eval_tasks.flowverse.importer:import_flowverse"
    teacher = "lm_eval_tasks.flowverse.teacher:lesson"

    def __init__(self, variant: str, options: FlowVerseOptions) -> None:
        super().__init__(variant, options)
        self._wording = load_wording(WORDING, options.flowverse_prompts)

    @classmethod
    def idle_options(cls, origin: Origin) -> Mapping[str, str]:
        return cot.idle_options(origin.options)

    @property
    def data_name(self) -> str:
        return self.name

    def wording(self) -> Mapping[str, str]:
        return self._wording

    def load(self) -> DataSet[FlowVerseProblem]:
        return load_flowverse(self.options.flowverse_data, self.options.flowverse_images)

    def doc(self, problem: FlowVerseProblem) -> Doc:
        return {
            **problem.more,
            **problem.texts,
            **problem.images,
            "id": problem.id,
            "choices": problem.choices,
            "answer": problem.answer,
            "gold_indices": problem.gold_indices,
            "solution": problem.steps,
            "analyse": problem.analysis,
            "generated": problem.generated,
        }

    def pose(self, problem: FlowVerseProblem, data: DataSet[FlowVerseProblem]) -> Posed:
        view, words = self.view(problem), self._wording
        images = list(map(data.pictures.load, view.images))
        closing = words["multi_choice" if view.choices else "free_form"]
        prompt = Prompt((*images, view.text, self._options_text(view)), closing)
        item = self.item(problem, view, images)
        asks = cot.asks(prompt, problem.id, item, problem.steps, words["hint"], self.options)
        return Posed(problem.id, item, asks)

    def item(self, problem: FlowVerseProblem, view: View, images: Sequence[Image]) -> Item:
        tags = dict(problem.tags)
        if self.variant == "text_plus":
            centric = unhinted("text_centric").view(problem)
            tags["differs_from_text_centric"] = view.text != centric.text
        return view.item(
            images,
            solution=cot.hints(problem.steps, "paper")[-1] if problem.steps else problem.analysis,
            steps=len(problem.steps),
            tags=tags,
        )

    def steps_asked(self, problem_id: str, steps: int) -> Sequence[int]:
        options = self.options
        return [0, *cot.steps_to_ask(steps, options.cot_steps, options.cot_seed, problem_id)]

    def scores(self, record: Record) -> dict[str, float]:
        return super().scores(record) | cot.scores(record, self.options)

    def _options_text(self, view: View) -> str:
        if not view.choices or split_choices(view.text)[1] == view.choices:
            return ""
        return f"{self._wording['options']}\n{lettered(view.choices)}"


@cache
def unhinted(version: str) -> FlowVerse:
    return FlowVerse(version, FlowVerseOptions(cot_steps="none"))


def __getattr__(name: str) -> Any:
    """`VERSIONS` has each version's text fields and image field, as its YAML file gives them."""
    if name != "VERSIONS":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    tasks = catalog.tasks(FlowVerse.name)
    return {
        tasks[task].variant: (
            tuple(re.findall(r"{{(\w+)}}", tasks[task].config["doc_to_text"].split("else")[0])),
            next(iter(tasks[task].config["doc_to_image"]), None),
        )
        for task in (*catalog.members_of(FlowVerse.name), "flowverse_raw")
    }
