"""What an agent hands its worker, on stdin."""

import marshal
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from benchfleet_shared.v1.agent_pb2 import Assignment


@dataclass(frozen=True)
class Order:
    data_dir: Path
    env: Mapping[str, str]
    """What the job's commands inherit."""
    deadline: float
    """On the monotonic clock, which all processes share."""
    assignment: Assignment

    def to_bytes(self) -> bytes:
        assignment = self.assignment.SerializeToString()
        return marshal.dumps((str(self.data_dir), dict(self.env), self.deadline, assignment))

    @classmethod
    def read(cls, stream: BinaryIO) -> "Order":
        data_dir, env, deadline, assignment = marshal.load(stream)
        return cls(Path(data_dir), env, deadline, Assignment.FromString(assignment))
