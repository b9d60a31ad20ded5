"""Which of a table's columns hold the question, the answer, the images and so on."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from string import ascii_lowercase
from typing import Any

from lm_eval_tasks.sources.discovery import NoRecords
from lm_eval_tasks.sources.pictures import IN_BASE64
from lm_eval_tasks.sources.rows import Embedded, Row, field_name
from mathflow_models.errors import UserError, suggestion

FIRST_OPTION = {"answer_index": 0, "answer_number": 1}
"""Roles for an answer that is an option's position, with the position of the first."""
ANSWERS = ("answer", *FIRST_OPTION)
# For each role, the columns that fill it unless the user names others.
USUAL = {
    "id": ("id",),
    "question": ("question",),
    "answer": ("answer",),
    "image": ("image", "images"),
    "choices": ("choices", "options"),
    "solution": ("steps", "solution_steps", "solution"),
}
_NUMBERED = {"image": r"image_?(\d+)", "solution": r"step_?(\d+)"}
_SEVERAL = ("image", "choices", "solution")
IMAGE_FILE = re.compile(r"\.(?:png|jpe?g|webp|gif|bmp|tiff?)\Z", re.IGNORECASE)
_IMAGE_COLUMN = re.compile(
    r"(?:image|img|figure|diagram|picture)s?_?(?:url|link|path|file|file_?name|name|id)?s?|[配附]?图片?"
)

Columns = dict[str, list[str]]
"""By role."""


def read_mapping(given: str | Mapping[str, Any]) -> Columns:
    """`role:column;role:column`, or a mapping. The column `none` leaves a role empty."""
    if isinstance(given, Mapping):
        listed = ((role, v if isinstance(v, list) else [v]) for role, v in given.items())
        pairs = [[role, str(name)] for role, names in listed for name in names]
    else:
        pairs = [re.split("[:：]", p, maxsplit=1) for p in re.split("[;；]", str(given)) if p]
    columns: Columns = {}
    for role, *named in pairs:
        if (role := field_name(role)) not in (roles := [*USUAL, *FIRST_OPTION]) or not named:
            raise ValueError(
                f"write ROLE:COLUMN with semicolons between, as in 'question:Text;image:File'. "
                f"The roles are {', '.join(roles)}"
            )
        columns.setdefault(role, []).extend(n.strip() for n in named if field_name(n) != "none")
        if role not in _SEVERAL and len(columns[role]) > 1:
            raise ValueError(f"{role} takes one column")
    if len(columns.keys() & set(ANSWERS)) > 1:
        raise ValueError(f"name only one of {', '.join(ANSWERS)}")
    return columns


def names_in(rows: Sequence[Row]) -> dict[str, str]:
    """Each column as it is matched, and as it is written."""
    written = dict.fromkeys(name for row in rows for name in row.fields)
    return {field_name(name): str(name).strip() for name in written}


def find_columns(source: str, rows: Sequence[Row], given: Columns) -> Columns:
    names = names_in(rows)
    has = f"Its columns are {', '.join(names.values())[:400]}."
    for name in (name for named in given.values() for name in named):
        if field_name(name) not in names:
            raise UserError(f"{source} has no column {name}.{suggestion(name, names)} {has}")
    taken = {field_name(name) for named in given.values() for name in named}
    free = [name for name in names if name not in taken]
    columns = {role: _usual(role, free) for role in USUAL} | given
    if given.keys() & FIRST_OPTION.keys():
        del columns["answer"]
    answered = any(map(columns.get, ANSWERS))
    if missing := [
        r for r, ok in (("question", columns["question"]), ("answer", answered)) if not ok
    ]:
        example = ";".join(f"{role}:COLUMN" for role in missing)
        raise NoRecords(
            f"{source} has no column {' or '.join(missing)}. {has} Rename it, or add --metadata "
            f"'custom_columns={example}'."
        )
    # Asking without a picture that the table holds would give a low score and no error.
    for name in () if "image" in given else others(rows, columns):
        is_named_so = not columns["image"] and _IMAGE_COLUMN.fullmatch(field_name(name))
        cells = [row.get(name) for row in rows]
        if any(map(holds_image, cells)) or (is_named_so and any(cells)):
            raise UserError(
                f"{source}: the column {name} holds images that would not be sent. Name each "
                f"column to send, as in --metadata 'custom_columns=image:{name}', or say "
                "image:none."
            )
    return columns


def others(rows: Sequence[Row], columns: Columns) -> list[str]:
    """The columns without a role, as they are written."""
    used = {field_name(name) for named in columns.values() for name in named}
    return [written for name, written in names_in(rows).items() if name not in used]


def holds_image(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(holds_image, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return bool(IMAGE_FILE.search(value.rstrip(" '\"]")) or IN_BASE64.match(value))
    return isinstance(value, Embedded)


def _usual(role: str, names: Sequence[str]) -> list[str]:
    plain = [name for name in USUAL[role] if name in names]
    found = (re.fullmatch(_NUMBERED[role], name) for name in names if role in _NUMBERED)
    numbered = [match[0] for match in sorted(filter(None, found), key=lambda m: int(m[1]))]
    if role == "image":
        return [*plain, *numbered]
    if role == "choices" and not plain:
        for start in ("", "option_", "choice_", "选项"):
            lettered = list(takewhile(names.__contains__, (start + c for c in ascii_lowercase)))
            if len(lettered) > 1:
                return lettered
    return numbered or plain[:1]
