"""What a card or a leaderboard must say about each benchmark's release."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lm_eval_tasks.flowverse.release import SIZE as FLOWVERSE_SIZE
from lm_eval_tasks.options import TaskOptions


@dataclass(frozen=True)
class Release:
    title: str
    option: str
    """The task option that names its data."""
    credit: str | None = None
    licence: str | None = None
    """Only where the Hub's card has been seen."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Problems by variant, or under `*`, where the authors state them."""

    @property
    def hub_id(self) -> str | None:
        default = str(TaskOptions.model_fields[self.option].default)
        return None if default == "sample" else default

    def size(self, variant: str) -> int | None:
        return self.sizes.get(variant, self.sizes.get("*"))


RELEASES = {
    "flowverse": Release(
        "FlowVerse",
        "flowverse_data",
        "FlowVerse, by the authors of MathFlow (arXiv:2503.16549)",
        sizes={"*": FLOWVERSE_SIZE},
    ),
    "mathvision": Release(
        "MathVision",
        "mathvision_data",
        "MATH-Vision, by Wang et al. (arXiv:2402.14804)",
        sizes={"test": 3040, "testmini": 304},
    ),
    "mathverse": Release(
        "MathVerse",
        "mathverse_data",
        "MathVerse, by its authors (github.com/ZrrSkywalker/MathVerse)",
        sizes={"*": 788},
    ),
    "vamps": Release(
        "VAMPS", "vamps_data", "VAMPS, by its authors (arXiv:2606.04244)", "cc-by-nc-4.0"
    ),
    "perception": Release("Perception", "facts_data"),
}
