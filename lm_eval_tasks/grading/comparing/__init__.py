"""Tell whether two values are the same, differ, or cannot be compared."""
