"""Parts that benchmarks share: options to choose from, CoT-E, layouts and lessons."""
