"""Parse the YAML that users write: options, prompts and recipes."""

import re
from typing import Any

import yaml

from mathflow_models.errors import UserError

_MAX_DEPTH = 50
_ESCAPES = dict(zip("\a\b\f\v\x1b\t\r\n", "abfvetrn", strict=True))
# Tabs and line ends are also meant as such, so they count only before the rest of a known command.
_LOST = re.compile(
    r"[\a\x08\f\v\x1b][a-z]+|\t(?:imes|ext[a-z]*|heta|an|riangle|frac|herefore)\b"
    r"|\r(?:ight[a-z]*|angle|ho)\b|\n(?:eq|abla|otin)\b(?!\.)"
)
QUOTES = "Between double quotes a backslash starts an escape, so use single quotes."


def lost_command(text: str) -> str | None:
    """The LaTeX command whose start a parser of YAML, JSON or Python took for an escape."""
    found = _LOST.search(text)
    return f"\\{_ESCAPES[found[0][0]]}{found[0][1:]}" if found else None


def parse_yaml(text: str | bytes, name: object) -> Any:
    """`name` says where the text came from."""
    too_deep = UserError(f"{name} is nested more than {_MAX_DEPTH} levels deep. Flatten it.")
    try:
        value = yaml.safe_load(text)
    except RecursionError:
        raise too_deep from None
    except yaml.reader.ReaderError as error:
        raise UserError(
            f"{name} has a character that YAML forbids, at {error.position}. Save it as UTF-8 YAML."
        ) from error
    except yaml.YAMLError as error:
        said = " ".join(str(error).split())
        advice = f" {QUOTES}" if "double-quoted" in said and "escape" in said else ""
        raise UserError(f"{name} is not valid YAML.{advice} Repair it here: {said}") from error
    except ValueError as error:
        raise UserError(
            f"{name} holds a number that is too long, or a date that does not exist. Put it in "
            "quotes."
        ) from error
    # What the parser can still read may be too deep for what follows, or may contain itself.
    level = [value]
    for _ in range(_MAX_DEPTH + 1):
        nested = (entry for entry in level if isinstance(entry, dict | list))
        inside = (entry.values() if isinstance(entry, dict) else entry for entry in nested)
        level = list({id(entry): entry for entries in inside for entry in entries}.values())
    if level:
        raise too_deep
    for token in yaml.scan(text):
        if not isinstance(token, yaml.ScalarToken) or token.style != '"':
            continue
        if command := lost_command(token.value):
            line = token.start_mark.line + 1
            raise UserError(f"{name}, line {line}: {command} became a control character. {QUOTES}")
    return value
