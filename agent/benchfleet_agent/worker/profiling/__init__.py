"""Profiles what changed, after the rounds, and names the functions whose own time changed."""
