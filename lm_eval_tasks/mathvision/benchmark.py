"""MathVision's prompts. Accuracy pools all problems."""

import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import ClassVar

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.catalog import Release
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.definition import Doc
from lm_eval_tasks.mathvision.data import MathVisionProblem, load_mathvision
from lm_eval_tasks.options import CommonOptions, OptionalSource, Source
from lm_eval_tasks.wording import ANSWER_FORMATS, fill, lettered, load_wording
from mathflow_models.prompt import Prompt

HUB_ID = "MathLLMs/MathVision"
WORDING = {
    "options": "Options:",
    "options_in_image": "The options {letters} are shown in the image.",
    **ANSWER_FORMATS,
}


class MathVisionOptions(CommonOptions):
    prefix = "mathvision_"

    mathvision_data: Source = HUB_ID
    mathvision_prompts: OptionalSource = None


def question_text(doc: Doc) -> str:
    """Several placeholders name the panels of the one picture, so the text keeps them.

    A lone one on its own line only marks where the picture stood.
    """
    question: str = doc["question"]
    if len(re.findall(r"<image\d+>", " ".join([question, *doc["choices"]]))) == 1:
        return re.sub(r"(?m)\n?^ *<image\d+> *$", "", question).strip()
    return question


class MathVision(Benchmark[MathVisionProblem]):
    name = "mathvision"
    version = 2
    release: ClassVar[Release] = Release(
        "MathVision",
        "mathvision_data",
        "MATH-Vision, by Wang et al. (arXiv:2402.14804)",
        sizes={"test": 3040, "testmini": 304},
        hub_id=HUB_ID,
    )
    options_class = MathVisionOptions
    options: MathVisionOptions
    rank = 30
    scores_follow_verdicts = True
    report = "lm_eval_tasks.mathvision.report:contents"
    layout = "lm_eval_tasks.mathvision.layout:LAYOUT"
    importer = "lm_eval_tasks.mathvision.importer:FORMATS"
    authors_format = "lm_eval_tasks.mathvision.authors:files"
    published = "lm_eval_tasks.mathvision.published:TABLES"

    def __init__(self, variant: str, options: MathVisionOptions) -> None:
        super().__init__(variant, options)
        self._wording = load_wording(WORDING, options.mathvision_prompts)

    def wording(self) -> Mapping[str, str]:
        return self._wording

    def load(self) -> DataSet[MathVisionProblem]:
        return load_mathvision(self.options.mathvision_data, self.variant)

    def recognises(self, data: DataSet[MathVisionProblem]) -> bool:
        """Many tables have a question, options and an answer."""
        return any(problem.tags["level"] and problem.tags["subject"] for problem in data.problems)

    def doc(self, problem: MathVisionProblem) -> Doc:
        indices = [ascii_uppercase.index(problem.answer)] if problem.choices else None
        return vars(problem) | problem.tags | {"gold_indices": indices}

    def pose(self, problem: MathVisionProblem, data: DataSet[MathVisionProblem]) -> Posed:
        view = self.view(problem)
        images = list(map(data.pictures.load, view.images))
        closing = self._wording["multi_choice" if view.choices else "free_form"]
        item = view.item(images, solution=problem.solution, tags=problem.tags)
        prompt = Prompt((*images, view.text, self._options_text(view.choices)), closing)
        return Posed(problem.id, item, [Ask(prompt)])

    def _options_text(self, choices: list[str]) -> str:
        if not choices:
            return ""
        if choices == list(ascii_uppercase[: len(choices)]):
            return fill(self._wording["options_in_image"], letters=", ".join(choices))
        return f"{self._wording['options']}\n{lettered(choices)}"
