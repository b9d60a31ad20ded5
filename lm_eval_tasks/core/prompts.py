"""Prompt wording: a benchmark's own, with a user's replacements."""

import re
from collections.abc import Mapping
from pathlib import Path

from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError, suggestion
from mathflow_models.support.yaml_files import parse_yaml

ANSWER_FORMATS = {
    "multi_choice": (
        'Reason step by step. Then end with a line "Answer: " followed by the letter of the '
        "right option."
    ),
    "free_form": (
        'Reason step by step. Then end with a line "Answer: " followed by the final value only.'
    ),
}


def load_wording(built_in: Mapping[str, str], file: str | None) -> dict[str, str]:
    """A benchmark's wording, with whatever the user's YAML `file` replaces of it."""
    if file is None:
        return dict(built_in)
    given = parse_yaml(read_text(Path(file).expanduser()), file)
    keys = f"The keys are {', '.join(built_in)}."
    if not isinstance(given, dict):
        raise UserError(f"{file} must hold `key: wording` lines. {keys}")
    for key, text in given.items():
        if key not in built_in:
            raise UserError(f"{file}: unknown key {key}.{suggestion(str(key), built_in)} {keys}")
        if not isinstance(text, str):
            raise UserError(f"{file}: the wording of {key} must be text. Put it in quotes.")
        for slot in re.findall(r"\{[a-z_]{4,}\}", built_in[key]):
            if slot not in text:
                raise UserError(f"{file}: the wording of {key} must hold {slot}.")
    return {**built_in, **given}


def fill(template: str, **slots: object) -> str:
    """Like `str.format`, but LaTeX's braces need no escaping."""
    return re.sub(r"\{(\w+)\}", lambda found: str(slots.get(found[1], found[0])), template)
