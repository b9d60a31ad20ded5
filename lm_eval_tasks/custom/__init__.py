"""The user's own table of problems, as a benchmark."""

__all__ = ["benchmark"]
