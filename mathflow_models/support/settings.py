"""Turn flat user options into checked, frozen settings."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from mathflow_models.errors import UserError, suggestion

_SECRET_NAME = re.compile(
    r"(?i)(?<![a-z])(?:(?:api)?(?:key|token|secret|password)|auth(?!ors?\b)[a-z]*|headers?)(?![a-z])"
)
# Options such as `add_bos_token` are about text, and are no secret.
_TOKENIZER_TOKEN = re.compile(r"(?<![a-z])(?:(?:[be]os|pad|think_end|max)_token|prefix_token_id)$")


class Settings(BaseModel):
    """The base of every group of options: frozen, and with no unknown names."""

    # The harness turns `revision=123` into a number before we see it.
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


_Model = TypeVar("_Model", bound=BaseModel)


def is_off(value: object) -> bool:
    """Whether a value means "none", in any of the forms that the harness may deliver."""
    return value is None or str(value).lower() in ("none", "off", "false")


def names_a_secret(name: str) -> bool:
    """Whether an option or an environment variable may hold a credential."""
    return _SECRET_NAME.search(_TOKENIZER_TOKEN.sub("", name)) is not None


def unknown_option(name: str, known: Iterable[str], advice: str = "") -> UserError:
    """The error for an option that does not exist, with the likeliest of the `known` ones."""
    if names_a_secret(name) and not name.endswith("_env"):
        return UserError(
            f"{name} is not accepted, because the harness writes options into its results file. "
            "Put the key in an environment variable and name that with <role>_api_key_env."
        )
    return UserError(f"Unknown option {name}.{suggestion(name, known)} {advice}".strip())


def parse_settings(kind: type[_Model], values: Mapping[str, Any], prefix: str = "") -> _Model:
    """Build `kind`, naming a bad option as the user typed it."""
    try:
        return kind.model_validate(dict(values))
    except ValidationError as error:
        faults = [
            f"Bad value for {prefix}{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        ]
        raise UserError(". ".join(dict.fromkeys(faults)) + ".") from None


def settings_among(kind: type[_Model], values: Mapping[str, Any], prefix: str = "") -> _Model:
    """As `parse_settings`, from only those of `values` that `kind` has."""
    own = {name: value for name, value in values.items() if name in kind.model_fields}
    return parse_settings(kind, own, prefix)


def with_prefix(values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """The options that start with `prefix`, without it."""
    return {key.removeprefix(prefix): v for key, v in values.items() if key.startswith(prefix)}
