"""Writes a first suite file from what a repository holds."""
