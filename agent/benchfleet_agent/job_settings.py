"""What an agent's operator gives to jobs, and keeps from them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.executors.engine import ContainerEngine
from benchfleet_shared.model.limits import GIT_SILENCE_SECONDS
from benchfleet_shared.model.plan import ExecutorKind, Plan
from benchfleet_shared.v1 import jobs_pb2


@dataclass(frozen=True)
class JobSettings:
    """The operator's settings for every job of this agent."""

    env: Mapping[ExecutorKind, Mapping[str, str]]
    """What commands inherit, in each executor."""
    mounts: Sequence[Path]
    hidden: Sequence[Path]
    """Paths that a sandbox must not see, even inside a mount."""
    submodule_hosts: Collection[str]
    min_free_bytes: int
    engine: ContainerEngine | None = None
    keep_builds: bool = False
    git_silence_seconds: float = GIT_SILENCE_SECONDS
    whole_mirrors: bool = False

    def fetches_every_file(self, plan: Plan | jobs_pb2.Plan) -> bool:
        """Whether the job gets the files of every commit, and not only of those it measures."""
        return self.whole_mirrors or plan.whole_history
