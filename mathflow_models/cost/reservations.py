"""The most that one attempt at a call can cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mathflow_models.chat import Usage
from mathflow_models.cost.tokens import most_prompt_tokens
from mathflow_models.engines import Call, Unbounded


@dataclass(eq=False)
class Reservation:
    """Stands for one attempt, from before it is sent until the ledger has settled it."""

    call: Call
    settings: Mapping[str, Any] | None = None
    """The decoding settings that the model gets, if they may differ from the role's."""
    batched: bool = False
    held: float = 0.0
    """The dollars that it takes of a cap, or would have to."""
    is_open: bool = False
    may_be_billed: bool = False

    @cached_property
    def limit(self) -> int:
        """The most tokens that the reply is billed for. Raises Unbounded."""
        role, request = self.call.role, self.call.request
        settings = self.settings or role.engine.effective_decoding(request)
        if not settings.get("max_tokens"):
            raise Unbounded(f"{role.prefix}extra_body takes the token limit away")
        each = int(settings["max_tokens"]) + role.engine.tokens_beyond_limit(request, role.prefix)
        # Only the first of `n` choices is read, but all are billed.
        choices = (request.decoding.extra or {}).get("n")
        return each * choices if isinstance(choices, int) and choices > 1 else each

    def most(self, known: Usage) -> float:
        """The most dollars, given those token counts that are known. Raises Unbounded."""
        prompt = known.prompt_tokens or most_prompt_tokens(self.call)
        completion = known.completion_tokens or self.limit
        return self.call.role.price.at_most(prompt, completion, batched=self.batched)
