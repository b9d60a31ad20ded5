"""Write generated questions in the local layout of VAMPS."""

import hashlib
import json
from pathlib import Path
from random import Random
from typing import Any, Literal

from lm_eval_tasks.generated.graph_questions.question import Graph, GraphQuestion
from lm_eval_tasks.generated.graph_questions.topics import KINDS
from mathflow_models.errors import UserError
from mathflow_models.plotting import plot

GRAPH_QUESTIONS_VERSION = 1

_PICTURE = {
    "bounds": {"left": -6.5, "right": 6.5, "bottom": -5.5, "top": 5.5},
    "width": 640,
    "height": 540,
}


def make_question(seed: int, index: int) -> tuple[GraphQuestion, list[str | Graph]]:
    """A question and its options in order. It does not depend on how many others are made."""
    rng = Random(f"{seed}/{index}")
    question = KINDS[index % len(KINDS)](rng)
    options = rng.sample(question.wrong, 3)
    # Each label is right once in every four questions, so a constant guess scores a quarter.
    block, turn = divmod(index, 4)
    places = Random(f"{seed}/block {block}").sample(range(4), 4)
    options.insert(places[turn], question.right)
    return question, options


def write_graph_questions(out: Path, count: int, seed: int, language: Literal["en", "fa"]) -> Path:
    """Write `out/data.json` and `out/images/`, and return the path of the JSON file."""
    if language not in ("en", "fa"):
        raise UserError(f"The language must be en or fa, not {language!r}.")
    if count < 1:
        raise UserError(f"The number of questions must be at least 1, not {count}.")
    (out / "images").mkdir(parents=True, exist_ok=True)
    records = []
    for index in range(count):
        question, options = make_question(seed, index)
        records.append(
            {
                "id": f"graph-{seed}-{index + 1}",
                "qnum": index + 1,
                "question_text": question.english if language == "en" else question.persian,
                "answer": str(options.index(question.right) + 1),
                "original_image": _image(question.stem, out),
                "question_images": [],
                "visualization_images": [],
                "options": [
                    {
                        "label": str(label),
                        "text": option if isinstance(option, str) else "",
                        "image": _image(option, out),
                    }
                    for label, option in enumerate(options, 1)
                ],
                "difficulty": None,
                "provenance": {"docx": None, "start_paragraph_index": None},
                # Marks scores on these questions as samples, wherever the folder is copied.
                "generated": {"format": 1, "generator": GRAPH_QUESTIONS_VERSION, "seed": seed},
            }
        )
    path = out / "data.json"
    path.write_text(json.dumps(records, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
    return path


def _image(graph: Graph | str | None, out: Path) -> dict[str, Any] | None:
    if not isinstance(graph, Graph):
        return None
    result = plot({"expressions": [{"latex": f"y={graph.formula}"}], **_PICTURE}, panel=False)
    if result.png is None or not result.graphed:
        raise RuntimeError(f"Could not draw y={graph.formula}: {result.feedback}")
    # Named by content, so that a file name gives no answer away.
    path = f"images/{hashlib.sha256(result.png).hexdigest()[:16]}.png"
    (out / path).write_bytes(result.png)
    return {"content_type": "image/png", "ext": "png", "path": path}
