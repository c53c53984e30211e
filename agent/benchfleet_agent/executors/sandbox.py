"""Runs each command in its own bubblewrap sandbox, which sees the system and one side's folders."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.executors import launcher
from benchfleet_agent.executors.contract import Command, RunningCommand, Usage
from benchfleet_agent.executors.launcher_client import LauncherClient
from benchfleet_agent.executors.side_dirs import LAUNCHER_DIR, Mount, SideDirs
from benchfleet_agent.processes import TAG_VARIABLE
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.text.sanitize import last_lines

# An allow list, because other folders are not safe: /run holds sockets, and /home data.
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/sys"]
_ISOLATION = [
    "--unshare-all",
    "--as-pid-1",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
]
_PYTHON = os.path.realpath(sys.executable)
TIMEOUT_SECONDS = 60.0
# What bubblewrap says when it may make a user namespace, but may do nothing in it.
_APPARMOR_SIGNS = ("setting up uid map: Permission denied", "Failed RTM_NEWADDR")


class SandboxError(BenchfleetError):
    """The error of a machine that cannot make a sandbox."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.cause = cause
        self.remedy = remedy


@dataclass(frozen=True)
class SandboxMounts:
    """What a sandbox sees of the machine."""

    mounts: Sequence[Path] = ()
    """Folders to show besides the system's. All are read-only."""
    hidden: Sequence[Path] = ()
    """Paths to hide even if they are inside a folder that is shown."""
    devices: Sequence[Path] = ()

    def arguments(self, mounts: Iterable[Mount]) -> list[str]:
        system = [*map(Path, _SYSTEM), Path(os.path.realpath("/etc/resolv.conf"))]
        # The launcher's Python may well be installed in the home folder.
        prefix = Path(sys.base_prefix)
        granted = [Path(_PYTHON), prefix / "lib", prefix / "lib64", *self.mounts]
        home = [path for path in [Path.home()] if _is_inside(system, path)]
        hidden = [path for path in self.hidden if _is_inside([*system, *granted], path)]
        words: list[Sequence[object]] = [
            ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
            *(["--dev-bind-try", path, path] for path in self.devices),
            *(["--ro-bind-try", path, path] for path in system),
            *map(_hiding, home),
            *(["--ro-bind-try", path, path] for path in granted),
            *map(_hiding, hidden),
            *(["--bind" if e.writable else "--ro-bind", e.source, e.target] for e in mounts),
            *(["--remount-ro", path] for path in [Path("/"), *home, *hidden] if path.is_dir()),
        ]
        return [*_ISOLATION, *(str(word) for group in words for word in group)]


def _is_inside(folders: Iterable[Path], path: Path) -> bool:
    return path.exists() and any(path.resolve().is_relative_to(folder) for folder in folders)


def _hiding(path: Path) -> list[str | Path]:
    return ["--tmpfs", path] if path.is_dir() else ["--ro-bind", os.devnull, path]


def unavailable_reason() -> SandboxError | None:
    """Why this machine cannot make a sandbox, or None if it can."""
    if not shutil.which("bwrap"):
        return SandboxError("bubblewrap is not installed", "install the package bubblewrap")
    argv = ["bwrap", *SandboxMounts().arguments([]), "/bin/true"]
    try:
        tried = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        cause = f"bubblewrap gave no answer in {TIMEOUT_SECONDS:g} s"
        return SandboxError(cause, "look for a network mount that does not answer")
    except OSError as error:
        return SandboxError(f"bubblewrap cannot be run ({error.strerror})", "install it again")
    if not tried.returncode:
        return None
    said = last_lines(tried.stderr, 1) or f"exit {tried.returncode}"
    return SandboxError(f"bubblewrap does not work ({said})", _remedy_for(said))


def _remedy_for(said: str) -> str:
    if any(sign in said for sign in _APPARMOR_SIGNS):
        return (
            "AppArmor forbids it by default from Ubuntu 24.04 on, so copy benchfleet's "
            "deploy/apparmor/bwrap to /etc/apparmor.d and run `sudo systemctl reload apparmor`"
        )
    return (
        "let the agent's user make namespaces: see the sysctls user.max_user_namespaces and "
        "kernel.unprivileged_userns_clone, and run the agent outside a container"
    )


class _Sandbox(LauncherClient):
    def finish(self) -> Usage:
        usage = super().finish()
        self.end()
        return usage


class SandboxExecutor:
    """The executor that starts a new sandbox for each command."""

    can_pin = True

    def __init__(self, view: SandboxMounts) -> None:
        self._view = view
        self._bwrap = shutil.which("bwrap") or "bwrap"
        self._sandboxes: dict[SideDirs, _Sandbox] = {}

    def start(self, command: Command) -> RunningCommand:
        self.release(command.dirs)
        own = Path(launcher.__file__)
        argv = [
            self._bwrap,
            *self._view.arguments([*command.dirs.mounts(), Mount(own.parent, LAUNCHER_DIR)]),
            *(["--share-net"] if command.network else []),
            *(_PYTHON, "-I", "-S", str(LAUNCHER_DIR / own.name)),
        ]
        # A command can read its launcher's environment.
        env = {
            name: os.environ[name]
            for name in (TAG_VARIABLE, "LD_LIBRARY_PATH")
            if name in os.environ
        }
        sandbox = self._sandboxes[command.dirs] = _Sandbox(argv, env)
        sandbox.start(command)
        return sandbox

    def release(self, dirs: SideDirs) -> None:
        if sandbox := self._sandboxes.pop(dirs, None):
            sandbox.close()

    def close(self) -> None:
        for dirs in list(self._sandboxes):
            self.release(dirs)
