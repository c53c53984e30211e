"""Runs in words. Reports only render: every verdict in them was computed once, and stored."""
