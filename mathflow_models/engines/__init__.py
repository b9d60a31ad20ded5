"""Who answers a call: an engine for each kind of model, and the roles that use them."""

from mathflow_models.engines.base import Engine, OwnServer, RollingBatch
from mathflow_models.engines.batch_engine import BatchEngine, BatchError, BatchState
from mathflow_models.engines.call_context import AttemptCost, CallContext
from mathflow_models.engines.cancellation import Cancelled, CancelScope
from mathflow_models.engines.pool import EnginePool
from mathflow_models.engines.prices import Unbounded, dollars, of_which_estimated
from mathflow_models.engines.registry import KINDS, RoleOptions, option_names
from mathflow_models.engines.roles import Call, Role, only_tool_calls
from mathflow_models.engines.weights import (
    NAMING_ARGUMENTS,
    folder_fingerprint,
    hub_commit,
    local_name,
    read_config,
    read_json,
)

__all__ = [
    "KINDS",
    "NAMING_ARGUMENTS",
    "AttemptCost",
    "BatchEngine",
    "BatchError",
    "BatchState",
    "Call",
    "CallContext",
    "CancelScope",
    "Cancelled",
    "Engine",
    "EnginePool",
    "OwnServer",
    "Role",
    "RoleOptions",
    "RollingBatch",
    "Unbounded",
    "dollars",
    "folder_fingerprint",
    "format1",
    "hub_commit",
    "local_name",
    "of_which_estimated",
    "only_tool_calls",
    "option_names",
    "read_config",
    "read_json",
]
