"""The plots of the provided regime: the user's, the data's, or our own drawings."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Literal

from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.sources.locations import files_under, locate
from lm_eval_tasks.sources.rows import RowError
from lm_eval_tasks.vamps.data import VampsProblem, split_named_in
from lm_eval_tasks.vamps.options import VampsOptions
from mathflow_models.errors import UserError
from mathflow_models.images import Image

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")


class Visualizations:
    """The provided plots of a task. All come from one source, so that its score means one thing."""

    def __init__(self, data: DataSet[VampsProblem], split: str, options: VampsOptions) -> None:
        self._data, self._level = data, options.vamps_level
        self.source: Literal["folder", "data", "drawn"] = "drawn"
        if options.vamps_visualizations:
            self.source = "folder"
            self._files = _by_problem(options.vamps_visualizations, split, data)
        elif any(problem.visualizations for problem in data.problems):
            self.source = "data"

    def of(self, problem: VampsProblem) -> list[Image]:
        if self.source == "data":
            return [self._data.pictures.load(value) for value in problem.visualizations]
        if self.source == "folder":
            try:
                return [Image.from_file(path) for path in self._files.get(problem.id, ())]
            except UserError as error:
                raise RowError(str(error)) from error
        from lm_eval_tasks.vamps.figures import draw_question

        drawing = draw_question(problem.question, self._level)
        return [drawing] if drawing else []


def _by_problem(name: str, split: str, data: DataSet[VampsProblem]) -> dict[str, list[Path]]:
    """Files called ID.png or ID_N.png, leaving out those in another split's subfolder."""
    folder = locate(name, "vamps_visualizations")
    ids = {problem.id for problem in data.problems}
    files = defaultdict(list)
    for path in files_under(folder):
        within = split_named_in(path.parent.relative_to(folder).as_posix())
        owner = path.stem if path.stem in ids else re.sub(r"_\d+$", "", path.stem)
        if path.suffix.lower() in _SUFFIXES and within in (None, split) and owner in ids:
            files[owner].append(path)
    if not files:
        raise UserError(
            f"vamps_visualizations: {folder} has no image for any problem of {split}. Name each "
            f"after its problem, as in {data.problems[0].id}.png."
        )
    return files
