"""Limits and file names on which the programs must agree."""

MAX_REQUEST_BYTES = 80 << 20
MAX_RESPONSE_BYTES = 256 << 20
MAX_ROUND_BYTES = 64 << 20
MAX_ARTIFACT_BYTES = 1 << 30
MAX_ARTIFACTS = 1000
MAX_ARTIFACT_PATH_BYTES = 1000
MAX_SUITE_FILE_BYTES = 256 << 10
MAX_CELLS = 256
MIN_SECRET_LENGTH = 4
MAX_SECRET_BYTES = 64 << 10
MAX_PUBLISHED_BYTES = 100 << 20
DEFAULT_BACKFILL_POINTS, MAX_BACKFILL_POINTS = 20, 200
MAX_PROFILE_BYTES = 256 << 10

SUITE_FILE = ".benchfleet.yml"
PUBLISHED = "published"
"""The folder of the artifacts that `collect` made for the publishing branch."""
CELLS_RESULTS = "results.json"
"""The file in which `collect` gets the cells' results."""
CELLS_ARTIFACTS = "artifacts"
"""The folder in which `collect` gets the cells' artifacts."""

PROTOCOLS = range(1, 2)
"""The versions of the agent protocol that this release speaks."""
