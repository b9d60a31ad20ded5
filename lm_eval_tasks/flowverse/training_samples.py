"""A FlowVerse record as material for training."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from lm_eval_tasks import catalog, cot_e
from lm_eval_tasks.core.training_samples import Lesson, MissingImage, Showing
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.flowverse.benchmark import unhinted
from lm_eval_tasks.flowverse.data import FlowVerseProblem, read_problem
from lm_eval_tasks.sources.pictures import Pictures
from lm_eval_tasks.sources.rows import Row, RowError


def lesson(row: Row, pictures: Pictures, versions: Sequence[str]) -> Lesson:
    if not (problem := read_problem(row, defaultdict(list))):
        raise RowError("it has no answer")
    statements, texts = row.part("statements"), problem.texts
    # The release may list each step together with all those before it.
    so_far = pairwise(["", *cot_e.hints(problem.steps, "paper")])
    return Lesson(
        problem.id,
        {version: _show(problem, version, pictures) for version in versions},
        ei="\n".join(statements.texts("ei") or filter(None, (texts["EC1"], texts["EC2"]))),
        rp="\n".join(statements.texts("rp")) or texts["IP"],
        steps=[step for before, after in so_far if (step := after.removeprefix(before).strip())],
        texts=[unhinted(version).view(problem).text for version in ("raw", "text_centric")],
    )


def _show(problem: FlowVerseProblem, version: str, pictures: Pictures) -> Showing:
    """`perception` is Vision Centric's picture with the bare question."""
    benchmark = unhinted("vision_centric" if version == "perception" else version)
    if not (images := benchmark.view(problem).images):
        config = catalog.tasks("flowverse")[f"flowverse_{benchmark.variant}"].config
        raise MissingImage(f"it has no {config['doc_to_image'][0]}")
    if version == "perception":
        return Showing(pictures.load(images[0]), problem.texts["only_question"], True)
    prompt = benchmark.pose(problem, DataSet("", pictures)).asks[0].prompt
    return Showing(prompt.images[0], prompt.problem_text, version == "vision_dense")
