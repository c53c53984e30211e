"""The ways in which an attempt ends before its time."""

from benchfleet_shared.text.sanitize import last_lines, one_line
from benchfleet_shared.v1 import agent_pb2

STOPPED = "the agent was stopped; start it again, or another"


class AttemptError(Exception):
    ending: agent_pb2.Ending.ValueType

    def __init__(self, message: str, output: bytes = b"") -> None:
        """`message` gives the cause, then the remedy; `output` is what the command printed."""
        super().__init__(one_line(message))
        self.output = last_lines(output)


class JobFailedError(AttemptError):
    ending = agent_pb2.ENDING_FAILED


class BadInputError(JobFailedError):
    """The job was asked for something that does not exist."""


class TimedOutError(AttemptError):
    ending = agent_pb2.ENDING_TIMED_OUT


class InterruptedAttemptError(AttemptError):
    ending = agent_pb2.ENDING_INTERRUPTED
