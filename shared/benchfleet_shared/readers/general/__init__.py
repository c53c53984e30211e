"""Readers for output in a user's own format. Each makes a table, and calls `read_table`."""
