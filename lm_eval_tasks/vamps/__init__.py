"""VAMPS: graph questions solved directly, with a plot tool, or with a plot provided."""

__all__ = ["benchmark", "figures"]
