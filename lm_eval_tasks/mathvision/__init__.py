"""MathVision (MATH-V): competition problems with one picture each."""

__all__ = ["benchmark"]
