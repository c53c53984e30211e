"""Stores what agents report, and computes verdicts from it."""
