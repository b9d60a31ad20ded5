"""Fill the templates in `assets/`. Every value is escaped for the kind of file it goes into."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import yaml

from hub_upload.folder import write_text
from lm_eval_tasks.runs.escaping import markdown_text
from mathflow_models.errors import UserError

TAG = "lm-eval-mathflow"


def render(template: str, **values: object) -> str:
    """Fill one template of `assets/`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hub_upload", "assets"),
        autoescape=template.endswith(".html"),
        finalize=_for_markdown if template.endswith(".md") else None,
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    return environment.get_template(template).render(values, release=version(TAG))


def write_card(folder: Path, template: str, header: Mapping[str, Any], **values: object) -> None:
    """Write a folder's README.md: the front matter that is not empty, and then a template."""
    fields = {name: value for name, value in header.items() if value or value is False}
    text = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, width=1000)
    write_text(folder / "README.md", f"---\n{text}---\n\n{render(template, **values)}")


def read_header(folder: Path) -> dict[str, Any]:
    """The front matter of the card in a folder; empty if there is none."""
    from huggingface_hub import metadata_load

    try:
        return metadata_load(folder / "README.md") or {}
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        return {}


def licence_id(text: str) -> str:
    """What the user gave as --license, as the Hub spells it."""
    text = text.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", text):
        raise UserError(f"--license takes the Hub's id, such as mit or cc-by-4.0, not {text!r}.")
    return text


def _for_markdown(value: object) -> object:
    """Escape a value, unless `| safe` marks it as code, where a backslash would show."""
    return value if hasattr(value, "__html__") else markdown_text(value)
