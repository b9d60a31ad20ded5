"""MathVista: mathematics in charts, diagrams and photographs."""

__all__ = ["benchmark"]
