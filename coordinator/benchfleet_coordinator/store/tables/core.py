"""The schema. A change here needs a migration; a test compares the two."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import (
    Proto,
    SanitizedText,
    TableRow,
    UtcDateTime,
    column,
    random_id,
    text_enum,
)
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.model.verdicts import GateResult
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2, verdicts_pb2


def _unique_while_null(name: str, unique: str, null_column: str) -> sa.Index:
    where = sa.text(f"{null_column} IS NULL")
    return sa.Index(name, unique, unique=True, sqlite_where=where, postgresql_where=where)


class Token(TableRow, table=True):
    __tablename__ = "tokens"

    id: str = random_id()
    name: str
    role: Role = column(text_enum(Role))
    secret_hash: str = Field(unique=True)
    repositories: list[str] = column(sa.JSON)
    """For a join token, the repositories that its agents serve; empty for all."""
    created_at: datetime = column(UtcDateTime)
    revoked_at: datetime | None = column(UtcDateTime, default=None)

    @property
    def holder(self) -> str:
        return self.name or f"token {self.id}"

    @property
    def signature(self) -> str:
        """For the audit trail, where a name alone could be anybody's."""
        return f"{self.name} (token {self.id})" if self.name else self.holder


class Login(TableRow, table=True):
    """A browser that has signed in to the dashboard. It ends with its token."""

    __tablename__ = "logins"

    secret_hash: str = Field(primary_key=True)
    token_id: str = Field(foreign_key="tokens.id")
    expires_at: datetime = column(UtcDateTime)


class Repository(TableRow, table=True):
    __tablename__ = "repositories"

    id: str = random_id()
    name: str = Field(unique=True)
    url: str
    github_id: int | None = column(sa.BigInteger, default=None)
    github_name: str | None = None
    """Both are learnt from its first event, and the name before that from its URL."""
    polled_tips: dict[str, str] | None = column(sa.JSON(none_as_null=True), default=None)
    """Each branch's commit at the last poll."""
    public: bool = False
    served_at: datetime | None = column(UtcDateTime, default=None)
    """When one of its jobs last got an agent."""
    next_look_at: datetime | None = column(UtcDateTime, default=None)
    """When to read its schedules and look for forced pushes; None for at once."""
    looks_asked: int = 0
    """Goes up with each reason to look, so that one given during a look is not lost."""
    created_at: datetime = column(UtcDateTime)
    removed_at: datetime | None = column(UtcDateTime, default=None)


class Secret(TableRow, table=True):
    __tablename__ = "secrets"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    name: str = Field(primary_key=True)
    sealed: bytes
    updated_at: datetime = column(UtcDateTime)


class Schedule(TableRow, table=True):
    """A suite's, as the default branch last had it."""

    __tablename__ = "schedules"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    suite: str = Field(primary_key=True)
    crons: list[str] = column(sa.JSON)
    due_at: datetime = column(UtcDateTime)


class Agent(TableRow, table=True):
    __tablename__ = "agents"
    __table_args__ = (_unique_while_null("one_agent_a_name", "name", "removed_at"),)

    id: str = random_id()
    name: str
    token_id: str = Field(foreign_key="tokens.id", unique=True)
    repositories: list[str] = column(sa.JSON)
    hello: agent_pb2.Hello = column(Proto(agent_pb2.Hello))
    """What the agent last said of itself."""
    drained: bool = False
    """By an operator; this outlasts the agent's restarts."""
    leaving: bool = False
    link_id: str | None = None
    """Of its newest stream: an older one may linger at another coordinator."""
    online_until: datetime | None = column(UtcDateTime, default=None)
    last_seen_at: datetime = column(UtcDateTime)
    last_assigned_at: datetime = column(UtcDateTime)
    removed_at: datetime | None = column(UtcDateTime, default=None)


class Queue(TableRow, table=True):
    """The jobs of one repository that need the same kind of agent.

    Agents are matched against these few rows, so a claim costs the same however many jobs wait.
    """

    __tablename__ = "queues"

    id: str = Field(primary_key=True)
    """A digest of the requirements."""
    requirements: dict[str, Any] = column(sa.JSON)


class Run(TableRow, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        sa.Index(None, "repository_id", "created_at"),
        sa.Index(None, "repository_id", "branch", "suite", "depth"),
        sa.Index(None, "repository_id", "concurrency", "finished_at"),
    )

    id: str = random_id()
    repository_id: str = Field(foreign_key="repositories.id")
    suite: str
    state: State = column(text_enum(State))
    head_sha: str = Field(index=True)
    head_ref: str
    base_sha: str | None
    base_ref: str
    trusted: bool
    needs_approval: bool = False
    approved_by: str | None = None
    inputs: dict[str, str] = column(sa.JSON)
    departures: dict[str, str] = column(sa.JSON, default_factory=dict)
    """The inputs that are not at their defaults; they keep its points in series of their own."""
    branch: str | None = None
    """The one whose history it is part of. The next two are known only then."""
    depth: int = 0
    subject: str = ""
    concurrency: str | None = None
    publications: list[dict[str, Any]] = column(sa.JSON, default_factory=list)
    """As in the suite file, with the inputs filled in."""
    caveats: list[str] = column(sa.JSON)
    submitted_by: str
    created_at: datetime = column(UtcDateTime, index=True)
    first_created_at: datetime | None = column(UtcDateTime, default=None)
    """For a retry, when the run that it repeats was."""
    finished_at: datetime | None = column(UtcDateTime, default=None)


class Job(TableRow, table=True):
    __tablename__ = "jobs"
    __table_args__ = (sa.Index(None, "queue_id", "state", "ready_at", "position"),)

    id: str = random_id()
    run_id: str = Field(foreign_key="runs.id", index=True)
    queue_id: str = Field(foreign_key="queues.id")
    cell: dict[str, str] = column(sa.JSON)
    plan: jobs_pb2.Plan = column(Proto(jobs_pb2.Plan))
    state: State = column(text_enum(State))
    position: int = 0
    """Among its run's jobs."""
    collects: bool = False
    cancel_requested: bool = False
    ready_at: datetime | None = column(UtcDateTime, default=None)
    """When it took its place in the queue. A `collect` has none until the cells have ended."""


class Attempt(TableRow, table=True):
    __tablename__ = "attempts"
    __table_args__ = (
        sa.UniqueConstraint("job_id", "number"),
        _unique_while_null("one_live_attempt_a_job", "job_id", "finished_at"),
        _unique_while_null("one_live_attempt_an_agent", "agent_id", "finished_at"),
    )

    id: str = random_id()
    job_id: str = Field(foreign_key="jobs.id")
    number: int
    agent_id: str = Field(foreign_key="agents.id")
    hardware: jobs_pb2.Hardware = column(Proto(jobs_pb2.Hardware))
    seed: int = column(sa.BigInteger)
    started_at: datetime = column(UtcDateTime)
    lease_expires_at: datetime = column(UtcDateTime)
    finished_at: datetime | None = column(UtcDateTime, default=None)
    lost_because: str = column(SanitizedText, default="")
    next_event: int = column(sa.BigInteger, default=0)
    stored_bytes: int = column(sa.BigInteger, default=0)
    progress: jobs_pb2.Progress | None = column(Proto(jobs_pb2.Progress), default=None)
    log_pruned: bool = False
    artifacts_pruned: bool = False


class Chunk(TableRow, table=True):
    """Where a stretch of an attempt's log or artifact lies among the blobs."""

    __tablename__ = "chunks"

    attempt_id: str = Field(foreign_key="attempts.id", primary_key=True)
    path: str = Field(primary_key=True)
    start: int = column(sa.BigInteger, primary_key=True)
    size: int
    blob_key: str


class Round(TableRow, table=True):
    __tablename__ = "rounds"

    attempt_id: str = Field(foreign_key="attempts.id", primary_key=True)
    number: int = Field(primary_key=True)
    content: samples_pb2.Round = column(Proto(samples_pb2.Round))


class Result(TableRow, table=True):
    """How a job ended, and its verdicts: computed once, then only read."""

    __tablename__ = "results"

    job_id: str = Field(foreign_key="jobs.id", primary_key=True)
    outcome: agent_pb2.Outcome = column(Proto(agent_pb2.Outcome))
    gate: GateResult | None = column(text_enum(GateResult), default=None)
    rounds: int = 0
    comparison: verdicts_pb2.Comparison | None = column(
        Proto(verdicts_pb2.Comparison), default=None
    )


class Publication(TableRow, table=True):
    """A run that is wanted somewhere. The outbox knows whether it has got there."""

    __tablename__ = "publications"
    __table_args__ = (sa.UniqueConstraint("place", "run_id"),)

    id: str = random_id()
    run_id: str = Field(foreign_key="runs.id", index=True)
    place: str
    """The same for all that go to one folder of a branch, or to one repository of the Hub."""
    target: str
    """In words."""
    settings: dict[str, Any] = column(sa.JSON)
    """As in the suite file."""
    by_hand: bool = False


class Event(TableRow, table=True):
    """One change of a job's state."""

    __tablename__ = "events"

    id: int | None = Field(default=None, primary_key=True)
    job_id: str = Field(foreign_key="jobs.id", index=True)
    state: State = column(text_enum(State))
    cause: str = column(SanitizedText)
    at: datetime = column(UtcDateTime)


class AuditEntry(TableRow, table=True):
    __tablename__ = "audit"

    id: int | None = Field(default=None, primary_key=True)
    at: datetime = column(UtcDateTime)
    by: str
    action: str
    subject: str
