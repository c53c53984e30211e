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
    """One side's checked-out commit, with its folders and variables.

    Both sides' paths have the same length, because even that can change a program's speed.
    """

    plan: SidePlan
    dirs: SideDirs
    inherited_env: Mapping[str, str]
    """The suite's `env` overrides this, and `own_env` overrides both."""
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
    def takes_turns_file(self) -> Path:
        """A program creates this to say that it can follow the lockstep protocol."""
        return self.dirs.scratch / "takes-turns"

    @property
    def missing_mark(self) -> Path:
        """git creates this if it lacks another commit's file."""
        return self.dirs.scratch / "git-lacked-files"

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
            "BENCH_TAKES_TURNS": self.dirs.job_path(self.takes_turns_file),
        }

    def files(self, pattern: str) -> list[Path]:
        """The regular files that match a glob, except those reached by a link out of the side."""
        found = set(self._matches(self.directory, PurePosixPath(pattern).parts))
        return sorted(path for path in found if path.is_file())

    def _matches(self, path: Path, parts: Sequence[str]) -> Iterator[Path]:
        """Match one path component at a time, since glob's `**` follows any link, even a loop."""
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
            if goes_deeper or not (recursive and len(parts) > 1):
                yield from self._matches(path / name, parts if goes_deeper else parts[1:])
