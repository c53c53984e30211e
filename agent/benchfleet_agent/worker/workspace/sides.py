"""A side's checkout, and the environment of its commands."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_shared.model.plan import SidePlan
from benchfleet_shared.model.samples import Side

_MAX_DEPTH = 100


@dataclass(frozen=True)
class Checkout:
    """Both sides' paths have the same length: even that can move a program's speed."""

    plan: SidePlan
    dirs: SideDirs
    inherited_env: Mapping[str, str]
    """The suite's `env` goes over this, and `own_env` over both."""
    own_env: Mapping[str, str]

    @property
    def side(self) -> Side:
        return self.plan.side

    @property
    def directory(self) -> Path:
        return self.dirs.checkout

    @property
    def output_file(self) -> Path:
        return self.dirs.scratch / "output"

    @property
    def only_file(self) -> Path:
        return self.dirs.inputs / "unsettled"

    def env(self, round_number: int = 0) -> dict[str, str]:
        return {
            **self.inherited_env,
            **self.plan.env,
            **self.own_env,
            "BENCH_SIDE": self.side.value,
            "BENCH_ROUND": str(round_number),
            "BENCH_OUTPUT": self.dirs.job_path(self.output_file),
            "BENCH_ONLY": self.dirs.job_path(self.only_file),
        }

    def files(self, pattern: str) -> list[Path]:
        """The regular files that match a glob, but for those that a link leads out to."""
        found = set(self._matches(self.directory, PurePosixPath(pattern).parts))
        return sorted(path for path in found if path.is_file())

    def _matches(self, path: Path, parts: Sequence[str]) -> Iterator[Path]:
        """A part at a time, as the library's `**` follows links anywhere, even in circles."""
        if len(path.parts) > _MAX_DEPTH or not self.dirs.contains(path):
            return
        if not parts:
            yield path
            return
        recursive = parts[0] == "**"
        if recursive:
            yield from self._matches(path, parts[1:])
        for name in glob.iglob(parts[0], root_dir=path):  # noqa: PTH207
            goes_deeper = recursive and (path / name).is_dir() and not (path / name).is_symlink()
            if goes_deeper or not (recursive and parts[1:]):
                yield from self._matches(path / name, parts if goes_deeper else parts[1:])
