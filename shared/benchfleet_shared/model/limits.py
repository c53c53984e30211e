"""Limits and file names on which the programs must agree."""

MAX_REQUEST_BYTES = 80 << 20
MAX_RESPONSE_BYTES = 256 << 20
MAX_PROXIED_BYTES = 1_000_000
"""The most that the programs put in one request of their own: nginx refuses over 1 MiB."""
EVENT_DATA_BYTES = 240 << 10
"""The size of a piece of a log, a file or a large event. Four fit into one request."""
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
GIT_SILENCE_SECONDS = 40
"""A caller may wait for somebody else's fetch and then its own, and still hear within 90 s."""

SUITE_FILE = ".benchfleet.yml"
PUBLISHED = "published"
"""The folder of the artifacts that `collect` made for the publishing branch."""
CELLS_RESULTS = "results.json"
"""The file in which `collect` gets the cells' results."""
CELLS_ARTIFACTS = "artifacts"
"""The folder in which `collect` gets the cells' artifacts."""

PROTOCOLS = range(1, 2)
"""The versions of the agent protocol that this release speaks."""
