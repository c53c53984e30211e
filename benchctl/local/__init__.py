"""Comparisons on this machine, with nothing set up."""
