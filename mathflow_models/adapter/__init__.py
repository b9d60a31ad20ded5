"""The pipeline as the lm-eval model `mathflow`."""

__all__ = ["effective_decoding", "invocation", "model", "model_args", "requests"]
