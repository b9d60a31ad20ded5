"""`mathflow_perception`: how well a model reads a diagram, scored fact by fact."""

__all__ = ["benchmark", "formalgeo"]
