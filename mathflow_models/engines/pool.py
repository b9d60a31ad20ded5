"""The engines of one command, which its roles share."""

from collections.abc import Mapping
from typing import Any

from mathflow_models.chat import Decoding, Reply
from mathflow_models.engines.base import Engine
from mathflow_models.engines.registry import KINDS, RoleOptions, option_names, split_spec
from mathflow_models.engines.roles import Role
from mathflow_models.errors import UserError
from mathflow_models.support.settings import settings_among, unknown_option


class EnginePool:
    """Builds roles. Roles that name the same model share one engine, so it loads once."""

    def __init__(self, *, outlasts_runs: bool = False) -> None:
        """With `outlasts_runs`, local models stay loaded and failures are kept between runs."""
        self._outlasts_runs = outlasts_runs
        self._engines: dict[tuple[str, str], Engine] = {}
        self.loaded: Engine | None = None
        """The local model whose turn it is to hold the memory."""
        self.failures: dict[str, Reply] = {}
        """By cache key, the calls of earlier runs that are not to be paid for again."""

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

    def give_memory_to(self, engine: Engine) -> None:
        """Unload the local model whose turn it was, so that this one can load."""
        if self.loaded:
            self.loaded.close()
        self.loaded = engine

    def note_failure(self, key: str, reply: Reply) -> None:
        if self._outlasts_runs:
            self.failures[key] = reply

    def release(self, engine: Engine) -> None:
        """Close an engine, unless a later run may need it. It then stays until another's turn."""
        if self._outlasts_runs and engine.holds_memory:
            return
        engine.close()
        if engine is self.loaded:
            self.loaded = None

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()
        self.loaded = None


def _refuse_unknown_options(spec: object, options: Mapping[str, Any], prefix: str) -> None:
    known = option_names(spec)
    unknown = sorted(options.keys() - known)
    if not unknown:
        return
    if unknown[0] in option_names():
        kind, _ = split_spec(spec)
        raise UserError(f"{prefix}{unknown[0]} does not apply to {kind}: engines. Remove it.")
    raise unknown_option(prefix + unknown[0], [prefix + name for name in known])
