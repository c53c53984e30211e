"""Sends the outbox's messages, each kind by its own sender."""
