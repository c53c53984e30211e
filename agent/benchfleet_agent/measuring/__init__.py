"""Rounds, and the samples that they yield."""
