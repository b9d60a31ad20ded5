"""Tasks that are not ours."""

import datasets
import PIL.Image


def stock_task(**changes):
    """An ordinary task of someone else's, with two images."""
    rows = datasets.Dataset.from_list([{"q": "Compare <image> with <image>.", "a": "same"}])
    return {
        "task": "theirs",
        "custom_dataset": lambda **_: {"test": rows},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "q",
        "doc_to_target": "a",
        "doc_to_image": lambda doc: [PIL.Image.new("RGB", (8, 8), (s, 0, 0)) for s in (1, 2)],
        "generation_kwargs": {"until": ["."], "max_gen_toks": 9},
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    } | changes
