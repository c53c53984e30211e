"""Reads the database into the messages, streams and files that clients receive."""
