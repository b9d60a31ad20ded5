"""`vllm:ID_OR_FOLDER`: a model that vLLM's own server runs, which we start and stop."""

from mathflow_models.engines.vllm.engine import VLLMEngine, VLLMOptions

__all__ = ["VLLMEngine", "VLLMOptions"]
