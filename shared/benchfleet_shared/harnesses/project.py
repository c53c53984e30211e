"""A throwaway checkout of the user's project, in which adapters read files and ask its tools."""

import contextlib
import fnmatch
import os
import re
import shlex
import signal
import subprocess
import tempfile
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from benchfleet_shared.git.command import REPOSITORY_VARIABLES

_MAX_FILE_BYTES = 1 << 20
_TIMEOUT_SECONDS = 1800
_OTHERS_CODE = re.compile(
    r"(^|/)(vendor|(third|3rd)[_-]?party|node_modules|site-packages|external|testdata)/"
)


class ToolOutput(NamedTuple):
    """Whether a command succeeded, and what it printed."""

    ok: bool
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr


@dataclass(frozen=True)
class Project:
    """A temporary checkout that `benchctl init` inspects."""

    root: Path
    paths: list[str]
    """The project's own files, relative to the root."""
    scratch: Path
    """A folder for temporary files, outside the checkout."""
    hooks: str
    """The folder of `hooks/`."""
    missing_submodules: Sequence[str]
    may_install: bool
    """Whether an adapter may install the project's dependencies to ask its harness."""
    progress: Callable[[str], None]

    def text(self, path: str) -> str:
        try:
            with (self.root / path).open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MAX_FILE_BYTES)
        except OSError:
            return ""

    def toml(self, path: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError:
            return {}

    def named(self, *patterns: str) -> list[str]:
        """The paths that match a pattern, shallowest first. `*` matches slashes too."""
        found = {path for pattern in patterns for path in fnmatch.filter(self.paths, pattern)}
        return sorted(found, key=lambda path: (path.count("/"), path))

    def containing(self, pattern: str, expression: str) -> list[str]:
        return [
            path for path in self.named(pattern) if re.search(expression, self.text(path), re.M)
        ]

    def nearest(self, path: str, *names: str) -> str | None:
        """The file with one of these names in the folder of `path`, or in the nearest above it."""
        beside = (str(folder / name) for folder in PurePosixPath(path).parents for name in names)
        return next((each for each in beside if (self.root / each).is_file()), None)

    def run(self, script: str, env: Mapping[str, str] | None = None) -> ToolOutput:
        """Runs a command at the root, as a suite's would be run."""
        own = {k: v for k, v in os.environ.items() if k not in REPOSITORY_VARIABLES}
        # Files, since a process that the command leaves behind would keep a pipe open.
        with (
            tempfile.TemporaryFile("w+", errors="replace") as stdout,
            tempfile.TemporaryFile("w+", errors="replace") as stderr,
        ):
            process = subprocess.Popen(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
                cwd=self.root,
                env={**own, "NO_COLOR": "1", **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_TIMEOUT_SECONDS)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            ok = process.wait() == 0
            stdout.seek(0)
            stderr.seek(0)
            return ToolOutput(ok, stdout.read(), stderr.read())


def own_files(paths: Iterable[str]) -> list[str]:
    """Leaves out vendored code, which has benchmarks of its own."""
    return sorted({path for path in paths if not _OTHERS_CODE.search(path)})


def cd_prefix(folder: str) -> str:
    """The prefix that runs a command in `folder`. It is empty for the root."""
    return "" if folder == "." else f"cd {shlex.quote(folder)} && "


def folder_of(path: str) -> str:
    """The folder that holds `path`, which is `.` for a file at the root."""
    return str(PurePosixPath(path).parent)
