"""DynaMath: each seed problem in ten variants, with the average and the worst case."""

__all__ = ["benchmark"]
