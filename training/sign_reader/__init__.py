"""What training a sign reader needs beyond the common loop."""

__all__ = ["trainer", "untrained"]
