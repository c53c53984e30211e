"""The paths inside an agent's data directory."""

import hashlib
import socket
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DataDir:
    """An agent's data directory."""

    root: Path

    @property
    def credential(self) -> Path:
        return self.root / "credential"

    @property
    def mirrors(self) -> Path:
        return self.root / "mirrors"

    @property
    def spools(self) -> Path:
        """A file for each attempt, named by its id."""
        return self.root / "spools"

    @property
    def caches(self) -> Path:
        """A folder for each scope, and in it one for each key."""
        return self.root / "caches"

    @property
    def builds(self) -> Path:
        """A folder for each build that is kept."""
        return self.root / "builds"

    @property
    def workspace(self) -> Path:
        """The running attempt's files. The path is fixed, because caches often contain it."""
        return self.root / "work"

    @property
    def inputs(self) -> Path:
        """Files that benchfleet writes for the job's commands to read."""
        return self.workspace / "given"

    @property
    def process_tag(self) -> str:
        """The tag on this agent's processes and containers, which tells them from another's."""
        return hashlib.sha256(f"{socket.gethostname()}:{self.root}".encode()).hexdigest()[:16]
