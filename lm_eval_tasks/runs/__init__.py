"""Finished runs: read the harness's output, score it again, or make it from other tools'."""
