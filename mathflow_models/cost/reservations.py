"""The most that one attempt at a call can cost."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from mathflow_models.chat import Usage
from mathflow_models.cost.tokens import most_prompt_tokens
from mathflow_models.engines.openai import model_traits
from mathflow_models.engines.openai.engine import OpenAIEngine
from mathflow_models.engines.roles import Call

# xAI and DashScope apply the token limit to the answer alone. A gateway that passes a call on to
# them is recognised by the names of the models that only they serve.
_XAI_REASONING = r"\bgrok-(?!2|3(?!-mini)|.*non-reasoning)"
_ONLY_ON_DASHSCOPE = r"\b(?:qwen|qwq|qvq).*-(?:max|plus|flash|turbo)\b"


class Unbounded(Exception):
    """Nothing limits the tokens that a reply is billed for. The message says why."""


@dataclass(eq=False)
class Reservation:
    """Stands for one attempt, from before it is sent until the ledger has settled it."""

    call: Call
    sent: Mapping[str, Any] | None = None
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
        if not (limit := (self.sent or role.sent(request)).get("max_tokens")):
            raise Unbounded(f"{role.prefix}extra_body takes the token limit away")
        # Only the first of `n` choices is read, but all are billed.
        choices = (request.decoding.extra or {}).get("n")
        each = int(limit) + _thinking_beyond_limit(self.call)
        return each * choices if isinstance(choices, int) and choices > 1 else each

    def most(self, known: Usage) -> float:
        """The most dollars, given those token counts that are known. Raises Unbounded."""
        prompt = known.prompt_tokens or most_prompt_tokens(self.call)
        completion = known.completion_tokens or self.limit
        return self.call.role.price.at_most(prompt, completion, batched=self.batched)


def _thinking_beyond_limit(call: Call) -> int:
    """The most tokens of reasoning that are billed on top of the token limit."""
    role, engine = call.role, call.role.engine
    if not isinstance(engine, OpenAIEngine):
        return 0
    fields = (call.request.decoding.extra or {}) | engine.options.extra_body
    options, model = engine.options.model_copy(update={"extra_body": fields}), engine.model.lower()
    reason = f"the token limit does not bound the reasoning of {role.spec}"
    if re.search(_XAI_REASONING, model) and options.reasoning_effort != "none":
        raise Unbounded(f"{reason}, and xAI has no setting that does")
    hosts = (urlsplit(url).hostname or "" for url in options.base_url.split("|"))
    at_alibaba = any(host.endswith(".aliyuncs.com") for host in hosts)
    on_dashscope = at_alibaba or re.search(_ONLY_ON_DASHSCOPE, model)
    if not (on_dashscope and model_traits.thinks(model, options)):
        return 0
    if not re.search(r"qwen-?[3-9]|qwen-(?:plus|flash|turbo)", model):
        raise Unbounded(f"{reason} on DashScope")
    budget = fields.get("thinking_budget")
    if not (isinstance(budget, int) and budget > 0):
        raise Unbounded(f"{reason} unless {role.prefix}extra_body has a thinking_budget")
    return budget
