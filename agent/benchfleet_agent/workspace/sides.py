"""A side's checkout, and the environment of its commands."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.executors.room import Room
from benchfleet_shared.plan import SidePlan
from benchfleet_shared.samples import Side


@dataclass(frozen=True)
class Checkout:
    """Both sides' paths have the same length: even that can move a program's speed."""

    plan: SidePlan
    room: Room
    inherited_env: Mapping[str, str]
    """The suite's `env` goes over this, and `own_env` over both."""
    own_env: Mapping[str, str]

    @property
    def side(self) -> Side:
        return self.plan.side

    @property
    def directory(self) -> Path:
        return self.room.checkout

    @property
    def output_file(self) -> Path:
        return self.room.scratch / "output"

    @property
    def only_file(self) -> Path:
        return self.room.given / "unsettled"

    def env(self, round_number: int = 0) -> dict[str, str]:
        return {
            **self.inherited_env,
            **self.plan.env,
            **self.own_env,
            "BENCH_SIDE": self.side.value,
            "BENCH_ROUND": str(round_number),
            "BENCH_OUTPUT": self.room.seen(self.output_file),
            "BENCH_ONLY": self.room.seen(self.only_file),
        }

    def files(self, pattern: str) -> list[Path]:
        """The regular files that match a glob, but for those that a link leads out to."""
        # Path.glob would find only folders for a pattern that ends in **.
        names = glob.iglob(pattern, root_dir=self.directory, recursive=True)  # noqa: PTH207
        paths = (self.directory / name for name in sorted(names))
        return [path for path in paths if self.room.holds(path) and path.is_file()]
