"""CoT-E for the `evaluate` library."""
