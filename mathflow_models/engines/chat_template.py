"""Whether and how a local model will think, read from its chat template.

This needs no transformers, which `vllm:` may have only in another environment, and which a run
that is wholly cached should not wait for.
"""

import json
import logging
import re
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mathflow_models.chat import DEFAULT_MAX_TOKENS, REASONING_MAX_TOKENS, Decoding, Reply
from mathflow_models.engines.weights import TOKENIZER_CONFIG, find_file, read_json
from mathflow_models.reasoning import closes_block, open_block, tags_in

logger = logging.getLogger(__name__)

REASONING_FIELDS = ("reasoning_content", "thinking")
"""The names that a `response_template` gives to the reasoning."""
_SWITCHED_OFF = {"enable_thinking": False, "thinking": False, "reasoning_effort": "none"}
_TRAINING_MARK = re.compile(r"\{%-?\s*(?:end)?generation\s*-?%\}")


class Thinking:
    """What a checkpoint's chat template and tokenizer say about its reasoning."""

    def __init__(
        self,
        place: str,
        revision: str | None,
        options: Mapping[str, Any],
        template: str | None = None,
    ) -> None:
        """`place` holds the tokenizer, and `options` go to its chat template or to `template`."""
        self._place = place
        self._revision = revision
        self.options = options
        self._template = template or self._stored_template()
        self.tags = tags_in(self._template)

    @cached_property
    def thinks(self) -> bool:
        """Whether the model will reason before it answers, under these options."""
        if not self.tags:
            off = any(self.options.get(name) == value for name, value in _SWITCHED_OFF.items())
            return self.has_response_template and not off
        if closes_block(self._prompt):
            return False
        # Magistral's default system prompt shows the tags. Qwen3 and Gemma 4 have a switch.
        shown = any(map(open_block, tags_in(self._prompt)))
        return shown or self._prompt != self._render({**self.options, **_SWITCHED_OFF})

    @cached_property
    def opened(self) -> str:
        """The tag with which prompts end, if they leave the model inside its reasoning."""
        return open_block(self._prompt) if self.tags else ""

    @cached_property
    def hides_tags(self) -> bool:
        """Whether skipping special tokens would glue the thought to the answer."""
        if not self.tags:
            return self.has_response_template
        special = (token for token, is_special in self.added_tokens.items() if is_special)
        return any(token in tag for token in special for tag in self.tags)

    @cached_property
    def added_tokens(self) -> dict[str, bool]:
        """Each added token, and whether it is special."""
        tokens = self._read("tokenizer.json").get("added_tokens") or (
            self._tokenizer_config.get("added_tokens_decoder", {}).values()
        )
        return {token["content"]: token["special"] for token in tokens}

    @cached_property
    def has_response_template(self) -> bool:
        """Whether the checkpoint itself says how to find the reasoning in a reply."""
        fields = (self._tokenizer_config.get("response_template") or {}).get("fields", {})
        return any(name in fields for name in REASONING_FIELDS)

    def default_max_tokens(self, context: Callable[[], object]) -> int:
        """The token limit for this model. `context` gives its context's length, if it is known."""
        # Half of the context stays for prompts, since one that leaves less room breaks a batch.
        if self.thinks and isinstance(length := context(), int):
            return max(DEFAULT_MAX_TOKENS, min(REASONING_MAX_TOKENS, length // 2))
        return DEFAULT_MAX_TOKENS

    def reopened(self, reply: Reply) -> Reply:
        """A reply with the prompt's tag put back, unless its reasoning is already apart."""
        if reply.reasoning or not self.opened:
            return reply
        return reply.model_copy(update={"text": self.opened + reply.text})

    def warn_of_unused_options(self) -> None:
        for name in self.options:
            if self._template and name not in self._template:
                _warn_once(f"The chat template of {self._place} has no {name}, which does nothing.")

    @cached_property
    def _prompt(self) -> str:
        prompt = self._render(self.options)
        if not prompt:
            _warn_once(
                f"The chat template of {self._place} fails on a plain question, so we cannot tell "
                "whether the model thinks. Check <role>_chat_template_kwargs."
            )
        return prompt

    def _render(self, options: Mapping[str, Any]) -> str:
        """A prompt as transformers would write it, or nothing if the template refuses."""
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = json.dumps
        given = {
            "messages": [{"role": "user", "content": "Hello."}],
            "add_generation_prompt": True,
            **dict.fromkeys(("bos_token", "eos_token"), ""),
            **dict.fromkeys(("tools", "documents")),
            "strftime_now": lambda _: "2000-01-01",
        }
        try:
            template = environment.from_string(_TRAINING_MARK.sub("", self._template))
            return template.render(given | dict(options))
        except (TemplateError, TypeError):  # Also from `raise_exception`, which is left undefined.
            return ""

    def _stored_template(self) -> str:
        if path := find_file(self._place, self._revision, "chat_template.jinja"):
            return path.read_text("utf-8", "replace")
        stored = (self._read("chat_template.json") or self._tokenizer_config).get("chat_template")
        if isinstance(stored, list):
            stored = {named["name"]: named["template"] for named in stored}.get("default")
        return stored or ""

    @cached_property
    def _tokenizer_config(self) -> dict[str, Any]:
        return self._read(TOKENIZER_CONFIG)

    def _read(self, file: str) -> dict[str, Any]:
        return read_json(self._place, self._revision, file)


def ran_out_of_context(reply: Reply, decoding: Decoding) -> bool:
    """Whether a reply was cut off before its token limit, by the end of the context."""
    used = reply.usage.completion_tokens
    return reply.truncated and used is not None and used < decoding.max_tokens


def warn_if_context_ended(model: str, reply: Reply, decoding: Decoding) -> None:
    if ran_out_of_context(reply, decoding):
        _warn_once(
            f"A reply of {model} was cut off by the end of its context, before max_tokens. Such "
            "replies count as truncated. Raise <role>_max_length, or shrink the images."
        )


@cache
def _warn_once(message: str) -> None:
    logger.warning(message)
