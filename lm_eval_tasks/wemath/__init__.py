"""We-Math: problems that are also asked step by step, and scored together."""

__all__ = ["benchmark"]
