"""Which agents can take a job, and why the others cannot."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass

from benchfleet_coordinator.store.tables import Agent, Queue
from benchfleet_shared.gpus import GpuNeed


@dataclass(frozen=True)
class Requirements:
    repository: str
    labels: list[str]
    trusted: bool
    gpus: GpuNeed | None = None

    @classmethod
    def of(cls, queue: Queue) -> "Requirements":
        fields = dict(queue.requirements)
        gpus = fields.pop("gpus")
        return cls(**fields, gpus=GpuNeed(**gpus) if gpus else None)

    def queue(self) -> Queue:
        fields = dataclasses.asdict(self) | {"labels": sorted(set(self.labels))}
        digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
        return Queue(id=digest[:16], requirements=fields)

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
        if not (self.trusted or agent.hello.allow_untrusted):
            unmet.append("runs commits that are on no branch (--allow-untrusted)")
        return unmet
