"""Submissions: scores with the verdicts that they add up from, and their provenance."""
