"""The engines of one command, which its roles share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from mathflow_models.chat import Decoding, Reply
from mathflow_models.engines.base import Engine
from mathflow_models.engines.registry import KINDS, RoleOptions, option_names, split_spec
from mathflow_models.engines.roles import Role
from mathflow_models.errors import UserError
from mathflow_models.support.settings import settings_among, unknown_option

_current: ContextVar["Residency | None"] = ContextVar("residency", default=None)


@dataclass
class Residency:
    engines: dict[tuple[str, str], Engine] = field(default_factory=dict)
    loaded: Engine | None = None
    """The local model whose turn it is."""
    failures: dict[str, Reply] = field(default_factory=dict)
    """By cache key. A call that failed is not paid for again in the same command."""


class EnginePool:
    """Builds roles. Roles that name the same model share one engine, so it loads once."""

    def __init__(self) -> None:
        self._engines = current_residency().engines

    def role(
        self,
        name: str,
        spec: object,
        options: Mapping[str, Any],
        prefix: str = "",
        *,
        defaults: Mapping[str, Any] | None = None,
        run_seed: int = 0,
    ) -> Role:
        """Check a role's options, and build it on the engine that `spec` names.

        Args:
            prefix: What the user writes before an option's name, if not `name` and an underscore.
            defaults: Options for whichever engines take them, unless `options` has its own.
        """
        prefix = prefix or f"{name}_"
        kind, model = split_spec(spec)
        _refuse_unknown_options(spec, options, prefix)
        chosen = settings_among(Decoding, options, prefix).model_dump(exclude_unset=True)
        settings_type, engine_type = KINDS[kind]
        settings = settings_among(settings_type, {**(defaults or {}), **options}, prefix)
        key = (f"{kind}:{model}", settings.model_dump_json())
        if key not in self._engines:
            self._engines[key] = engine_type(model, settings)
        engine = self._engines[key]
        own = settings_among(RoleOptions, options, prefix)
        return Role(
            name,
            f"{kind}:{model}",
            engine,
            chosen=chosen,
            run_seed=run_seed,
            prefix=prefix,
            keep_finished=own.keep_finished,
            price=engine.price(own.price_in, own.price_out),
        )

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()


def _refuse_unknown_options(spec: object, options: Mapping[str, Any], prefix: str) -> None:
    known = option_names(spec)
    unknown = sorted(options.keys() - known)
    if not unknown:
        return
    if unknown[0] in option_names():
        kind, _ = split_spec(spec)
        raise UserError(f"{prefix}{unknown[0]} does not apply to {kind}: engines. Remove it.")
    raise unknown_option(prefix + unknown[0], [prefix + name for name in known])


@contextmanager
def resident(residency: Residency) -> Iterator[None]:
    token = _current.set(residency)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def sharing_engines() -> Iterator[None]:
    try:
        with resident(residency := Residency()):
            yield
    finally:
        for engine in residency.engines.values():
            engine.close()


def current_residency() -> Residency:
    return _current.get() or Residency()


def done_with(engine: Engine) -> None:
    """Close it, unless a later evaluation may need it. It then stays until another's turn."""
    if not (_current.get() and engine.holds_memory):
        engine.close()
