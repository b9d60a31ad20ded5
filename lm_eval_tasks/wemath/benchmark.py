"""We-Math's declaration, prompt and scores."""

from collections.abc import Sequence
from typing import ClassVar

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.catalog import Release
from lm_eval_tasks.core.records import Record
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.metrics import Metric
from lm_eval_tasks.options import CommonOptions, OptionalSource, Source
from lm_eval_tasks.sources.known_releases import KnownContent
from lm_eval_tasks.wemath import mastery
from lm_eval_tasks.wemath.data import WeMathProblem, load_wemath, members
from mathflow_models.prompt import Prompt

HUB_ID = "We-Math/We-Math"
REVISION = "527c44d4d94c4e3c7c98157460146a8b18c8420a"
# The two releases in We-Math/We-Math on GitHub differ only in how they spell some ids.
KNOWN = KnownContent(
    ("question", "option", "answer"),
    records={"testmini": {"3fa4023362def1fb02c0cdb12ca4670deefe878e7fbe47db8b6305b7965cea55"}},
    pictures={"testmini": "3a2e48a88f9b049adb783e051116ac9c305351e9f97fbd9d7b3b8e4e88b21150"},
)

# The authors' scripts read the answer from this form.
WORDING = {
    "multi_choice": (
        "Say briefly how you get there, and choose one option by its letter. Use this form:\n"
        "<Thought process>: <<your thought process>> <Answer>: <<your option>>"
    )
}


class WeMathOptions(CommonOptions):
    """Where We-Math's data is, and any other wording for it."""

    prefix = "wemath_"

    wemath_data: Source = HUB_ID
    wemath_prompts: OptionalSource = None


class WeMath(Benchmark[WeMathProblem], parts_beside=True):
    """We-Math: each problem is scored together with the steps that it is made of."""

    name = "wemath"
    version = 2
    release = Release(
        "We-Math",
        "wemath_data",
        "We-Math, by Qiao et al. (arXiv:2407.01284)",
        "cc-by-nc-4.0",
        sizes={"testmini": 1740},
        hub_id=HUB_ID,
        revision=REVISION,
        known=KNOWN,
        terms="It may not be used commercially.",
        rank=34,
    )
    options_class = WeMathOptions
    options: WeMathOptions
    metrics = (
        Metric(
            "strict",
            "Strict",
            about="gives 1 for a problem that is right with all of its steps, and 0.5 if only "
            "the steps are.",
        ),
        Metric("loose", "Loose", about="is content with one right step beside a right problem."),
        *Benchmark.metrics,
    )
    adds_options = False
    prompts = WORDING
    tags: ClassVar = {"steps": "Steps", "part": "Part", "concept": "Concept"}
    scores_follow_verdicts = True

    def load(self) -> DataSet[WeMathProblem]:
        return load_wemath(self.data_source)

    def pose(self, problem: WeMathProblem, data: DataSet[WeMathProblem]) -> Posed:
        view = self.view(problem)
        images = list(map(data.pictures.load, view.images))
        item = view.item(images, question=problem.question, tags=problem.tags)
        return Posed(
            problem.id, item, [Ask(Prompt((*images, view.text), self._wording["multi_choice"]))]
        )

    @classmethod
    def bundle(cls, problem_id: str) -> Sequence[str]:
        return members(problem_id)

    def bundle_scores(self, members: Sequence[Record]) -> dict[str, float]:
        return {name: mastery.CREDIT[mastery.kind_of(members, name)] for name in mastery.STANDARDS}
