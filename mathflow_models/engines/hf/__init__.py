"""`hf:ID_OR_FOLDER`: a model that transformers runs in this process."""

from mathflow_models.engines.hf.engine import HFEngine, HFOptions

__all__ = ["HFEngine", "HFOptions", "loading", "pixels", "prompts", "replies"]
