"""Runs commands as plain processes of the agent's user. It isolates nothing."""

import os
import sys

from benchfleet_agent.executors import launcher
from benchfleet_agent.executors.contract import Command, RunningCommand
from benchfleet_agent.executors.launcher_client import LauncherClient
from benchfleet_agent.executors.side_dirs import SideDirs

_ARGV = [sys.executable, "-I", "-S", launcher.__file__]


class ProcessExecutor:
    """The executor that isolates nothing.

    Its launchers belong to neither side. One on a slower core would bias its side in every round.
    """

    can_pin = hasattr(os, "sched_setaffinity")

    def __init__(self) -> None:
        self._launchers = [LauncherClient(_ARGV)]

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
            each.close()
