"""MathVision's prompts. Accuracy pools all problems."""

import re
from collections.abc import Mapping
from string import ascii_uppercase

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.mathvision.data import MathVisionProblem, load_mathvision
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.records import Item
from lm_eval_tasks.wording import ANSWER_FORMATS, fill, lettered, load_wording
from mathflow_models.prompt import Prompt

WORDING = {
    "options": "Options:",
    "options_in_image": "The options {letters} are shown in the image.",
    **ANSWER_FORMATS,
}


class MathVision(Benchmark[MathVisionProblem]):
    name = "mathvision"
    version = 2
    option_prefixes = ("mathvision_",)

    def __init__(self, variant: str, options: TaskOptions) -> None:
        super().__init__(variant, options)
        self._wording = load_wording(WORDING, options.mathvision_prompts)

    def wording(self) -> Mapping[str, str]:
        return self._wording

    def load(self) -> DataSet[MathVisionProblem]:
        return load_mathvision(self.options.mathvision_data, self.variant)

    def pose(self, problem: MathVisionProblem, data: DataSet[MathVisionProblem]) -> Posed:
        image, choices, question = (
            data.pictures.load(problem.image),
            problem.choices,
            problem.question,
        )
        # With several placeholders the one file is a stack of panels that bear their names, so
        # the text keeps them. A lone one on its own line only marks where the picture stood.
        if len(re.findall(r"<image\d+>", " ".join([question, *choices]))) == 1:
            question = re.sub(r"(?m)\n?^ *<image\d+> *$", "", question).strip()
        closing = self._wording["multi_choice" if choices else "free_form"]
        item = Item(
            question=question,
            gold=problem.answer,
            choices=choices,
            gold_indices=[ascii_uppercase.index(problem.answer)] if choices else None,
            images=[image.digest],
            solution=problem.solution,
            tags=problem.tags,
        )
        prompt = Prompt((image, question, self._options_text(choices)), closing)
        return Posed(problem.id, item, [Ask(prompt)])

    def _options_text(self, choices: list[str]) -> str:
        if not choices:
            return ""
        if choices == list(ascii_uppercase[: len(choices)]):
            return fill(self._wording["options_in_image"], letters=", ".join(choices))
        return f"{self._wording['options']}\n{lettered(choices)}"
