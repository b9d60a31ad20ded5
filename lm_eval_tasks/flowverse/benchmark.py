"""FlowVerse's versions, prompts and metrics."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.flowverse import cot
from lm_eval_tasks.flowverse.data import FlowVerseProblem, load_flowverse
from lm_eval_tasks.grading import split_choices, states_answer
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.records import Item, Record
from lm_eval_tasks.wording import ANSWER_FORMATS, fill, lettered, load_wording
from mathflow_models.chat import Part
from mathflow_models.images import Image
from mathflow_models.prompt import Prompt

# The release calls RP `IP`, and splits EI into `EC1` and `EC2`.
VERSIONS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "text_centric": (("DI", "IP", "EC1", "EC2", "only_question"), "img_1"),
    "text_limited": (("IP", "EC1", "EC2", "only_question"), "img_1"),
    "text_plus": (("fully_question", "IP"), None),
    "vision_dense": (("EC1", "EC2", "only_question"), "img_1"),
    "vision_centric": (("IP", "only_question"), "img_5"),
    "vision_primary": (("only_question",), "img_6"),
    "raw": (("question",), "raw"),
}
WORDING = {
    "options": "Options:",
    "hint": "A solution begins like this. Use these steps, and finish it.\n{steps}",
    **ANSWER_FORMATS,
}


class FlowVerse(Benchmark[FlowVerseProblem]):
    name = "flowverse"
    version = 2
    option_prefixes = ("flowverse_", "cot_")
    has_versions = True

    def __init__(self, variant: str, options: TaskOptions) -> None:
        super().__init__(variant, options)
        self._wording = load_wording(WORDING, options.flowverse_prompts)

    @property
    def data_name(self) -> str:
        return self.name

    def wording(self) -> Mapping[str, str]:
        return self._wording

    def load(self) -> DataSet[FlowVerseProblem]:
        return load_flowverse(self.options.flowverse_data, self.options.flowverse_images)

    def pose(self, problem: FlowVerseProblem, data: DataSet[FlowVerseProblem]) -> Posed:
        options, words = self.options, self._wording
        question = version_text(problem, self.variant)
        field = VERSIONS[self.variant][1]
        picture = problem.images[field] if field else None
        images = [] if picture is None else [data.pictures.load(picture)]
        body: tuple[Part, ...] = (*images, question, self._options_text(question, problem.choices))
        closing = words["multi_choice" if problem.choices else "free_form"]
        asks = [Ask(Prompt(body, closing))]
        hints = cot.hints(problem.steps, options.cot_protocol)
        for step in cot.steps_to_ask(len(hints), options.cot_steps, options.cot_seed, problem.id):
            hint = hints[step - 1]
            hinted = Prompt(body, f"{fill(words['hint'], steps=hint)}\n\n{closing}")
            asks.append(Ask(hinted, step, gives_away(hint, problem)))
        return Posed(problem.id, item_for(problem, self.variant, images), asks)

    def scores(self, record: Record) -> dict[str, float]:
        options = self.options
        unhinted, *hinted = (float(attempt.correct) for attempt in record.attempts)
        scores = super().scores(record)
        if options.cot_steps != "none":
            script = options.cot_protocol == "script"
            alpha = cot.script_alpha(record.item.steps) if script else options.cot_alpha
            scores["cot_e"] = cot.cot_e(unhinted, hinted, alpha)
        return scores

    def _options_text(self, question: str, choices: list[str]) -> str:
        if not choices or split_choices(question)[1] == choices:
            return ""
        return f"{self._wording['options']}\n{lettered(choices)}"


def item_for(problem: FlowVerseProblem, version: str, images: Sequence[Image]) -> Item:
    question, tags = version_text(problem, version), dict(problem.tags)
    if version == "text_plus":
        tags["differs_from_text_centric"] = question != version_text(problem, "text_centric")
    return Item(
        question=question,
        gold=problem.answer,
        choices=problem.choices,
        gold_indices=list(problem.gold_indices) if problem.gold_indices else None,
        images=[image.digest for image in images],
        solution=cot.hints(problem.steps, "paper")[-1] if problem.steps else problem.analysis,
        steps=len(problem.steps),
        tags=tags,
    )


def version_text(problem: FlowVerseProblem, version: str) -> str:
    fields = VERSIONS[version][0]
    if version == "text_plus" and (problem.generated or not problem.texts["fully_question"]):
        fields = VERSIONS["text_centric"][0]
    elif version == "raw" and not problem.texts["question"]:
        fields = ("DI", "EC1", "EC2", "only_question")
    return " ".join(filter(None, (problem.texts[field] for field in fields)))


def gives_away(hint: str, problem: FlowVerseProblem) -> bool:
    return _gives_away(hint, problem.answer, tuple(problem.choices), problem.gold_indices)


# Every version has the same hints.
@lru_cache(maxsize=2**17)
def _gives_away(
    hint: str, gold: str, choices: tuple[str, ...], gold_indices: tuple[int, ...] | None
) -> bool:
    return states_answer(hint, gold, choices or None, gold_indices=gold_indices)
