"""The schema. A change here needs a migration; a test compares the two."""

import secrets
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import Moment, Proto, Row, column, words
from benchfleet_shared.states import Role, State
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2, verdicts_pb2
from benchfleet_shared.verdicts import GateResult


def _id() -> Any:
    return Field(default_factory=lambda: secrets.token_hex(6), primary_key=True)


def _unique_while_null(name: str, unique: str, null_column: str) -> sa.Index:
    where = sa.text(f"{null_column} IS NULL")
    return sa.Index(name, unique, unique=True, sqlite_where=where, postgresql_where=where)


class Token(Row, table=True):
    __tablename__ = "tokens"

    id: str = _id()
    name: str
    role: Role = column(words(Role))
    secret_hash: str = Field(unique=True)
    repositories: list[str] = column(sa.JSON)
    """For a join token, the repositories that its agents serve; empty for all."""
    created_at: datetime = column(Moment)
    revoked_at: datetime | None = column(Moment, default=None)


class Repository(Row, table=True):
    __tablename__ = "repositories"

    id: str = _id()
    name: str = Field(unique=True)
    url: str
    github_id: int | None = column(sa.BigInteger, default=None)
    github_name: str | None = None
    """Both are learnt from its first event."""
    polled_tips: dict[str, str] | None = column(sa.JSON(none_as_null=True), default=None)
    """Each branch's commit at the last poll."""
    created_at: datetime = column(Moment)
    removed_at: datetime | None = column(Moment, default=None)


class Agent(Row, table=True):
    __tablename__ = "agents"
    __table_args__ = (_unique_while_null("one_agent_a_name", "name", "removed_at"),)

    id: str = _id()
    name: str
    token_id: str = Field(foreign_key="tokens.id", unique=True)
    repositories: list[str] = column(sa.JSON)
    hello: agent_pb2.Hello = column(Proto(agent_pb2.Hello))
    """What the agent last said of itself."""
    drained: bool = False
    """By an operator; this outlasts the agent's restarts."""
    leaving: bool = False
    online_until: datetime | None = column(Moment, default=None)
    last_seen_at: datetime = column(Moment)
    last_assigned_at: datetime = column(Moment)
    removed_at: datetime | None = column(Moment, default=None)


class Queue(Row, table=True):
    """The jobs of one repository that need the same kind of agent.

    Agents are matched against these few rows, so a claim costs the same however many jobs wait.
    """

    __tablename__ = "queues"

    id: str = Field(primary_key=True)
    """A digest of the requirements."""
    requirements: dict[str, Any] = column(sa.JSON)


class Run(Row, table=True):
    __tablename__ = "runs"
    __table_args__ = (sa.Index(None, "repository_id", "created_at"),)

    id: str = _id()
    repository_id: str = Field(foreign_key="repositories.id")
    suite: str
    state: State = column(words(State))
    head_sha: str = Field(index=True)
    head_ref: str
    base_sha: str | None
    base_ref: str
    trusted: bool
    needs_approval: bool = False
    approved_by: str | None = None
    inputs: dict[str, str] = column(sa.JSON)
    caveats: list[str] = column(sa.JSON)
    submitted_by: str
    created_at: datetime = column(Moment, index=True)
    finished_at: datetime | None = column(Moment, default=None)


class Job(Row, table=True):
    __tablename__ = "jobs"
    __table_args__ = (sa.Index(None, "queue_id", "state", "created_at"),)

    id: str = _id()
    run_id: str = Field(foreign_key="runs.id", index=True)
    queue_id: str = Field(foreign_key="queues.id")
    cell: dict[str, str] = column(sa.JSON)
    plan: jobs_pb2.Plan = column(Proto(jobs_pb2.Plan))
    state: State = column(words(State))
    cancel_requested: bool = False
    created_at: datetime = column(Moment)


class Attempt(Row, table=True):
    __tablename__ = "attempts"
    __table_args__ = (
        sa.UniqueConstraint("job_id", "number"),
        _unique_while_null("one_live_attempt_a_job", "job_id", "finished_at"),
        _unique_while_null("one_live_attempt_an_agent", "agent_id", "finished_at"),
    )

    id: str = _id()
    job_id: str = Field(foreign_key="jobs.id")
    number: int
    agent_id: str = Field(foreign_key="agents.id")
    hardware: jobs_pb2.Hardware = column(Proto(jobs_pb2.Hardware))
    seed: int = column(sa.BigInteger)
    started_at: datetime = column(Moment)
    lease_expires_at: datetime = column(Moment)
    finished_at: datetime | None = column(Moment, default=None)
    lost_because: str = ""
    next_event: int = column(sa.BigInteger, default=0)
    stored_bytes: int = column(sa.BigInteger, default=0)
    progress: jobs_pb2.Progress | None = column(Proto(jobs_pb2.Progress), default=None)


class Chunk(Row, table=True):
    """Where a stretch of an attempt's log or artifact lies among the blobs."""

    __tablename__ = "chunks"

    attempt_id: str = Field(foreign_key="attempts.id", primary_key=True)
    path: str = Field(primary_key=True)
    start: int = column(sa.BigInteger, primary_key=True)
    size: int
    blob_key: str


class Round(Row, table=True):
    __tablename__ = "rounds"

    attempt_id: str = Field(foreign_key="attempts.id", primary_key=True)
    number: int = Field(primary_key=True)
    content: samples_pb2.Round = column(Proto(samples_pb2.Round))


class Result(Row, table=True):
    """How a job ended, and its verdicts: computed once, then only read."""

    __tablename__ = "results"

    job_id: str = Field(foreign_key="jobs.id", primary_key=True)
    outcome: agent_pb2.Outcome = column(Proto(agent_pb2.Outcome))
    gate: GateResult | None = column(words(GateResult), default=None)
    rounds: int = 0
    comparison: verdicts_pb2.Comparison | None = column(
        Proto(verdicts_pb2.Comparison), default=None
    )


class Event(Row, table=True):
    """One change of a job's state."""

    __tablename__ = "events"

    id: int | None = Field(default=None, primary_key=True)
    job_id: str = Field(foreign_key="jobs.id", index=True)
    state: State = column(words(State))
    cause: str
    at: datetime = column(Moment)
