"""What every executor provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from benchfleet_agent.executors.side_dirs import SideDirs


@dataclass(frozen=True)
class Command:
    """A command that an executor is to run."""

    script: str
    """Run by `bash -eo pipefail`, in the side's checkout."""
    dirs: SideDirs
    env: Mapping[str, str]
    merge_output: bool = False
    """Send stderr to stdout, which keeps their order."""
    cpu: int | None = None
    """The core to pin it to."""
    network: bool = True
    """A plain process always has a network. A container that loses it does not get it back."""
    address_seed: int | None = None
    """Commands with the same seed get the same memory addresses, where the executor can do so."""


@dataclass(frozen=True)
class Usage:
    """What a command used. The executor's own start-up and memory are not counted."""

    exit_code: int
    """Negative for a signal, where the executor can tell."""
    wall_seconds: float
    cpu_seconds: float
    left_processes: bool
    """Some processes outlived the command, and were stopped."""
    peak_memory_bytes: int | None = None
    """That of its largest process. This field and the next are None if they cannot be measured."""
    voluntary_switches: int | None = None


class RunningCommand(Protocol):
    """A command that has been started."""

    stdout: int
    stderr: int
    """Descriptors that do not block, and stay open until the next command starts."""
    done: int
    """A descriptor that is readable once the command has ended."""
    parent_pid: int
    """All the command's processes descend from this one."""

    def finish(self) -> Usage:
        """Stop what the command left running. Call it once `done` is readable."""


class Executor(Protocol):
    """A place where commands run: plain processes, a sandbox or a container."""

    can_pin: bool

    def start(self, command: Command) -> RunningCommand:
        """Start a command. Two may run at once, one on each side."""

    def release(self, dirs: SideDirs) -> None:
        """Stop a side's sandbox or container, and give its files back to the agent's user."""

    def close(self) -> None:
        """Stop everything that runs, with TERM and then KILL, and release both sides."""
