"""Run many multi-step jobs at once, so that each call is made and paid for only once."""
