"""Score a model's EI on validation diagrams, as evaluation would."""

from collections.abc import Sequence
from typing import Any

import torch

from lm_eval_tasks.facts import score_facts
from mathflow_models.engines.hf.prompts import PromptEncoder
from training.data.samples import Sample


def ei_scores(model: Any, processor: Any, samples: Sequence[Sample]) -> list[float]:
    """One batch's F1. A reply is cut off once it is far longer than any of their targets."""
    encoder = PromptEncoder(processor, None, {})
    targets = [encoder.encode_reply(sample.messages, sample.target) for sample in samples]
    inputs = encoder.encode([sample.messages for sample in samples]).to(model.device, model.dtype)
    with torch.no_grad():
        written = model.generate(
            **inputs,
            max_new_tokens=2 * max(map(len, targets)) + 16,
            do_sample=False,
            repetition_penalty=1.0,
            use_cache=True,
            eos_token_id=sorted({targets[0][-1], encoder.tokenizer.eos_token_id}),
            pad_token_id=encoder.tokenizer.pad_token_id,
        )
    new = written[:, inputs["input_ids"].shape[1] :]
    replies = encoder.tokenizer.batch_decode(new, skip_special_tokens=True)
    pairs = zip(replies, samples, strict=True)
    return [score_facts(reply, sample.gold, sample.given).f1 for reply, sample in pairs]
