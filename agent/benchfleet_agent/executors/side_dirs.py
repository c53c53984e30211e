"""One side's folders, which are all that an isolated command can change."""

import contextlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

JOB_ROOT = Path("/bench")
LAUNCHER_DIR = JOB_ROOT / "control"
"""Where an isolated command finds its launcher."""


class Mount(NamedTuple):
    """A folder of the host that a sandbox or a container sees."""

    source: Path
    target: Path
    writable: bool = False


@dataclass(frozen=True)
class SideDirs:
    """One side's folders on the host, with safe ways to read what its commands wrote there."""

    root: Path
    """Never mounted itself, so no command can swap one of the folders in it for a link."""
    inputs: Path
    """Files that benchfleet writes for commands to read."""
    isolated: bool
    git_alternates: set[Path] = field(default_factory=set, compare=False)
    """The mirrors that hold the checkout's git objects."""

    @property
    def checkout(self) -> Path:
        return self.root / "src"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @property
    def pipes(self) -> Path:
        """Holds the named pipes of lockstep. The other side cannot reach them."""
        return self.root / "pipes"

    def make(self) -> None:
        for folder in (self.inputs, self.pipes, self.scratch / "home", self.scratch / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)

    def mounts(self) -> list[Mount]:
        return [
            Mount(self.checkout, JOB_ROOT / "src", writable=True),
            Mount(self.scratch, JOB_ROOT / "scratch", writable=True),
            Mount(self.inputs, JOB_ROOT / "given"),
            Mount(self.pipes, JOB_ROOT / "pipes"),
            *(Mount(mirror, mirror) for mirror in sorted(self.git_alternates)),
        ]

    def job_path(self, path: Path) -> str:
        """A host path as commands see it. In isolation, both sides see the same paths."""
        if not self.isolated:
            return str(path)
        mount = next(each for each in self.mounts() if path.is_relative_to(each.source))
        return str(mount.target / path.relative_to(mount.source))

    def contains(self, path: Path) -> bool:
        """Whether a path is in the checkout or the scratch folder, once its links are followed."""
        resolved = Path(os.path.realpath(path))
        return resolved.is_relative_to(self.checkout) or resolved.is_relative_to(self.scratch)

    def open(self, path: Path) -> BinaryIO:
        """Open a file for reading. A pipe, a device or a link out of the side is refused."""
        with self._checked(path) as checked:
            if not stat.S_ISREG(checked.stat().st_mode):
                raise PermissionError(0, "it is not a regular file")
            return checked.open("rb")

    def read_text(self, path: Path, max_bytes: int) -> str:
        """The start of a file that a command may have written; empty if it cannot be read."""
        with contextlib.suppress(OSError), self.open(path) as file:
            return file.read(max_bytes).decode(errors="replace")
        return ""

    def remove(self, path: Path) -> None:
        with contextlib.suppress(OSError), self._checked(path.parent) as folder:
            (folder / path.name).unlink()

    @contextlib.contextmanager
    def _checked(self, path: Path) -> Iterator[Path]:
        """Open a path and then check it, so that a link which changes meanwhile cannot lead out."""
        with contextlib.ExitStack() as stack:
            if self.isolated:
                descriptor = os.open(path, os.O_PATH)
                stack.callback(os.close, descriptor)
                path = Path(f"/proc/self/fd/{descriptor}")
            if not self.contains(path):
                raise PermissionError(0, "it is behind a link that leaves the workspace")
            yield path
