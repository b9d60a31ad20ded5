"""Find the one answer in a reply, without seeing the gold."""

__all__ = [
    "clauses",
    "commitments",
    "conclusions",
    "declarations",
    "findings",
    "labels",
    "replies",
    "selection",
]
