"""Turn conversations into a transformers model's input tensors."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from mathflow_models.chat import Message, images_in
from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)


class PromptEncoder:
    """Wraps a vision model's processor or a text model's tokenizer."""

    def __init__(
        self, processor: Any, image_max_side: int | None, template_options: dict[str, Any]
    ) -> None:
        self._processor = processor
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self._sees = self.tokenizer is not processor
        self._max_side, self._template_options = image_max_side, template_options
        self.tokenizer.padding_side = "left"
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token
        added = self.tokenizer.added_tokens_decoder.values()
        special = {*self.tokenizer.all_special_tokens, *(t.content for t in added if t.special)}
        marks = sorted((token for token in special if len(token) > 1), key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, marks)) or r"(?!)")
        if not processor.chat_template:
            if self._sees:
                raise UserError(
                    f"{self.tokenizer.name_or_path} has no chat template, so images cannot be "
                    "placed in its prompts. Use its instruction-tuned version."
                )
            logger.warning("%s has no chat template; sending plain text.", processor.name_or_path)

    def encode(self, conversations: Sequence[Sequence[Message]]) -> Any:
        texts = [self._render(messages) for messages in conversations]
        # Templates of text models write their own start token; those of vision models may not.
        start = self.tokenizer.bos_token
        has_start = bool(start) and texts[0].startswith(start)
        add_start = not has_start and (self._sees or not self._processor.chat_template)
        arguments = {"padding": True, "return_tensors": "pt", "add_special_tokens": add_start}
        images = [[image.open(self._max_side) for image in images_in(m)] for m in conversations]
        if any(images):
            arguments["images"] = images
        return self._processor(text=texts, **arguments)

    def _render(self, messages: Sequence[Message]) -> str:
        if not self._processor.chat_template:
            return "\n\n".join(self._as_text(message.text()) for message in messages) + "\n\n"
        chat = [{"role": message.role, "content": self._content(message)} for message in messages]
        text: str = self._processor.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True, **self._template_options
        )
        return text

    def _content(self, message: Message) -> str | list[dict[str, str]]:
        if not self._sees:
            return self._as_text(message.text())
        return [
            {"type": "text", "text": self._as_text(part)}
            if isinstance(part, str)
            else {"type": "image"}
            for part in message.parts or ("",)
        ]

    def _as_text(self, text: str) -> str:
        """Break up control tokens: a stray `<image>` in a reply would crash the next model."""
        return self._special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)
