"""The glue between benchmarks and lm-evaluation-harness."""
