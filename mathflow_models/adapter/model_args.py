"""`--model_args` to a pipeline. Everything is checked here, before any weights load."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from mathflow_models.engines.roles import EnginePool, Role, option_names
from mathflow_models.engines.weights import local_name, read_json
from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.pipeline import Pipeline
from mathflow_models.support.inheritance import overridden, specialised
from mathflow_models.support.manifest import EI_ONLY
from mathflow_models.support.settings import (
    Settings,
    is_off,
    settings_among,
    unknown_option,
    with_prefix,
)
from mathflow_models.support.yaml_files import parse_yaml

_STEPS = ("perception_ei", "perception_rp")
# Longest first, since `perception_` also begins the options of the two steps.
ROLES = (*_STEPS, "perception", "inference")


class RunOptions(Settings):
    model: str | None = None
    inference_sees_images: bool = False
    dry_run: bool = False
    max_cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    keep_loaded: bool = False
    device: str | None = None
    batch_size: int | None = None
    trust_remote_code: bool | None = None


def is_model_option(name: str) -> bool:
    of_roles = (f"{role}_{option}" for role in ROLES for option in option_names())
    return name in (*ROLES, *RunOptions.model_fields.keys() - {"model"}, *of_roles)


def with_config_file(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Merge in the YAML file named by `config`. Arguments win over the file."""
    given = dict(arguments)
    if "config" not in given:
        return given
    path = Path(str(given.pop("config"))).expanduser()
    with os_errors_as(f"Cannot read the config file {path}"):
        stored = parse_yaml(path.read_bytes(), f"The config file {path}")
    if not isinstance(stored, dict):
        raise UserError(f"{path} must hold `option: value` lines, such as `inference: hf:ID`.")
    return overridden({str(key): value for key, value in stored.items()}, given)


def run_options(arguments: Mapping[str, Any]) -> RunOptions:
    return settings_among(RunOptions, arguments)


def build_pipeline(arguments: Mapping[str, Any], run_seed: int = 0) -> Pipeline:
    options = _by_role(arguments)
    run = run_options(arguments)
    if is_off(arguments.get("inference")):
        raise UserError(
            "Name the model that solves: inference=hf:ID_OR_FOLDER or inference=openai:MODEL."
        )
    defaults = run.model_dump(
        include={"device", "batch_size", "trust_remote_code"}, exclude_none=True
    )
    pool = EnginePool(defaults, run_seed)
    specs = {step: arguments.get(step, arguments.get("perception")) for step in _STEPS}
    specs = {step: spec for step, spec in specs.items() if not is_off(spec)}
    revision = (options["perception"] | options["perception_rp"]).get("revision")
    if "perception_rp" not in arguments and len(specs) == 2 and _ei_only(arguments, revision):
        del specs["perception_rp"]
    _check_all_apply(options, specs)
    if "inference_sees_images" in arguments and not (run.inference_sees_images or specs):
        raise UserError(
            "inference_sees_images=false needs a perception model: without one, the inference "
            "model is sent the images. Add perception=ENGINE:MODEL, or remove the option."
        )
    steps = {step: _step(pool, step, spec, options) for step, spec in specs.items()}
    return Pipeline(
        inference=pool.role("inference", arguments["inference"], options["inference"]),
        ei=steps.get("perception_ei"),
        rp=steps.get("perception_rp"),
        inference_sees_images=run.inference_sees_images,
    )


def _ei_only(arguments: Mapping[str, Any], revision: str | None) -> bool:
    """Whether the perception model's checkpoint says that it was never taught RP."""
    engine, _, model = str(arguments["perception"]).strip().partition(":")
    with suppress(UserError):  # The engine's own check reports it.
        return engine == "hf" and EI_ONLY in read_json(local_name(model), revision, "config.json")
    return False


def _by_role(arguments: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    rest = {k: v for k, v in arguments.items() if k not in (*ROLES, *RunOptions.model_fields)}
    options = {}
    for role in ROLES:
        mine = with_prefix(rest, f"{role}_")
        options[role] = {name: value for name, value in mine.items() if name in option_names()}
        rest = {k: v for k, v in rest.items() if k not in {f"{role}_{n}" for n in options[role]}}
    for name in rest:
        if name in option_names():
            raise UserError(f"{name} needs a role: write inference_{name} or perception_{name}.")
        known = [f"{role}_{option}" for role in ROLES for option in option_names()]
        raise unknown_option(
            name,
            [*ROLES, *RunOptions.model_fields, "config", *known],
            "Task options belong in --metadata.",
        )
    return options


def _check_all_apply(options: Mapping[str, Mapping[str, Any]], specs: Mapping[str, Any]) -> None:
    """An option that nothing uses is a mistake, and may hide a run of the wrong kind."""
    usable = {step: option_names(specs[step]) if step in specs else set() for step in _STEPS}
    usable["perception"] = set().union(*usable.values())
    for role, names in usable.items():
        for name in sorted(options[role].keys() - names):
            why = "does not apply to that engine" if names else f"is set, but {role} has no model"
            raise UserError(f"{role}_{name} {why}. Remove it, or set {role}=ENGINE:MODEL.")


def _step(pool: EnginePool, step: str, spec: Any, options: Mapping[str, Mapping[str, Any]]) -> Role:
    own = options[step]
    shared = {k: v for k, v in options["perception"].items() if k in option_names(spec)}
    return pool.role(
        step, spec, specialised(shared, own), prefix=f"{step}_" if own else "perception_"
    )
