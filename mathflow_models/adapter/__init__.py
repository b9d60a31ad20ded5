"""The pipeline as the lm-eval model `mathflow`."""
