"""Engines by name: `hf:`, `vllm:`, `openai:` and `harness:`."""

from mathflow_models.engines.cache import ReplyCache
from mathflow_models.engines.planning import Job, plan
from mathflow_models.engines.roles import Call, EnginePool, Role, option_names
from mathflow_models.engines.scheduler import run

__all__ = ["Call", "EnginePool", "Job", "ReplyCache", "Role", "option_names", "plan", "run"]
