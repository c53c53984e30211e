"""Which agents can take a job, and why the others cannot."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Agent, Queue
from benchfleet_shared.model.gpus import GpuNeed
from benchfleet_shared.model.plan import ExecutorKind
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import jobs_pb2


class Priority(IntEnum):
    """How urgent a job is. The lowest number goes first."""

    AWAITED = 0
    """Somebody waits for the answer: a pull request, a merge queue, or a run started by hand."""
    BRANCH = 1
    SCHEDULED = 2
    BISECTION = 3
    BACKFILL = 4


@dataclass(frozen=True)
class AgentRequirements:
    """What a job needs of an agent. Jobs with equal requirements share a queue.

    The fields are stored as JSON and hashed into the queue's id, so their names must not change.
    """

    repository: str
    labels: list[str]
    trusted: bool
    gpus: GpuNeed | None = None
    container: bool = False
    priority: int = Priority.AWAITED
    features: Sequence[str] = ()

    @classmethod
    def of(cls, queue: Queue) -> "AgentRequirements":
        fields = dict(queue.requirements)
        gpus = fields.pop("gpus")
        return cls(**fields, gpus=GpuNeed(**gpus) if gpus else None)

    def queue(self) -> Queue:
        """The row of the queue for these requirements."""
        fields = dataclasses.asdict(self) | {"labels": sorted(set(self.labels))}
        if not self.features:
            del fields["features"]  # So that the queues of the first release keep their ids.
        return Queue(id=digest(fields), requirements=fields)

    def executor_on(self, agent: Agent) -> ExecutorKind | None:
        """The executor that the job would use on this agent; None if it has no acceptable one."""
        if self.container:
            acceptable = [ExecutorKind.CONTAINER]
        elif self.trusted:
            acceptable = [ExecutorKind.PROCESS, ExecutorKind.SANDBOX]
        elif agent.hello.allow_untrusted:
            acceptable = [ExecutorKind.SANDBOX, ExecutorKind.PROCESS]
        else:
            acceptable = [ExecutorKind.SANDBOX]
        offered = [enum_member(e, ExecutorKind, jobs_pb2.Executor) for e in agent.hello.executors]
        return next((each for each in acceptable if each in offered), None)

    def unmet_by(self, agent: Agent) -> list[str]:
        """Each unmet requirement, worded to follow "an agent that"."""
        offered = {label.casefold() for label in agent.hello.labels}
        unmet = [
            f"has the label {each!r}" for each in self.labels if each.casefold() not in offered
        ]
        if self.gpus and not self.gpus.candidates(agent.hello.hardware.nvidia.gpus):
            unmet.append(f"has {self.gpus} in service")
        if agent.repositories and self.repository not in agent.repositories:
            unmet.append(f"joined with a token good for {self.repository!r}")
        if lacking := [each for each in self.features if each not in agent.hello.features]:
            unmet.append(f"is new enough for {' and '.join(lacking)} (upgrade benchfleet there)")
        if not self.executor_on(agent):
            unmet.append(self._executor_in_words)
        return unmet

    @property
    def _executor_in_words(self) -> str:
        if self.container:
            return "runs containers (Podman or Docker)"
        if self.trusted:
            return "runs jobs outside containers (--executor)"
        return "can isolate a commit that is on no branch (bubblewrap), or has --allow-untrusted"
