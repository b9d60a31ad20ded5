"""FlowVerse: six versions of each problem, scored by accuracy and CoT-E."""

__all__ = ["benchmark"]
