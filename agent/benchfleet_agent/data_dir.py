"""What lies where in an agent's data directory."""

import hashlib
import socket
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DataDir:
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
        """A folder for each build that is kept. benchctl holds them to its size limit."""
        return self.root / "builds"

    @property
    def workspace(self) -> Path:
        """The same for every attempt, since what a build caches often holds its path."""
        return self.root / "work"

    @property
    def inputs(self) -> Path:
        return self.workspace / "given"

    @property
    def process_tag(self) -> str:
        """Tells this agent's processes and containers from another's."""
        return hashlib.sha256(f"{socket.gethostname()}:{self.root}".encode()).hexdigest()[:16]
