"""CoT-E for the `evaluate` library."""

__all__ = ["cot_e", "module"]
