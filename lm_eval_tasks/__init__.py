"""Benchmarks and their scores, as lm-evaluation-harness tasks."""

__all__ = ["benchmark", "catalog", "dataset", "metrics", "options", "plugin"]
