"""A checkpoint with its card."""
