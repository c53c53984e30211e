"""The states of runs and jobs, and the roles of tokens."""

from enum import StrEnum


class State(StrEnum):
    """The state of a run or a job."""

    AWAITING_APPROVAL = "awaiting-approval"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    TIMED_OUT = "timed-out"
    CANCELLED = "cancelled"

    @property
    def is_final(self) -> bool:
        return self not in (State.AWAITING_APPROVAL, State.QUEUED, State.RUNNING)


class Role(StrEnum):
    """What a token allows."""

    ADMIN = "admin"
    SUBMIT = "submit"
    READ = "read"
    JOIN = "join"
    AGENT = "agent"


READERS = (Role.READ, Role.SUBMIT, Role.ADMIN)
SUBMITTERS = (Role.SUBMIT, Role.ADMIN)
