"""The errors that end an attempt early."""

from benchfleet_shared.text.sanitize import last_lines, one_line
from benchfleet_shared.v1 import agent_pb2

STOPPED = "the agent was stopped; start it again, or start another agent"


class AttemptError(Exception):
    """An error that ends the attempt. `ending` is what the coordinator is told."""

    ending: agent_pb2.Ending.ValueType

    def __init__(self, message: str, output: bytes | str = b"") -> None:
        """`message` gives the cause, then the remedy.

        `output` is what the command printed, of which the end is kept, or an excerpt of that.
        """
        super().__init__(one_line(message))
        self.output = output if isinstance(output, str) else last_lines(output)


class JobFailedError(AttemptError):
    """The job's own fault, such as a failing build. The job is not tried again."""

    ending = agent_pb2.ENDING_FAILED


class BadInputError(JobFailedError):
    """The error of a job that was asked for something that does not exist."""


class TimedOutError(AttemptError):
    """The error of a job that passed its `timeout`."""

    ending = agent_pb2.ENDING_TIMED_OUT


class InterruptedAttemptError(AttemptError):
    """The agent's or the machine's fault. The job goes back to the queue."""

    ending = agent_pb2.ENDING_INTERRUPTED


class MissingFilesError(InterruptedAttemptError):
    """A command wanted files that a partial mirror lacks. The next attempt gets them all."""

    def __init__(self) -> None:
        super().__init__("git lacked other commits' files; set `whole-history: true` in the suite")
