"""Train a perception model."""
