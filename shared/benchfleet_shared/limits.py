"""Limits that both ends of the wire keep."""

MAX_MESSAGE_BYTES = 256 << 20
MAX_ROUND_BYTES = 64 << 20
MAX_ARTIFACT_BYTES = 1 << 30
MAX_ARTIFACTS = 1000
MAX_SUITE_FILE_BYTES = 256 << 10

PROTOCOLS = range(1, 2)
"""The versions of the agent protocol that this release speaks."""
