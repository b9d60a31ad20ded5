"""Tell which weights a user's own server has, so that it never gets another model's replies."""

from mathflow_models.scheduler.server_weights.identify import identify_weights, weights_checked

__all__ = ["identify_weights", "weights_checked"]
