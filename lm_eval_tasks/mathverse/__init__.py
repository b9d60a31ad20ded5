"""MathVerse: six versions of each problem, with accuracy and judged step scores."""

__all__ = ["benchmark"]
