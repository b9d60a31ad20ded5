"""`vllm:ID_OR_FOLDER`: a model that vLLM's own server runs, which we start and stop."""
