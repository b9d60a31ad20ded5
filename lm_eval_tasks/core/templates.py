"""The keys of a task's YAML that turn a record into a question: `doc_to_text` and its kin.

Each is a field's name, a Jinja template or a function of the record's fields. Templates run in a
sandbox, and what they give is never rendered again.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from string import ascii_uppercase
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lm_eval_tasks.core.records import Item
from lm_eval_tasks.grading import Labels, resolve_gold, split_choices
from lm_eval_tasks.sources.rows import RowError, Spoilt, as_text
from mathflow_models.errors import UserError, suggestion
from mathflow_models.images import Image
from mathflow_models.support.yaml_files import QUOTES, lost_command

KEYS = ("doc_to_text", "doc_to_image", "doc_to_choice", "doc_to_target", "description")

Doc = Mapping[str, Any]
_Reader = Callable[[Doc], Any]


@dataclass(frozen=True, slots=True)
class Rendered:
    """A problem as one task shows it."""

    text: str
    images: list[Any]
    """Unread, for `Pictures.load`."""
    choices: list[str]
    gold: str
    gold_indices: list[int] | None
    skipped: Collection[int] = ()
    """The indices of the letters that have no option, whose `choices` are empty."""

    def item(self, images: Sequence[Image], **more: Any) -> Item:
        """The item for the grader. `images` are the loaded ones, and `more` any other fields."""
        fields = {"question": self.text, "gold": self.gold, "choices": self.choices}
        digests = [image.digest for image in images]
        return Item(**fields | more, gold_indices=self.gold_indices, images=digests)


class Templates:
    """A task's `doc_to_*` keys, compiled. `view` applies them to a record."""

    def __init__(self, config: Mapping[str, Any], changed: Collection[str] = ()) -> None:
        """`changed` are the keys in which `config` differs from the official task's."""
        self.changed = changed
        self._readers = {k: _reader(k, config[k]) for k in KEYS if config.get(k) not in (None, "")}

    def __contains__(self, key: str) -> bool:
        return key in self._readers

    def text(self, doc: Doc, key: str = "doc_to_text") -> str:
        """What `doc_to_text`, or another key, gives for a record."""
        value = self._read(key, doc)
        return value if type(value) is str else as_text(value, key)

    def description(self, doc: Doc) -> str:
        """The system message that the YAML's `description` adds, if it has one."""
        return self.text(doc, "description") if "description" in self else ""

    def view(self, doc: Doc, labels: Labels = "letters", *, adds_options: bool = True) -> Rendered:
        """Pose a record. It may hold the `gold_indices` that its loader found among its `choices`.

        `adds_options` is false if the benchmark lists no options after the text.
        """
        images = [image for image in _flat(self._read("doc_to_image", doc)) if image is not None]
        listed = self._read("doc_to_choice", doc) or []
        if not isinstance(listed, list | tuple) or len(listed) > len(ascii_uppercase):
            raise RowError("doc_to_choice must give a list of at most 26 options")
        choices = [as_text(choice, "an option") for choice in listed]
        gold, indices = self._gold(doc, choices, labels)
        skipped = [index for index, choice in enumerate(listed) if choice is None]
        text = self.text(doc)
        view = Rendered(text, images, choices, gold, list(indices) if indices else None, skipped)
        if {"doc_to_text", "doc_to_choice"} & set(self.changed):
            _check_letters_agree(view, _own_choices(doc), adds_options=adds_options)
        if "doc_to_target" in self.changed and not gold:
            raise RowError("doc_to_target gives no answer")
        if "doc_to_target" in self.changed and choices and not indices and gold.isdecimal():
            raise RowError(
                f"doc_to_target gives the text {gold}, which is no option. A position must be a "
                "number, as in '{{FIELD | int}}'"
            )
        if self.changed and not (view.text or images):
            raise RowError("doc_to_text and doc_to_image give nothing to ask")
        return view

    def _gold(
        self, doc: Doc, choices: list[str], labels: Labels
    ) -> tuple[str, Collection[int] | None]:
        target = self._read("doc_to_target", doc)
        gold = as_text(target, "doc_to_target")
        has_own_indices = "gold_indices" in doc and "doc_to_target" not in self.changed
        has_own_choices = "doc_to_choice" not in self.changed or choices == _own_choices(doc)
        if has_own_indices and has_own_choices:
            return gold, doc["gold_indices"]

        if has_own_indices and doc["gold_indices"]:
            # The record's label counts its own options, so the right ones are found by their text.
            right = [doc["choices"][index] for index in doc["gold_indices"]]
            if not choices:
                return ", ".join(right), None
            if any(choices.count(text) != 1 for text in right):
                raise RowError("doc_to_choice hides which option is right. Set doc_to_target too")
            indices = sorted(map(choices.index, right))
        elif not has_own_indices and choices and type(target) is int:
            if not 0 <= target < len(choices):
                raise RowError(f"doc_to_target gives {target}, but its options count from 0")
            indices = [target]
        else:
            return gold, resolve_gold(gold, choices, labels) if choices else None
        names = (ascii_uppercase[i] if labels == "letters" else str(i + 1) for i in indices)
        return ", ".join(names), indices

    def _read(self, key: str, doc: Doc) -> Any:
        try:
            return self._readers[key](doc) if key in self._readers else None
        except jinja2.exceptions.SecurityError as error:
            raise UserError(f"{key} reaches outside the template sandbox: {error}") from error
        except jinja2.UndefinedError as error:
            near = suggestion(str(error).partition(" ")[0].strip("'"), doc)
            raise RowError(f"{key}: {error}.{near} Its fields are {', '.join(doc)}") from error


def _own_choices(doc: Doc) -> list[str]:
    return [choice or "" for choice in doc.get("choices") or ()]


def _check_letters_agree(view: Rendered, own: Sequence[str], *, adds_options: bool) -> None:
    """Refuse a view whose gold counts other letters than those that the model is shown."""
    is_relettered = view.choices[: len(own)] != list(own)
    if is_relettered and own and _lists(view.text, own):
        raise RowError(
            "doc_to_choice changes options that stand in the question's text, so the gold would "
            "move and the prompt would not. Leave it as it was, or write a doc_to_text that lists "
            "the new options in place of the old"
        )
    if view.choices not in ([], own) and not adds_options and not _lists(view.text, view.choices):
        raise RowError(
            "doc_to_choice changes the options, but this task shows only doc_to_text, so the gold "
            "would move and the prompt would not. List them there too, as in `A. ...`"
        )
    if is_shuffled_in(view.text, view.choices):
        raise RowError(
            "doc_to_text lists the options in another order than doc_to_choice, whose letters the "
            "gold has. Give both the same order"
        )


def _lists(text: str, choices: Sequence[str]) -> bool:
    """Whether a text has each of these options after its letter."""
    return all(
        re.search(rf"(?<![A-Za-z]){letter}\W{{0,6}}{re.escape(choice)}(?![A-Za-z\d])", text)
        for letter, choice in zip(ascii_uppercase, choices, strict=False)
        if choice
    )


def is_shuffled_in(text: str, choices: Sequence[str]) -> bool:
    """Whether a text lists these very options under other letters."""
    inline = split_choices(text)[1]
    return inline != list(choices) and sorted(inline) == sorted(choices)


def _reader(key: str, spec: Any) -> _Reader:
    entries = spec if isinstance(spec, list) else [spec]
    for text in entries:
        if isinstance(text, str) and (command := lost_command(text)):
            raise UserError(f"in {key}, {command} became a control character. {QUOTES}")
    if callable(spec):
        return lambda doc: spec(dict(doc))
    if isinstance(spec, list) and key == "doc_to_image":
        readers = [_reader(key, entry) for entry in spec]
        return lambda doc: [read(doc) for read in readers]
    is_fixed_options = key == "doc_to_choice" and isinstance(spec, list)
    is_fixed_position = key == "doc_to_target" and isinstance(spec, int)
    if is_fixed_options or is_fixed_position:
        return lambda doc: spec
    if not isinstance(spec, str):
        raise UserError(
            f"{key} must be a field's name, a template in quotes or a !function, not {spec!r}."
        )
    if key != "description" and spec.isidentifier():
        return lambda doc: doc[spec] if spec in doc else _undefined(spec)
    try:
        run = _compiled(spec, as_value=key not in ("doc_to_text", "description"))
    except jinja2.TemplateSyntaxError as error:
        raise UserError(f"{key} is not a valid template: {error.message}") from error

    def read(doc: Doc) -> Any:
        try:
            return run(doc) if spec not in doc or key == "description" else doc[spec]
        except (ArithmeticError, LookupError, TypeError, ValueError, re.error) as error:
            raise RowError(f"{key} fails with {error!r}") from error

    return read


def _compiled(source: str, *, as_value: bool) -> _Reader:
    tokens = list(_sandbox().lex(source.strip()))
    frame = [kind for _, kind, _ in tokens if kind.endswith(("data", "_begin", "_end"))]
    if as_value and frame == ["variable_begin", "variable_end"]:
        inside = "".join(text for _, kind, text in tokens if kind not in frame)
        expression = _sandbox().compile_expression(inside, undefined_to_none=False)
        return lambda doc: _defined(expression(doc))
    template = _sandbox().from_string(source)

    def render(doc: Doc) -> str:
        # An empty field leaves no gap between the spaces on its two sides.
        runs = groupby(filter(None, template.generate(doc)))
        return "".join(piece if piece == " " else "".join(run) for piece, run in runs).strip()

    return render


@cache
def _sandbox() -> jinja2.Environment:
    sandbox = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, finalize=_printed)
    # lm-eval's templates have this filter too.
    sandbox.filters["regex_replace"] = lambda text, old, new, count=0: re.sub(
        old, new, text, count=count
    )
    return sandbox


def _printed(value: Any) -> Any:
    if isinstance(value, Spoilt):
        as_text(value, "a field")  # Raises, with the cause.
    return "" if value is None else _defined(value)


def _defined(value: Any) -> Any:
    """Fails for a missing field, even inside a list."""
    if isinstance(value, jinja2.Undefined):
        str(value)
    is_list = isinstance(value, list | tuple) or hasattr(value, "__next__")
    return list(map(_defined, value)) if is_list else value


def _undefined(name: str) -> None:
    raise jinja2.UndefinedError(f"{name!r} is undefined")


def _flat(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for entry in value for leaf in _flat(entry)]
    return [None if isinstance(value, str) and not value else value]
