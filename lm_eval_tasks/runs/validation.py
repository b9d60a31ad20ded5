"""Check that a run's files have the shape that lm-eval gives them.

They are checked once, as they are read, and trusted after. The models here list only what we use.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    JsonValue,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from lm_eval_tasks.core.provenance import Provenance
from mathflow_models.errors import UserError

_Entries = dict[str, Any]
# Validating as JSON refuses a file that is nested too deeply for the code that walks it later.
_BOUNDED = TypeAdapter[Any](JsonValue)


class _Checkpoint(BaseModel):
    model: str | None = None
    weights: str | None = None
    commit: str | None = None


class _Identity(_Checkpoint):
    arguments: _Entries = {}
    adapter: _Checkpoint = _Checkpoint()
    processor: _Checkpoint = _Checkpoint()


class _Role(BaseModel):
    spec: str
    identity: _Identity


class _Tokens(BaseModel, extra="forbid"):
    calls: int
    prompt_tokens: int
    completion_tokens: int


class _TokenCounts(BaseModel):
    spent: _Tokens
    total: _Tokens


class _Dollars(BaseModel):
    spent: FiniteFloat | None
    total: FiniteFloat | None


class _Money(_Dollars):
    estimated: dict[Literal["spent", "total"], FiniteFloat] = {}


class _RoleCost(_Money):
    tokens: _TokenCounts


class _Cost(_Money):
    roles: dict[str, _RoleCost]


class _Pipeline(BaseModel):
    roles: dict[Literal["perception_ei", "perception_rp", "inference"], _Role]
    inference_sees_images: bool
    perception_prompt_hash: str | None
    cost: _Cost | None = None
    grid: dict[Literal["perception", "inference"], str] = {}


class _OnlyCost(BaseModel, extra="forbid"):
    """What we add to the results of a stock model: the cost of its judge."""

    cost: _Cost


class _Model(BaseModel):
    model: str
    model_args: _Entries | str | None = None
    mathflow: _Pipeline | _OnlyCost | None = None


class _Count(BaseModel):
    effective: int


class _TaskConfig(BaseModel):
    generation_kwargs: _Entries | None = None
    metadata: _Entries = {}


class _Configs(BaseModel):
    configs: dict[str, _TaskConfig] = {}


class _Results(BaseModel):
    config: _Model
    results: dict[str, _Entries]
    counts: dict[str, _Count] = Field(alias="n-samples")
    date: float = Field(ge=0, lt=1e11)
    rescored_from: str = ""
    group_subtasks: dict[str, list[str]] = {}


class _Doc(BaseModel):
    record_format: int = 0


class _Request(BaseModel):
    arg_0: str


class _Sample(BaseModel, extra="allow"):
    doc_id: int
    doc: _Doc
    arguments: dict[str, _Request]
    metrics: list[str]

    @model_validator(mode="after")
    def _has_its_metrics(self) -> Self:
        for name in self.metrics:
            value = (self.model_extra or {}).get(name)
            if not (isinstance(value, int | float) and abs(value) < 1e100):
                raise ValueError(f"{name} is not a number")
        return self


def provenances_in(results: Any, path: Path) -> dict[str, Provenance]:
    """The provenance of each task that is ours. If there is one, the whole file is checked."""
    try:
        configs = _Configs.model_validate(_BOUNDED.validate_python(results)).configs
        provenances = {
            name: Provenance.model_validate(config.metadata["mathflow"], strict=True)
            for name, config in configs.items()
            if "mathflow" in config.metadata
        }
        if not provenances:
            return {}
        tables = _Results.model_validate(results, strict=True)
        for name, provenance in provenances.items():
            if name not in tables.results or name not in tables.counts:
                raise damaged(path, f"its tables lack {name}")
            if provenance.judge:
                _Role.model_validate(provenance.judge)
    except ValidationError as error:
        raise damaged(path, _first_fault(error)) from error
    return provenances


def check_row(row: Mapping[str, Any], path: Path) -> None:
    """Raise UserError unless this is a sample as lm-eval logs it."""
    try:
        _Sample.model_validate(row, strict=True)
    except ValidationError as error:
        raise damaged(path, _first_fault(error)) from error


def damaged(path: Path, why: str) -> UserError:
    """The error for a run's file that was cut short or edited."""
    return UserError(f"{path} is not as lm_eval wrote it ({why}). Copy the run again.")


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"][:6])) or "the whole"
    return f"{place}: {fault['msg']}"
