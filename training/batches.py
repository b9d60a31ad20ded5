"""Samples to tensors, with a loss on the target alone."""

from collections.abc import Sequence
from typing import Any

import torch

from mathflow_models.engines.hf.prompts import PromptEncoder
from training.data.samples import Sample

IGNORED = -100


class Collator:
    """Prompts are encoded by the class that encodes them for the `hf:` engine."""

    def __init__(self, processor: Any) -> None:
        self._encoder = PromptEncoder(processor, None, {})

    def __call__(self, samples: Sequence[Sample]) -> dict[str, Any]:
        batch = dict(self._encoder.encode([sample.messages for sample in samples]))
        targets = [self._encoder.encode_reply(s.messages, s.target) for s in samples]
        real = batch["attention_mask"].bool()
        pad = self._encoder.tokenizer.pad_token_id
        # For each tensor with a value for every token: the target's values, and the padding's.
        continued = {
            "input_ids": (targets, pad),
            "attention_mask": ([[1] * len(target) for target in targets], 0),
            "mm_token_type_ids": ([[0] * len(target) for target in targets], 0),
        }
        for name in continued.keys() & batch.keys():
            endings, padding = continued[name]
            rows = zip(batch[name], real, endings, strict=True)
            batch[name] = _to_the_right([row[on].tolist() + end for row, on, end in rows], padding)
        # With every target at the right edge, only the last few positions need logits.
        batch["labels"] = _to_the_right([[IGNORED, *target] for target in targets], IGNORED)
        return batch | {"logits_to_keep": batch["labels"].shape[1], "use_cache": False}


def target_loss(outputs: Any, labels: Any, num_items_in_batch: Any = None) -> Any:
    """The mean over the target tokens of a whole step, however it is cut into batches."""
    logits, wanted = outputs.logits[:, :-1].flatten(0, 1).float(), labels[:, 1:].flatten()
    total = torch.nn.functional.cross_entropy(logits, wanted, ignore_index=IGNORED, reduction="sum")
    return total / ((wanted != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch)


def _to_the_right(rows: Sequence[list[int]], padding: int) -> Any:
    width = max(map(len, rows))
    return torch.tensor([[padding] * (width - len(row)) + row for row in rows])
