"""Benchmarks and their scores, as lm-evaluation-harness tasks."""
