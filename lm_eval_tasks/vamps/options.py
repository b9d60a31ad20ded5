"""VAMPS's task options."""

from typing import Annotated, Literal

from pydantic import Field

from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.options import CommonOptions, OptionalSource, Source, Use

HUB_ID = "VAMPSBenchmark/VAMPS"


class VampsOptions(CommonOptions):
    """Where VAMPS's data is, the limits of its tool, and how its answers are found."""

    prefix = "vamps_"

    vamps_data: Source = HUB_ID
    vamps_prompts: OptionalSource = None
    vamps_extraction: Annotated[Literal["lenient", "strict"], Use.MARKING] = "lenient"
    vamps_max_screenshots: int = Field(4, ge=0)
    vamps_max_tokens: int | None = Field(None, ge=0)
    vamps_max_turns: int = Field(12, ge=1)
    vamps_require_plot: bool = False
    vamps_question_image: bool = True
    vamps_visualizations: OptionalSource = None
    vamps_level: Literal["curves", "marked", "labelled"] = "labelled"
    vamps_judge_images: Annotated[bool, Use.MARKING] = True

    @classmethod
    def idle_in(cls, provenance: Provenance) -> dict[str, str]:
        idle = {} if provenance.judge else {"vamps_judge_images": "there is no judge"}
        if not (provenance.visualizations and provenance.visualizations.source == "drawn"):
            idle["vamps_level"] = "no plots were drawn"
        if not provenance.variant.startswith("tool"):
            of_the_tool = ("vamps_max_screenshots", "vamps_max_turns", "vamps_require_plot")
            idle |= dict.fromkeys(of_the_tool, "this regime has no tool")
        return idle
