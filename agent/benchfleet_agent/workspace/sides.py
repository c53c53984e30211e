"""A side's folders, and the environment of its commands."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.executors.contract import Command
from benchfleet_shared.plan import SidePlan
from benchfleet_shared.samples import Side


@dataclass(frozen=True)
class Checkout:
    """Both sides' paths have the same length: even that can move a program's speed."""

    plan: SidePlan
    workspace: Path
    inherited_env: Mapping[str, str]
    gpu_uuids: Sequence[str] = ()

    @property
    def side(self) -> Side:
        return self.plan.side

    @property
    def directory(self) -> Path:
        return self.workspace / self.side

    @property
    def output_file(self) -> Path:
        return self.workspace / f"{self.side}.out"

    @property
    def only_file(self) -> Path:
        return self.workspace / "unsettled"

    def env(self, round_number: int = 0) -> dict[str, str]:
        return {
            **self.inherited_env,
            **self.plan.env,
            # By UUID, since CUDA and NVML number the cards differently.
            "CUDA_VISIBLE_DEVICES": ",".join(self.gpu_uuids),
            "BENCH_SIDE": self.side.value,
            "BENCH_ROUND": str(round_number),
            "BENCH_OUTPUT": str(self.output_file),
            "BENCH_ONLY": str(self.only_file),
        }

    def step(self, script: str) -> Command:
        """A command that is not measured."""
        return Command(script, self.directory, self.env(), merge_output=True)

    def files(self, pattern: str) -> list[Path]:
        """The regular files that match a glob, but for those that a link leads out to."""
        # Path.glob would find only folders for a pattern that ends in **.
        names = glob.iglob(pattern, root_dir=self.directory, recursive=True)  # noqa: PTH207
        paths = (self.directory / name for name in sorted(names))
        return [path for path in paths if path.is_file() and self.holds(path)]

    def holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.directory)
