"""What lies where in an agent's data directory."""

import contextlib
import hashlib
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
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
    def workspace(self) -> Path:
        """The same for every attempt, since what a build caches often holds its path."""
        return self.root / "work"

    @property
    def given(self) -> Path:
        return self.workspace / "given"

    @property
    def mark(self) -> str:
        """Tells this agent's processes and containers from another's."""
        return hashlib.sha256(f"{socket.gethostname()}:{self.root}".encode()).hexdigest()[:16]


def remove_tree(path: Path) -> None:
    """Also folders that a job made read-only, as Go and Bazel do, or nested too deep for Python."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", path], stderr=subprocess.DEVNULL)
