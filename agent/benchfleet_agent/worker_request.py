"""What the daemon sends to a new worker."""

import pickle
from dataclasses import dataclass
from typing import BinaryIO

from benchfleet_agent.data_dir import DataDir
from benchfleet_agent.job_settings import JobSettings
from benchfleet_shared.v1.agent_pb2 import Assignment


@dataclass(frozen=True)
class WorkerRequest:
    """A worker's arguments."""

    data_dir: DataDir
    job_settings: JobSettings
    deadline: float
    """When the job's timeout ends, on the monotonic clock, which all processes share."""
    assignment: Assignment

    def to_bytes(self) -> bytes:
        assignment = self.assignment.SerializeToString()
        return pickle.dumps((self.data_dir, self.job_settings, self.deadline, assignment))

    @classmethod
    def read(cls, stream: BinaryIO) -> "WorkerRequest":
        data_dir, job_settings, deadline, assignment = pickle.load(stream)
        return cls(data_dir, job_settings, deadline, Assignment.FromString(assignment))
