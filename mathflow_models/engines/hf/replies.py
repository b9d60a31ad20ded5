"""Turn the tokens that a transformers model generates into text that keeps its reasoning apart."""

from collections.abc import Callable, Sequence
from typing import Any

from mathflow_models.engines.chat_template import REASONING_FIELDS
from mathflow_models.engines.hf.prompts import special_tokens
from mathflow_models.reasoning import open_block, part_reasoning, tags_in, without_tokens

# A stop string of white space shows in an answer only once something follows it.
_SLACK_TOKENS = 8


class ReplyReader:
    """Decodes a model's tokens, and tells when they have reached a stop string."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._special = tokenizer, special_tokens(tokenizer)

    def decode(self, tokens: Sequence[int]) -> str:
        """The text without special tokens, except for reasoning tags."""
        whole = self._tokenizer.decode(tokens, skip_special_tokens=False)
        if tags_in(whole):
            return without_tokens(whole, self._special)
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def read(self, tokens: Sequence[int], prompt: str) -> tuple[str, str | None]:
        """A reply's `text` and `reasoning`, ready for `Reply.settled`."""
        text = open_block(prompt) + self.decode(tokens)
        # Our tags come first, because some response templates take a cut-off thought for content.
        if tags_in(text) or not getattr(self._tokenizer, "response_template", None):
            return text, None
        try:
            parsed = self._tokenizer.parse_response(list(tokens), prefix=prompt)
        except ValueError:  # No part of such a reply is known to be its answer.
            return "", text
        reasoning = next(filter(None, map(parsed.get, REASONING_FIELDS)), None)
        return (parsed.get("content") or "", reasoning) if reasoning else (text, None)

    def has_stopped(self, stops: Sequence[str], tokens: Sequence[int], prompt: str) -> bool:
        """Whether the latest tokens have put one of `stops` in the answer, and not in a thought."""

        def holds_a_stop(text: str) -> bool:
            return any(stop in text for stop in stops)

        recent = max(len(stop.encode()) for stop in stops) + _SLACK_TOKENS
        if not holds_a_stop(self._tokenizer.decode(tokens[-recent:])):
            return False
        return holds_a_stop(part_reasoning(self.read(tokens, prompt)[0]).answer)

    def stopper(
        self, stops: Sequence[str], prompts: Sequence[str], width: int
    ) -> Callable[..., Any]:
        """`has_stopped` as a criterion for `generate`."""
        import torch

        def criterion(rows: Any, *_: object, **__: object) -> Any:
            beams, replies = len(rows) // len(prompts), enumerate(rows[:, width:].tolist())
            done = [self.has_stopped(stops, tokens, prompts[n // beams]) for n, tokens in replies]
            return torch.tensor(done, device=rows.device)

        return criterion
