"""Read problems in FlowVerse's layout, posed exactly as evaluation poses them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.flowverse import cot
from lm_eval_tasks.flowverse.benchmark import VERSIONS, FlowVerse, version_text
from lm_eval_tasks.flowverse.data import FlowVerseProblem, read_problem
from lm_eval_tasks.options import TaskOptions
from lm_eval_tasks.sources.rows import Row, RowError
from mathflow_models.hashing import digest
from mathflow_models.images import Image
from mathflow_models.perception import ei_message, rp_message
from training.data.files import ImageFiles, MissingImage
from training.data.samples import Entry, Sample, step_samples
from training.recipe import Kind, Version

# The other versions already show the RP, which the prompt says not to repeat.
_HIDE_RP = ("perception", "vision_dense")
_UNHINTED = TaskOptions(cot_steps="none")


def read_flowverse(
    row: Row, pictures: ImageFiles, versions: Sequence[Version], kinds: Collection[Kind]
) -> Entry:
    if not (problem := read_problem(row, defaultdict(list))):
        raise RowError("it has no answer")
    listed = row.get("statements")
    statements = Row(listed if isinstance(listed, dict) else {}, row.where)
    ei = "\n".join(statements.texts("ei") or filter(None, map(problem.texts.get, ("EC1", "EC2"))))
    rp = "\n".join(statements.texts("rp")) or problem.texts["IP"]
    images, samples = [], []
    for version in versions:
        image, text = _pose(problem, version, pictures)
        images.append(image)
        if ei:
            samples.append(Sample("ei", (ei_message(image, text),), ei))
        if rp and version in _HIDE_RP:
            # The pipeline gives the EI, unless that step is off; mathflow_perception does not.
            with_ei = int(digest([problem.id, version]), 16) % 2
            samples.append(Sample("rp", (rp_message([image], text, ei if with_ei else None),), rp))
        samples += step_samples([image], text, _single_steps(problem.steps))
    made = row.get("generated")
    return Entry(
        row.where,
        list(dict.fromkeys(images)),
        [sample for sample in samples if sample.kind in kinds],
        problem=version_text(problem, "raw"),
        texts=[version_text(problem, version) for version in ("raw", "text_centric")],
        generated_split=str(made.get("split")) if isinstance(made, dict) else None,
    )


def _pose(problem: FlowVerseProblem, version: Version, pictures: ImageFiles) -> tuple[Image, str]:
    field = "img_5" if version == "perception" else VERSIONS[version][1]
    if not field or problem.images[field] is None:
        raise MissingImage(f"it has no {field}")
    if version == "perception":
        return pictures.load(problem.images[field]), problem.texts["only_question"]
    prompt = FlowVerse(version, _UNHINTED).pose(problem, DataSet("", pictures)).asks[0].prompt
    return prompt.images[0], prompt.problem_text


def _single_steps(steps: Sequence[str]) -> list[str]:
    """The release may list each step together with all those before it."""
    so_far = pairwise(["", *cot.hints(steps, "paper")])
    return [step for before, after in so_far if (step := after.removeprefix(before).strip())]
