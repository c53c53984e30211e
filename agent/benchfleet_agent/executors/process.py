"""Runs commands as plain processes of the agent's user. It isolates nothing."""

import os
import sys
from pathlib import Path

from benchfleet_agent.executors import launcher
from benchfleet_agent.executors.contract import Command, RunningCommand
from benchfleet_agent.executors.launcher_client import LauncherClient
from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_shared.host.conditions import read_text

_ARGV = [sys.executable, "-I", "-S", launcher.__file__]


class SpareLauncher:
    """A launcher that one job has finished with, and that the next need not wait for."""

    def __init__(self) -> None:
        self._launcher: LauncherClient | None = None

    def take(self) -> LauncherClient:
        """The kept launcher, or else a new one."""
        kept, self._launcher = self._launcher, None
        if kept and kept.is_reusable():
            return kept
        if kept:
            kept.close()
        return LauncherClient(_ARGV)

    def keep(self, used: LauncherClient) -> None:
        self.close()
        self._launcher = used

    def is_only_child(self) -> bool:
        """Whether it can be reused, and this process has no other child."""
        if not (self._launcher and self._launcher.is_reusable()):
            return False
        children = read_text(Path(f"/proc/self/task/{os.getpid()}/children"))
        return children == str(self._launcher.parent_pid)

    def close(self) -> None:
        if self._launcher:
            self._launcher.close()
            self._launcher = None


class ProcessExecutor:
    """The executor that isolates nothing.

    Its launchers belong to neither side. One on a slower core would bias its side in every round.
    """

    can_pin = hasattr(os, "sched_setaffinity")

    def __init__(self, spare: SpareLauncher | None = None) -> None:
        self._spare = spare
        self._launchers = [spare.take() if spare else LauncherClient(_ARGV)]

    def start(self, command: Command) -> RunningCommand:
        if all(each.busy for each in self._launchers):
            self._launchers.append(LauncherClient(_ARGV))
        free = next(each for each in self._launchers if not each.busy)
        free.start(command)
        return free

    def release(self, dirs: SideDirs) -> None:
        pass

    def close(self) -> None:
        for each in self._launchers:
            if self._spare and each.is_reusable():
                self._spare.keep(each)
            else:
                each.close()
