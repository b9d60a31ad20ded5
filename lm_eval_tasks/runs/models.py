"""What a run calls its models."""

from collections.abc import Mapping
from typing import Any

from lm_eval.utils import simple_parse_args_string

from mathflow_models.cost.usage import Bill
from mathflow_models.engines.weights import NAMING_ARGUMENTS

NAMING = (*NAMING_ARGUMENTS, "path")


def arguments_of(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """The `--model_args` in the `config` of a results file."""
    given = config.get("model_args") or {}
    return simple_parse_args_string(given) if isinstance(given, str) else given


def naming_argument(arguments: Mapping[str, Any]) -> str | None:
    return next((key for key in NAMING if arguments.get(key)), None)


def model_name(config: Mapping[str, Any]) -> str:
    """As the harness chooses, except that it makes up a random name where there is none."""
    key = naming_argument(arguments := arguments_of(config))
    return str(arguments[key] if key else config.get("model", "unnamed"))


def checkpoint_of(role: Mapping[str, Any]) -> Mapping[str, Any]:
    """A role's `model`, `weights` and `commit`, as far as they are known."""
    identity = role["identity"]
    # The `harness` engine is named after a stock backend, and its model is an argument.
    if key := naming_argument(arguments := identity.get("arguments", {})):
        return arguments[key] if isinstance(arguments[key], dict) else {"model": arguments[key]}
    return {**identity, "model": role["spec"].partition(":")[2]}


def role_names(role: Mapping[str, Any]) -> list[str]:
    """Those of its model, and of any adapter."""
    parts = filter(None, [checkpoint_of(role), role["identity"].get("adapter")])
    return [str(part.get("model") or f"local-{str(part.get('weights'))[:8]}") for part in parts]


def cost_in(results: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """None for a run that recorded none."""
    cost: Mapping[str, Any] | None = (results.get("config", {}).get("mathflow") or {}).get("cost")
    return cost


def with_cost(results: Mapping[str, Any], bill: Bill) -> dict[str, Any]:
    ours = {**(results["config"].get("mathflow") or {}), "cost": bill.as_json()}
    return {**results, "config": results["config"] | {"mathflow": ours}}
