"""What an agent hands its worker, on stdin."""

import pickle
from dataclasses import dataclass
from typing import BinaryIO

from benchfleet_agent.data_dir import Layout
from benchfleet_agent.job_settings import HouseRules
from benchfleet_shared.v1.agent_pb2 import Assignment


@dataclass(frozen=True)
class Order:
    layout: Layout
    rules: HouseRules
    deadline: float
    """On the monotonic clock, which all processes share."""
    assignment: Assignment

    def to_bytes(self) -> bytes:
        assignment = self.assignment.SerializeToString()
        return pickle.dumps((self.layout, self.rules, self.deadline, assignment))

    @classmethod
    def read(cls, stream: BinaryIO) -> "Order":
        layout, rules, deadline, assignment = pickle.load(stream)
        return cls(layout, rules, deadline, Assignment.FromString(assignment))
