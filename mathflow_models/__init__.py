"""Engines, the MathFlow pipeline and its lm-eval adapter. Knows models, never benchmarks."""

from mathflow_models import forwardings, terminal

forwardings.install()
terminal.escape_logs()
