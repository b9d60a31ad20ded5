"""A role is an engine with a purpose and its own decoding: inference, perception or a judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from mathflow_models.chat import Decoding, Engine, Message, Reply, Request
from mathflow_models.engines.harness.engine import HarnessEngine, HarnessOptions
from mathflow_models.engines.hf.engine import HFEngine, HFOptions
from mathflow_models.engines.openai.client import is_loopback
from mathflow_models.engines.openai.engine import OpenAIEngine
from mathflow_models.engines.openai.options import OpenAIOptions
from mathflow_models.engines.openai.own_server import OwnServer
from mathflow_models.engines.pool import current_residency
from mathflow_models.engines.prices import Price
from mathflow_models.engines.vllm.engine import VLLMEngine, VLLMOptions
from mathflow_models.engines.weights import NAMING_ARGUMENTS
from mathflow_models.errors import UserError, suggestion
from mathflow_models.support.settings import Settings, settings_among, unknown_option

KINDS: dict[str, tuple[type[Settings], Callable[[str, Any], Engine]]] = {
    "hf": (HFOptions, HFEngine),
    "openai": (OpenAIOptions, OpenAIEngine),
    "vllm": (VLLMOptions, VLLMEngine),
    "harness": (HarnessOptions, HarnessEngine),
}
Vetting = Callable[[Reply], str | None]
"""Says why a reply cannot be used, if so."""
_DECODING_OPTIONS = Decoding.model_fields.keys() - {"stop", "extra", "open_limit"}


class RoleOptions(Settings):
    keep_finished: bool = False
    price_in: float | None = Field(None, ge=0, allow_inf_nan=False)
    price_out: float | None = Field(None, ge=0, allow_inf_nan=False)


def uses_batches(engine: Engine) -> bool:
    return isinstance(engine, OpenAIEngine) and engine.options.batch_api


def only_tool_calls(reply: Reply) -> str | None:
    if reply.tool_calls and not reply.spoken:
        return "The reply is only a tool call, though no tool was offered."
    return None


@dataclass(frozen=True, eq=False)
class Role:
    name: str
    spec: str
    engine: Engine
    chosen: Mapping[str, Any] = field(default_factory=dict)
    """Decoding options that the user set for this role. They win over a task's."""
    run_seed: int = 0
    prefix: str = ""
    """What the user writes before the name of an option of this role."""
    keep_finished: bool = False
    """Whether sampled replies that finished under a lower token limit may stand."""
    price: Price = field(default_factory=Price)

    @property
    def batches(self) -> bool:
        return uses_batches(self.engine)

    @property
    def own_server(self) -> OwnServer | None:
        """For a model behind an address, where other weights may come to stand."""
        engine = self.engine
        return engine.own_server if isinstance(engine, OpenAIEngine | HarnessEngine) else None

    def heeded(self, sent: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a stored reply's settings that its model is known to apply."""
        if isinstance(self.engine, OpenAIEngine):
            return self.engine.capabilities.heeded(sent)
        return dict(sent)

    def sent(self, request: Request) -> dict[str, Any]:
        """The decoding settings that the model will get, as far as is known."""
        if isinstance(self.engine, OpenAIEngine):
            return self.engine.capabilities.sent(request)
        return request.decoding.as_sent()

    def is_greedy(self, wanted: Decoding) -> bool:
        """A model that takes no temperature samples with its own."""
        sent = self.sent(Request((), self.decoding(wanted)))
        return sent.get("temperature") == 0 or sent.get("top_k") == 1

    @property
    def model(self) -> str:
        """As the user named it. A `harness:` spec names only the backend."""
        arguments = self.engine.options.model_args if isinstance(self.engine, HarnessEngine) else {}
        named = (arguments.get(key) for key in NAMING_ARGUMENTS)
        return str(next(filter(None, named), self.spec.partition(":")[2]))

    @property
    def short_name(self) -> str:
        """For an output folder, where a run with an adapter must not hide that of its base."""
        adapter = self.engine.options.adapter if isinstance(self.engine, HFEngine) else None
        return "-".join(Path(name).name for name in (self.model, adapter) if name)

    def decoding(self, wanted: Decoding | None = None) -> Decoding:
        wanted, changes = wanted or Decoding(), dict(self.chosen)
        unset = wanted.open_limit or "max_tokens" not in wanted.model_fields_set
        changes["open_limit"] = unset and "max_tokens" not in changes
        if changes["open_limit"]:
            changes["max_tokens"] = getattr(self.engine, "default_max_tokens", wanted.max_tokens)
        return wanted.model_copy(update=changes)

    def call(
        self,
        messages: Sequence[Message],
        decoding: Decoding,
        repeat: int = 0,
        fault_in: Vetting = only_tool_calls,
    ) -> "Call":
        seed = self.run_seed if decoding.temperature and decoding.seed is None else 0
        return Call(self, Request(tuple(messages), decoding, repeat, seed), fault_in)

    def describe(self) -> dict[str, Any]:
        """For results files."""
        return {"spec": self.spec, "identity": dict(self.engine.identity), **self.chosen}


@dataclass(frozen=True, slots=True)
class Call:
    role: Role
    request: Request
    fault_in: Vetting = only_tool_calls
    further: int = 0
    """How many more turns of its conversation may follow."""

    def vetted(self, reply: Reply) -> Reply:
        """A reply that is of no use to this call is a failure, so it is not cached."""
        fault = self.fault_in(reply) if reply.error is None else None
        return reply.model_copy(update={"error": fault}) if fault else reply


def option_names(spec: object = None) -> set[str]:
    """The options of a role on the engine `spec`, or on any engine."""
    kinds = [KINDS[_split(spec)[0]]] if spec else KINDS.values()
    own = (options.model_fields for options, _ in kinds)
    return _DECODING_OPTIONS.union(RoleOptions.model_fields, *own)


class EnginePool:
    """Builds roles. Roles that name the same model share one engine, so it loads once."""

    def __init__(self, defaults: Mapping[str, Any] | None = None, run_seed: int = 0) -> None:
        self._defaults, self._run_seed = defaults or {}, run_seed
        self._engines = current_residency().engines

    def role(self, name: str, spec: object, options: Mapping[str, Any], prefix: str = "") -> Role:
        prefix = prefix or f"{name}_"
        kind, model = _split(spec)
        settings_type, engine_type = KINDS[kind]
        for option in sorted(options.keys() - option_names(spec)):
            if option in option_names():
                raise UserError(f"{prefix}{option} does not apply to {kind}: engines. Remove it.")
            raise unknown_option(prefix + option, [prefix + known for known in option_names(spec)])
        chosen = settings_among(Decoding, options, prefix).model_dump(exclude_unset=True)
        settings = settings_among(settings_type, {**self._defaults, **options}, prefix)
        key = (f"{kind}:{model}", settings.model_dump_json())
        if key not in self._engines:
            self._engines[key] = engine_type(model, settings)
        own, engine = settings_among(RoleOptions, options, prefix), self._engines[key]
        keep, price = own.keep_finished, _price(engine, own)
        return Role(name, key[0], engine, chosen, self._run_seed, prefix, keep, price)

    def close(self) -> None:
        for engine in self._engines.values():
            engine.close()


def _price(engine: Engine, options: RoleOptions) -> Price:
    """A model that runs here is free. A server here, or a stock backend, may pass calls on."""
    rates = options.price_in, options.price_out
    if isinstance(engine, HFEngine | VLLMEngine):
        return Price(own_in=rates[0] or 0, own_out=rates[1] or 0)
    if not isinstance(engine, OpenAIEngine):
        return Price("", None, *rates)
    url, tier = engine.options.base_url, engine.options.extra_body.get("service_tier")
    listed = "|" not in url and not is_loopback(url)
    return Price(engine.model, url if listed else None, *rates, tier and str(tier))


def _split(spec: object) -> tuple[str, str]:
    kind, _, model = str(spec).strip().partition(":")
    if kind not in KINDS or not model:
        raise UserError(
            f"{spec!r} names no engine.{suggestion(kind, KINDS)} "
            "Write hf:ID_OR_FOLDER or vllm:ID_OR_FOLDER for a local model, openai:MODEL for an "
            "API, or harness:STOCK_MODEL."
        )
    return kind, model
