"""benchfleet's Python API: `compare` measures on this machine, and `Client` calls a coordinator.

Only the names in `__all__` are public. They keep working in every later release.
"""

from benchfleet._client import Client
from benchfleet._compare import compare
from benchfleet._outcome import RunFailedError
from benchfleet_shared import __version__
from benchfleet_shared.documents.benchmarks import Benchmark
from benchfleet_shared.documents.fleet import Agent
from benchfleet_shared.documents.history import Series, Trend
from benchfleet_shared.documents.outputs import Artifact, Round
from benchfleet_shared.documents.runs import Job, Run
from benchfleet_shared.errors import (
    AuthenticationError,
    BenchfleetError,
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    UnavailableError,
)

__all__ = [
    "Agent",
    "Artifact",
    "AuthenticationError",
    "BenchfleetError",
    "Benchmark",
    "Client",
    "ConflictError",
    "ForbiddenError",
    "InputError",
    "Job",
    "NotFoundError",
    "Round",
    "Run",
    "RunFailedError",
    "Series",
    "Trend",
    "UnavailableError",
    "__version__",
    "compare",
]
