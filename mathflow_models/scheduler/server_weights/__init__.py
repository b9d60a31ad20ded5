"""Tell which weights a user's own server has, so that it never gets another model's replies."""
