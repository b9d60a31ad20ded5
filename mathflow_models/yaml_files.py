"""Parse the YAML that users write: options, prompts and recipes."""

from typing import Any

import yaml

from mathflow_models.errors import UserError

_MAX_DEPTH = 50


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
        raise UserError(f"{name} is not valid YAML. Repair it here: {said}") from error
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
    return value
