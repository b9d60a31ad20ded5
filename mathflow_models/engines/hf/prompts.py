"""Turn conversations into a transformers model's input tensors."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError
from pydantic import Field

from mathflow_models.chat import Message, images_in
from mathflow_models.engines.hf.pixels import set_pixel_budget
from mathflow_models.errors import UserError
from mathflow_models.images import Image, squared
from mathflow_models.sign_reader.framing import framed
from mathflow_models.support.settings import Settings

logger = logging.getLogger(__name__)

SQUARE = "mathflow_square"
"""In a saved image processor: the side of the square that pictures are padded to."""
FRAMED = "mathflow_framed"
"""In a saved image processor: whether pictures are framed for a sign reader."""


class ImageOptions(Settings):
    """The options for pictures that a processor keeps when it is saved."""

    image_splitting: bool | None = None
    min_pixels: int | None = Field(None, gt=0)
    max_pixels: int | None = Field(None, gt=0)


def set_image_options(processor: Any, model: str, options: ImageOptions) -> None:
    images = processor.image_processor
    if options.min_pixels or options.max_pixels:
        set_pixel_budget(images, model, options.min_pixels, options.max_pixels)
    if options.image_splitting is not None:
        if not hasattr(images, "do_image_splitting"):
            raise UserError(f"{model} has no switch for splitting. Remove image_splitting.")
        images.do_image_splitting = options.image_splitting


def special_tokens(tokenizer: Any) -> re.Pattern[str]:
    added = tokenizer.added_tokens_decoder.values()
    special = {*tokenizer.all_special_tokens, *(token.content for token in added if token.special)}
    marks = sorted((token for token in special if len(token) > 1), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, marks)) or r"(?!)")


class PromptEncoder:
    """Renders and tokenises conversations, with a processor or a text model's tokenizer."""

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
        self._special = special_tokens(self.tokenizer)
        if not processor.chat_template:
            if self._sees:
                raise UserError(
                    f"{self.tokenizer.name_or_path} has no chat template, so images cannot be "
                    "placed in its prompts. Copy in the chat_template file of the model that it "
                    "was trained from, or use its instruction-tuned version."
                )
            logger.warning("%s has no chat template; sending plain text.", processor.name_or_path)

    def encode(self, conversations: Sequence[Sequence[Message]]) -> Any:
        texts = [self.render(messages) for messages in conversations]
        add_start = self._needs_start(texts[0])
        arguments = {"padding": True, "return_tensors": "pt", "add_special_tokens": add_start}
        images = [list(map(self._open, images_in(messages))) for messages in conversations]
        if any(images):
            arguments["images"] = images
        return self._processor(text=texts, **arguments)

    def _open(self, image: Image) -> Any:
        picture = image.open(self._max_side)
        if getattr(self._processor.image_processor, FRAMED, False):
            return framed(picture).picture
        side = getattr(self._processor.image_processor, SQUARE, None)
        return squared(picture, side) if side else picture

    @property
    def image_mark(self) -> str:
        return str(self._processor.image_token)

    def encode_image(self, image: Image) -> tuple[str, dict[str, Any]]:
        """The tokens that the processor writes for an image, and the tensors of its pixels."""
        inputs = self._processor(
            text=[self.image_mark],
            images=[[self._open(image)]],
            add_special_tokens=False,
            return_tensors="pt",
        )
        tokens = self.tokenizer.decode(inputs["input_ids"][0], clean_up_tokenization_spaces=False)
        names = [name for name in inputs if name.startswith(("pixel_", "image_grid"))]
        return tokens, {name: inputs[name] for name in names}

    def encode_text(self, messages: Sequence[Message], image_tokens: Sequence[str]) -> list[int]:
        """The `input_ids` of `encode`, given each image's tokens from `encode_image`."""
        text = self.render(messages)
        if image_tokens:
            pieces = zip(text.split(self.image_mark), [*image_tokens, ""], strict=True)
            text = "".join(piece + tokens for piece, tokens in pieces)
        return list(self.tokenizer.encode(text, add_special_tokens=self._needs_start(text)))

    def encode_reply(self, messages: Sequence[Message], reply: str) -> list[int]:
        """The tokens that a model must generate to give `reply`, its end-of-turn token included."""
        prompt = self.render(messages)
        whole = self.render([*messages, Message("assistant", (reply,))], open_turn=False)
        text = whole.removeprefix(prompt).rstrip()
        if not whole.startswith(prompt) or not self._special.search(text):
            text = self._as_text(reply) + self.tokenizer.eos_token
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _needs_start(self, text: str) -> bool:
        """Templates of text models write their own start token; those of vision models may not."""
        start = self.tokenizer.bos_token
        has_start = bool(start) and text.startswith(start)
        return not has_start and (self._sees or not self._processor.chat_template)

    def render(self, messages: Sequence[Message], open_turn: bool = True) -> str:
        if not self._processor.chat_template:
            return "\n\n".join(self._as_text(message.text()) for message in messages) + "\n\n"
        chat = [{"role": message.role, "content": self._content(message)} for message in messages]
        try:
            text: str = self._processor.apply_chat_template(
                chat, tokenize=False, add_generation_prompt=open_turn, **self._template_options
            )
        except TemplateError as error:
            raise UserError(
                f"The chat template of {self.tokenizer.name_or_path} refuses the conversation: "
                f"{error}. Check <role>_chat_template_kwargs and any system instruction."
            ) from error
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
