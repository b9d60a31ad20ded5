"""What a results file says of its models: their names, and what they cost."""

from collections.abc import Mapping
from typing import Any

from lm_eval.utils import simple_parse_args_string

from mathflow_models.cost import Bill
from mathflow_models.engines import NAMING_ARGUMENTS

IMPORTED = "imported"
"""What a results file has as its model's type, if another tool collected the responses."""

NAMING = (*NAMING_ARGUMENTS, "path")
"""The entries of `--model_args` that may name the model, in the order in which they count."""


def arguments_of(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """The `--model_args` in the `config` of a results file."""
    given = config.get("model_args") or {}
    return simple_parse_args_string(given) if isinstance(given, str) else given


def naming_argument(arguments: Mapping[str, Any]) -> str | None:
    """Which of these arguments names the model, if any does."""
    return next((key for key in NAMING if arguments.get(key)), None)


def model_name(config: Mapping[str, Any]) -> str:
    """The model's name as the harness chooses it, but never one that it made up at random."""
    arguments = arguments_of(config)
    key = naming_argument(arguments)
    return str(arguments[key] if key else config.get("model", "unnamed"))


def checkpoint_of(role: Mapping[str, Any]) -> Mapping[str, Any]:
    """A role's `model`, `weights` and `commit`, as far as they are known."""
    identity = role["identity"]
    # The `harness` engine is named after a stock backend, and its model is an argument.
    arguments = identity.get("arguments", {})
    if key := naming_argument(arguments):
        return arguments[key] if isinstance(arguments[key], dict) else {"model": arguments[key]}
    return {**identity, "model": role["spec"].partition(":")[2]}


def role_names(role: Mapping[str, Any]) -> list[str]:
    """The name of a role's model, and then that of its adapter if it has one."""
    parts = filter(None, [checkpoint_of(role), role["identity"].get("adapter")])
    return [str(part.get("model") or f"local-{str(part.get('weights'))[:8]}") for part in parts]


def pipeline_in(results: Mapping[str, Any]) -> Mapping[str, Any]:
    """What the mathflow model said of itself, such as its `roles`. Other models have no roles."""
    return results.get("config", {}).get("mathflow") or {}


def cost_in(results: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The bill that a results file records, if it has one."""
    return pipeline_in(results).get("cost")


def with_cost(results: Mapping[str, Any], bill: Bill) -> dict[str, Any]:
    """A copy of a results file's content, with this bill in place of its own."""
    ours = {**pipeline_in(results), "cost": bill.as_json()}
    return {**results, "config": results["config"] | {"mathflow": ours}}
