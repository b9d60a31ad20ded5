"""The generated problems that a data option of `sample` stands for, cached at first use."""

from pathlib import Path
from typing import Literal

from lm_eval_tasks.sources.archives import build_once
from mathflow_models.support.storage import cache_folder


def sample_problems(count: int) -> Path:
    """A folder of problems with solution steps and six versions."""
    from lm_eval_tasks.generated import GENERATOR_VERSION, write_problems

    folder = cache_folder() / "generated" / f"problems-{GENERATOR_VERSION}-{count}"
    return build_once(folder, lambda out: write_problems(out, count, seed=0))


def sample_graph_questions(count: int, seed: int, language: Literal["en", "fa"]) -> Path:
    """A folder of questions about graphs, as one split."""
    from lm_eval_tasks.generated.graph_questions import (
        GRAPH_QUESTIONS_VERSION,
        write_graph_questions,
    )

    name = f"graph-questions-{GRAPH_QUESTIONS_VERSION}-{count}-{seed}-{language}"
    folder = cache_folder() / "generated" / name
    return build_once(folder, lambda out: write_graph_questions(out, count, seed, language))
