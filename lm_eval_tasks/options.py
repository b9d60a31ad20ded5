"""Task options, as given with `--metadata key=value`."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from mathflow_models.engines import option_names
from mathflow_models.errors import UserError
from mathflow_models.settings import Settings, is_off, parse_settings, unknown_option, with_prefix

_OUR_PREFIXES = ("flowverse", "vamps", "mathverse", "mathvision", "facts_", "cot_", "judge")


def is_about_marking(name: str) -> bool:
    """Whether an option can change after generation, because no prompt depends on it."""
    return name.startswith("judge") or name in (
        "cot_alpha",
        "vamps_extraction",
        "vamps_judge_images",
    )


class TaskOptions(Settings):
    skip_faulty: bool = False

    flowverse_data: str = "MathFlow-ZJU/MathFlow"
    flowverse_images: str | None = None
    flowverse_prompts: str | None = None
    cot_alpha: float = Field(0.8, ge=0, le=1)
    cot_steps: Literal["all", "none", "sample"] = "all"
    cot_protocol: Literal["paper", "script"] = "paper"
    cot_seed: int = 0

    vamps_data: str = "VAMPSBenchmark/VAMPS"
    vamps_prompts: str | None = None
    vamps_extraction: Literal["lenient", "strict"] = "lenient"
    vamps_max_screenshots: int = Field(4, ge=0)
    vamps_max_tokens: int = Field(4096, ge=0)
    vamps_max_turns: int = Field(12, ge=1)
    vamps_require_plot: bool = False
    vamps_question_image: bool = True
    vamps_visualizations: str | None = None
    vamps_level: Literal["curves", "marked", "labelled"] = "labelled"
    vamps_judge_images: bool = True

    mathverse_data: str = "AI4Math/MathVerse"
    mathverse_prompts: str | None = None
    mathverse_query: Literal["cot", "direct"] = "cot"

    facts_data: str = "sample"

    mathvision_data: str = "MathLLMs/MathVision"
    mathvision_prompts: str | None = None

    judge: str | None = None
    judge_scope: Literal["undecided", "all"] = "undecided"
    judge_errors: bool = False
    judge_steps: bool = False
    judge_attempts: int = Field(3, ge=1, le=10)
    judge_options: dict[str, Any] = Field(default_factory=dict)
    """The `judge_<option>` entries, for the judge's engine."""

    @field_validator("cot_steps", mode="before")
    @classmethod
    def _none_is_a_choice(cls, value: object) -> object:
        return "none" if is_off(value) else value

    @field_validator("judge", mode="before")
    @classmethod
    def _none_is_no_judge(cls, value: object) -> object:
        return None if is_off(value) else value

    @field_validator("*", mode="before")
    @classmethod
    def _paths_are_text(cls, value: object) -> object:
        return value.__fspath__() if hasattr(value, "__fspath__") else value

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        """Metadata also holds the model's arguments and other tasks' options; those are skipped."""
        own = cls.model_fields.keys() - {"judge_options"}
        for_engine = {f"judge_{name}" for name in option_names()}
        for name in sorted(metadata.keys() - own - for_engine):
            near = get_close_matches(name.lower(), own | for_engine, 1, 0.85)
            if name.lower().startswith(_OUR_PREFIXES) or (near and name[0].lower() == near[0][0]):
                raise unknown_option(name, own | for_engine)
        values = {name: value for name, value in metadata.items() if name in own}
        engine = with_prefix({k: v for k, v in metadata.items() if k in for_engine}, "judge_")
        options = parse_settings(cls, values | {"judge_options": engine})
        changed = options.model_dump(exclude_defaults=True).keys() - {"judge_options"}
        idle = [name for name in metadata if name in for_engine or name in changed]
        if not options.judge and (idle := [name for name in idle if name.startswith("judge_")]):
            raise UserError(f"{idle[0]} needs a judge. Add judge=openai:MODEL or judge=hf:ID.")
        return options
