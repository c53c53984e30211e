"""What every executor offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Command:
    script: str
    """Run by `bash -eo pipefail`."""
    directory: Path
    env: Mapping[str, str]
    merge_output: bool = False
    """Send stderr to stdout, which keeps their order."""
    cpu: int | None = None
    """Pin it to this one."""


@dataclass(frozen=True)
class Usage:
    """Taken inside the executor: none of its own start-up or memory is counted."""

    exit_code: int
    """Negative for a signal."""
    wall_seconds: float
    cpu_seconds: float
    peak_memory_bytes: int
    """Of its largest process."""
    voluntary_switches: int
    left_processes: bool
    """Some outlived the command, and were stopped."""


class Running(Protocol):
    """A command under way."""

    stdout: int
    stderr: int
    """Descriptors that do not block."""
    done: int
    """A descriptor that is readable once the command has ended."""
    parent_pid: int
    """All the command's processes descend from this one."""

    def finish(self) -> Usage:
        """Once `done` is readable: stop what the command left behind."""


class Executor(Protocol):
    def start(self, command: Command) -> Running:
        """Two commands may run at once."""

    def close(self) -> None: ...
