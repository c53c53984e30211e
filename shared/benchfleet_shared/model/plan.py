"""The plan of a job, which is all that an agent needs to run it.

The fields pair up by name with those of the messages in jobs.proto.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from benchfleet_shared.model.gpus import GpuNeed
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import Side


class Mode(StrEnum):
    """How the two sides of a round are run."""

    INTERLEAVED = "interleaved"
    DUET = "duet"
    LOCKSTEP = "lockstep"
    AUTO = "auto"
    """Only a request: the agent chooses one of the others for each benchmark."""


class ExecutorKind(StrEnum):
    """Where a job's commands run."""

    PROCESS = "process"
    SANDBOX = "sandbox"
    CONTAINER = "container"


@dataclass(frozen=True)
class SidePlan:
    """One side of a job: its commit, its variables and, for a variant, its name."""

    side: Side
    commit: str
    env: Mapping[str, str]
    name: str = ""


@dataclass(frozen=True)
class ResultsPlan:
    """Where to find a harness's results, and how to read them."""

    source: str | None
    options: ReaderOptions


@dataclass(frozen=True)
class RoundSettings:
    """How a job's rounds are run, and for how long."""

    mode: Mode
    warmup_rounds: int
    budget_seconds: float
    guaranteed_rounds: int
    """This many run even when the budget is spent."""
    spend_budget: bool
    """Go on after every benchmark has settled."""
    may_pin: bool
    gpu_wait_seconds: float


@dataclass(frozen=True)
class ContainerPlan:
    """The image in which a job's commands run, or the Dockerfile that builds it.

    Its `repr` is hashed into cache keys, so renaming it or a field empties every agent's caches.
    """

    image: str | None
    dockerfile: str | None
    context: str
    args: Mapping[str, str]
    env_file: str | None
    user: str | None
    afresh: bool
    """Reuse no layer of an earlier build."""


@dataclass(frozen=True)
class CachePlan:
    """A folder that is kept between jobs, named by a variable or by its path in the checkout."""

    env: str | None
    path: str | None
    key_files: tuple[str, ...]


@dataclass(frozen=True)
class CollectPlan:
    """The settings of a `collect` job: the publishing branch whose content it gets, if any."""

    branch: str | None


@dataclass(frozen=True)
class SubmodulesPlan:
    """A choice of submodules: those at or below these paths are checked out, and no others."""

    paths: tuple[str, ...]

    def within(self, path: str) -> "SubmodulesPlan | None":
        """What is wanted inside the submodule at this path; None if all of it is."""
        if any(f"{path}/".startswith(f"{each}/") for each in self.paths):
            return None
        inside = (each for each in self.paths if each.startswith(f"{path}/"))
        return SubmodulesPlan(tuple(each.removeprefix(f"{path}/") for each in inside))

    def includes(self, path: str) -> bool:
        return self.within(path) != SubmodulesPlan(())


@dataclass(frozen=True)
class ProfilePlan:
    """A request to profile what changed. Without a command, the agent chooses a profiler."""

    command: str | None = None


@dataclass(frozen=True)
class Plan:
    """One job's instructions: a cell of a suite, with commits resolved and inputs filled in."""

    suite: str
    repository_url: str
    sides: tuple[SidePlan, ...]
    """Head, then base if there is one."""
    supported_if: str | None
    build: str | None
    run: str
    results: ResultsPlan | None
    allow_exit: tuple[int, ...]
    artifacts: tuple[str, ...]
    from_head: tuple[str, ...]
    timeout_seconds: float
    schedule: RoundSettings
    policy: Policy
    gpus: GpuNeed | None
    trusted: bool
    cell: Mapping[str, str]
    container: ContainerPlan | None
    network: bool
    caches: tuple[CachePlan, ...]
    secrets: tuple[str, ...]
    aliases: Mapping[str, str]
    reference: str | None
    collect: CollectPlan | None = None
    required_features: tuple[str, ...] = ()
    benchmarks: tuple[str, ...] = ()
    """Patterns for the benchmarks to measure; empty for all."""
    submodules: SubmodulesPlan | None = None
    """None for all."""
    profile: ProfilePlan | None = None
    files_commit: str | None = None
    """The commit from which both sides get the `from_head` paths. None for head."""
    keep_builds: bool = False
    """A later job will probably need one of these builds again."""
    list_packages: bool = False
    whole_history: bool = False
    """The commands may read the files of any commit."""


@dataclass(frozen=True)
class MeasureOptions:
    """Settings from the command line, which override the suite's own."""

    mode: Mode | None = None
    budget_seconds: float | None = None
    threshold: float | None = None
    from_head: tuple[str, ...] = ()
    against_itself: bool = False
    """Calibrate: both sides are head, and rounds go on until the budget is spent."""
    benchmarks: tuple[str, ...] = ()
    explain: bool = False
