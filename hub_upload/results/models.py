"""What a submission may say about a model: its name, its weights' hash and plain settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hub_upload.results.submission import System
from lm_eval_tasks.runs.models import (
    arguments_of,
    checkpoint_of,
    model_name,
    naming_argument,
    role_names,
)
from lm_eval_tasks.runs.privacy import is_path, last_part
from mathflow_models.adapter.requests import read_decoding
from mathflow_models.support.hashing import fingerprint

_PLAIN = (
    *("max_tokens", "temperature", "top_p", "top_k", "repetition_penalty", "seed"),
    *("reasoning_model", "reasoning_effort", "dtype", "max_length", "prompt_hash"),
    *("image_max_side", "image_detail", "image_splitting", "min_pixels", "max_pixels"),
)
# What names a model, or says only where it was served.
_NOT_SETTINGS = ("spec", "identity", "engine", "model", "weights", "commit", "endpoint")
_STEPS = {"perception_ei": "EI", "perception_rp": "RP"}


def system_of(results: Mapping[str, Any]) -> dict[str, Any]:
    config = results["config"]
    if "roles" not in (ours := config.get("mathflow") or {}):
        return {"roles": {"inference": _stock_model(config)}}
    return {
        "roles": {name: model_of(role) for name, role in ours["roles"].items()},
        "inference_sees_images": ours["inference_sees_images"],
        "perception_prompts": ours["perception_prompt_hash"],
    }


def model_of(role: Mapping[str, Any]) -> dict[str, Any]:
    identity, checkpoint = role["identity"], checkpoint_of(role)
    model, *adapter = role_names(role)
    name = "+".join([_public_name(model, local="weights" in checkpoint), *map(last_part, adapter)])
    settings = _settings({**identity, **role})
    for part in sorted(identity.keys() & {"adapter", "processor"}):
        settings[part] = identity[part].get("weights") or identity[part].get("commit")
    return {
        "engine": role["spec"].partition(":")[0],
        "name": name,
        "weights": checkpoint.get("weights"),
        "revision": checkpoint.get("commit"),
        "settings": settings,
    }


def decoding_of(generation_kwargs: Mapping[str, Any] | None) -> dict[str, Any]:
    return _settings(read_decoding(generation_kwargs or {}).model_dump())


def default_name(config: Mapping[str, Any], system: System) -> str:
    """What a report calls the run, unless that may be a folder or names no model."""
    if "roles" not in (config.get("mathflow") or {}):
        return system.roles["inference"].name
    if naming_argument(arguments_of(config)):
        return _public_name(model_name(config), local=False)[:200]
    return short_name(system)


def short_name(system: System) -> str:
    roles = sorted(system.roles.items(), key=lambda role: role[0] == "inference")
    *perception, inference = (last_part(model.name) for _, model in roles)
    return "+".join([*dict.fromkeys(perception), inference])[:200]


def in_words(system: System) -> str:
    solver = system.roles["inference"].name
    steps = {label: system.roles[r].name for r, label in _STEPS.items() if r in system.roles}
    if not steps:
        return f"{solver} alone"
    readers = [f"{label} by {name}" for label, name in steps.items()]
    if len(steps) == 2 and steps["EI"] == steps["RP"]:
        readers = [f"perception by {steps['EI']}"]
    sees = ", which also sees the images" if system.inference_sees_images else ""
    return f"{', '.join(readers)}, inference by {solver}{sees}"


def _stock_model(config: Mapping[str, Any]) -> dict[str, Any]:
    key = naming_argument(arguments := arguments_of(config))
    # `out/tuned` may be a folder. The harness logs a commit only for what the Hub has.
    commit = config.get("model_sha" if key == "pretrained" else f"{key}_sha") or None
    return {
        "engine": config["model"],
        "name": _public_name(model_name(config), local=key != "model" and not commit),
        "revision": commit,
        # Stock backends take keys as arguments, so the rest is not even hashed.
        "settings": _settings({name: arguments.get(name) for name in _PLAIN}),
    }


def _public_name(name: str, *, local: bool) -> str:
    if "://" in name:
        return "model"
    short = last_part(name) if local or is_path(name) or Path(name).exists() else name
    return short if short.strip(".~") else "model"


def _settings(values: Mapping[str, Any]) -> dict[str, Any]:
    settings = {
        name: value
        for name in _PLAIN
        if isinstance(value := values.get(name), int | float)
        or (isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9][\w.]{0,63}", value, re.ASCII))
    }
    # The others change replies too, but may hold anything, so only their hash is published.
    free = {
        k: v for k, v in values.items() if v is not None and k not in (*settings, *_NOT_SETTINGS)
    }
    return settings | ({"other_settings": fingerprint(free)} if free else {})
