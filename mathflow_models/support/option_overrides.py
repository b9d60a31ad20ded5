"""Lay one set of options over another, without letting a key follow a role to a new address."""

from collections.abc import Collection, Mapping
from typing import Any

from mathflow_models.support.credentials import variables_in

_KEY = "api_key_env"
_OF_THE_SERVER = (_KEY, "endpoint_id", "price_in", "price_out")


def specialised(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The shared options, overlaid with those of a perception step or of a grid's entry.

    One with its own `base_url` is another server, and inherits no key, endpoint id or price.
    """
    return _inherited(shared, _moved_roles(shared, own), _OF_THE_SERVER) | dict(own)


def overridden(stored: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a file, overlaid with arguments.

    A new `base_url` may be the same server at another address, so only the key is dropped.
    """
    moved = [role for role in _moved_roles(stored, given) if f"{role}base_url" in stored]
    return _inherited(stored, moved, [_KEY]) | dict(given)


def _moved_roles(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """The prefixes, such as `inference_`, of the roles that `after` gives another address."""
    addresses = (name for name in after if name.endswith("base_url"))
    return [name.removesuffix("base_url") for name in addresses if after[name] != before.get(name)]


def _inherited(
    options: Mapping[str, Any], moved: Collection[str], tied: Collection[str]
) -> dict[str, Any]:
    """`options` without the `tied` ones of the roles that have moved, and without their secrets."""

    def has_moved(name: str, option: str) -> bool:
        role = name.removesuffix(option)
        # A perception step moves with `perception_`, unless it has an address of its own.
        follows = f"{role}base_url" not in options and role.startswith(tuple(moved))
        return name.endswith(option) and (role in moved or follows)

    kept = {}
    for name, value in options.items():
        if any(has_moved(name, option) for option in tied):
            continue
        if has_moved(name, "extra_body") and isinstance(value, dict):
            value = {key: field for key, field in value.items() if not variables_in({key: field})}
        kept[name] = value
    return kept
