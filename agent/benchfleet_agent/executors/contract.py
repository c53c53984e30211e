"""What every executor offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from benchfleet_agent.executors.side_dirs import SideDirs


@dataclass(frozen=True)
class Command:
    script: str
    """Run by `bash -eo pipefail`, in the room's checkout."""
    dirs: SideDirs
    env: Mapping[str, str]
    merge_output: bool = False
    """Send stderr to stdout, which keeps their order."""
    cpu: int | None = None
    """Pin it to this one."""
    network: bool = True
    """A plain process always has one. A room that has gone without does not get it back."""


@dataclass(frozen=True)
class Usage:
    """Taken inside the executor: none of its own start-up or memory is counted."""

    exit_code: int
    """Negative for a signal, where the executor can tell."""
    wall_seconds: float
    cpu_seconds: float
    left_processes: bool
    """Some outlived the command, and were stopped."""
    peak_memory_bytes: int | None = None
    """Of its largest process. This and the next are None where they cannot be measured."""
    voluntary_switches: int | None = None


class RunningCommand(Protocol):
    """A command under way."""

    stdout: int
    stderr: int
    """Descriptors that do not block, and stay open until the next command starts."""
    done: int
    """A descriptor that is readable once the command has ended."""
    parent_pid: int
    """All the command's processes descend from this one."""

    def finish(self) -> Usage:
        """Once `done` is readable: stop what the command left behind."""


class Executor(Protocol):
    can_pin: bool

    def start(self, command: Command) -> RunningCommand:
        """Two commands may run at once, in two rooms."""

    def release(self, dirs: SideDirs) -> None:
        """Leave its files to the agent's user. The next command there starts afresh."""

    def close(self) -> None:
        """Stop all that runs, by TERM and then KILL, and vacate every room."""
