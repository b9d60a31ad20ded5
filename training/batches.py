"""Turn samples into tensors, and compute the loss on their targets alone."""

from collections.abc import Sequence
from typing import Any

import torch

from mathflow_models.engines.hf.prompts import PromptEncoder
from training.data.samples import Sample

IGNORED = -100


class Collator:
    """Makes a batch of prompts and targets. Prompts are encoded as the `hf:` engine does it."""

    def __init__(self, processor: Any) -> None:
        self._encoder = PromptEncoder(processor, None, {})

    def __call__(self, samples: Sequence[Sample]) -> dict[str, Any]:
        batch = dict(self._encoder.encode([sample.messages for sample in samples]))
        targets = [self._encoder.encode_reply(s.messages, s.target) for s in samples]
        is_token = batch["attention_mask"].bool()
        pad = self._encoder.tokenizer.pad_token_id
        # For each tensor with a value for every token: the target's values, and the padding's.
        continued = {
            "input_ids": (targets, pad),
            "attention_mask": ([[1] * len(target) for target in targets], 0),
            "mm_token_type_ids": ([[0] * len(target) for target in targets], 0),
        }
        for name in continued.keys() & batch.keys():
            endings, padding = continued[name]
            prompts = [row[kept].tolist() for row, kept in zip(batch[name], is_token, strict=True)]
            rows = [prompt + ending for prompt, ending in zip(prompts, endings, strict=True)]
            batch[name] = _padded_left(rows, padding)
        # With every target at the right edge, only the last few positions need logits.
        batch["labels"] = _padded_left([[IGNORED, *target] for target in targets], IGNORED)
        return batch | {"logits_to_keep": batch["labels"].shape[1], "use_cache": False}


def target_loss(outputs: Any, labels: Any, num_items_in_batch: Any = None) -> Any:
    """The mean over the target tokens of a whole step, however it is cut into batches."""
    logits = outputs.logits[:, :-1].flatten(0, 1).float()
    wanted = labels[:, 1:].flatten()
    total = torch.nn.functional.cross_entropy(logits, wanted, ignore_index=IGNORED, reduction="sum")
    return total / ((wanted != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch)


def _padded_left(rows: Sequence[list[int]], padding: int) -> Any:
    width = max(map(len, rows))
    return torch.tensor([[padding] * (width - len(row)) + row for row in rows])
