"""Measures the built sides in rounds, until the verdicts are settled or time is up."""
