"""Runs as text, Markdown and JSON. Reports show stored verdicts, and never compute one."""
