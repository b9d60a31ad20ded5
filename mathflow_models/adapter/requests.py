"""Read the harness's `generate_until` requests, from our tasks or from any other."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import PIL.Image

from mathflow_models.chat import SAMPLING, Decoding, DefaultLimit, Message, Part
from mathflow_models.errors import UserError, suggestion
from mathflow_models.images import Image
from mathflow_models.prompt import PLACEHOLDER, Prompt, PromptText
from mathflow_models.support.credentials import credential_in
from mathflow_models.support.settings import parse_settings

TOKEN_LIMIT_NAMES = ("max_new_tokens", "max_tokens", "max_completion_tokens", "max_gen_toks")


class ChatText(str):
    """A conversation that passed through `--apply_chat_template`; engines apply the real one."""

    @classmethod
    def of(cls, turns: Sequence[Mapping[str, str]]) -> Self:
        return cls(json.dumps(list(turns), ensure_ascii=False))


def read_decoding(gen_kwargs: Mapping[str, Any]) -> Decoding:
    """The harness's `generation_kwargs`, in any backend's spelling, as a `Decoding`."""
    given = {key: value for key, value in gen_kwargs.items() if value is not None}
    values = {name: given.pop(name) for name in SAMPLING if name in given}
    # The harness adds --gen_kwargs to a task's own settings, so a later spelling is the user's.
    if limits := [given.pop(name) for name in list(given) if name in TOKEN_LIMIT_NAMES]:
        values["max_tokens"] = limits[-1]
        values["open_limit"] = isinstance(limits[-1], DefaultLimit)
    stops = [*_stop_strings(given.pop("until", ())), *_stop_strings(given.pop("stop", ()))]
    match given.pop("do_sample", None):
        case False:
            values["temperature"] = 0.0
        case True:
            values["temperature"] = values.get("temperature") or 1.0
    for name in given:
        if hint := suggestion(name, [*SAMPLING, *TOKEN_LIMIT_NAMES, "do_sample"], cutoff=0.85):
            raise UserError(f"Unknown --gen_kwargs option {name}.{hint}")
    if fault := credential_in(given):
        raise UserError(f"--gen_kwargs: {fault}.")
    values |= {"stop": stops or None, "extra": given or None}
    return parse_settings(Decoding, values, "--gen_kwargs ")


def _stop_strings(value: str | Sequence[str]) -> list[str]:
    stops = [value] if isinstance(value, str) else value
    return [stop for stop in stops if stop]


def one_limit(gen_kwargs: Mapping[str, Any], where: str = "--gen_kwargs") -> dict[str, Any]:
    """Settings from one source, with the token limit spelt `max_gen_toks`. Two are refused.

    Stock backends disagree on which spelling wins.
    """
    limits = {k: v for k, v in gen_kwargs.items() if k in TOKEN_LIMIT_NAMES and v is not None}
    if len(set(map(str, limits.values()))) > 1:
        given = " and ".join(f"{name}={value}" for name, value in limits.items())
        raise UserError(f"{where} has several token limits, {given}. Keep one.")
    settings = {}
    for name, value in gen_kwargs.items():
        if name not in TOKEN_LIMIT_NAMES:
            settings[name] = value
        elif name in limits or not limits:  # A limit of None must not hide a real one.
            settings["max_gen_toks"] = value
    return settings


def greedy_repeats(remedy: str) -> UserError:
    """The error for several draws of a model that does not sample."""
    return UserError(
        "repeats would pay several times for one reply, because decoding is greedy. Add "
        f"{remedy}, without top_k=1, or leave out repeats."
    )


def read_prompt(arguments: Sequence[Any], item: str) -> Prompt:
    """The prompt in a request's arguments. On a task that is not ours, all of it is the problem."""
    context = arguments[0]
    if isinstance(context, PromptText):
        return context.prompt
    media = arguments[2] if len(arguments) > 2 else {}
    if media.get("audio"):
        raise UserError(f"{item} has audio, which the mathflow model cannot send.")
    visual = media.get("visual") or []
    if not isinstance(visual, list | tuple):
        visual = [visual]
    images = [_image(value, item) for value in visual if value is not None]
    turns = json.loads(context) if isinstance(context, ChatText) else [{"content": context}]
    history = tuple(Message.of(turn["role"], turn["content"]) for turn in turns[:-1])
    return Prompt(_interleave(turns[-1]["content"], images), history=history)


def _interleave(text: str, images: Sequence[Image]) -> tuple[Part, ...]:
    if not images:
        return (text,)
    pieces = text.split(PLACEHOLDER)
    if len(pieces) != len(images) + 1:
        return (*images, "".join(pieces))
    parts: list[Part] = [pieces[0]]
    for image, piece in zip(images, pieces[1:], strict=True):
        parts += [image, piece]
    return tuple(parts)


def _image(value: Any, item: str) -> Image:
    if isinstance(value, dict):
        value = value.get("bytes") or value.get("path")
    if isinstance(value, PIL.Image.Image):
        return Image.from_pil(value)
    if isinstance(value, bytes):
        return Image.from_bytes(value, f"The image of {item}")
    if isinstance(value, str | Path):
        return Image.from_file(Path(value))
    raise UserError(f"{item}: doc_to_image gave a {type(value).__name__}, which is not an image.")
