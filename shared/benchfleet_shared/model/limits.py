"""Limits and names that both ends of the wire keep."""

MAX_REQUEST_BYTES, MAX_RESPONSE_BYTES = 80 << 20, 256 << 20
MAX_ROUND_BYTES = 64 << 20
MAX_ARTIFACT_BYTES = 1 << 30
MAX_ARTIFACTS, MAX_ARTIFACT_PATH_BYTES = 1000, 1000
MAX_SUITE_FILE_BYTES = 256 << 10
MAX_CELLS = 256
MIN_SECRET_LENGTH, MAX_SECRET_BYTES = 4, 64 << 10
MAX_PUBLISHED_BYTES = 100 << 20

SUITE_FILE = ".benchfleet.yml"
PUBLISHED = "published"
"""The folder of the artifacts that `collect` made for the publishing branch."""
CELLS_RESULTS, CELLS_ARTIFACTS = "results.json", "artifacts"
"""What `collect` is given."""

PROTOCOLS = range(1, 2)
"""The versions of the agent protocol that this release speaks."""
