"""`harness:STOCK_MODEL`: any model that lm-eval knows, as one of our engines."""

from mathflow_models.engines.harness.engine import HarnessEngine, HarnessOptions

__all__ = ["HarnessEngine", "HarnessOptions", "backend"]
