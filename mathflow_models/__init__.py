"""Engines, the MathFlow pipeline and its lm-eval adapter. Knows models, never benchmarks."""
