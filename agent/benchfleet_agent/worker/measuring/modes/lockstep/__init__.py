"""Lockstep mode: both sides stay alive, and take turns in slices of a few milliseconds."""
