"""The tables of tokens, repositories, agents, runs, and what runs leave behind."""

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
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.model.verdicts import GateResult
from benchfleet_shared.v1 import agent_pb2, jobs_pb2, samples_pb2, verdicts_pb2


def _unique_while_null(name: str, unique: str, null_column: str) -> sa.Index:
    where = sa.text(f"{null_column} IS NULL")
    return sa.Index(name, unique, unique=True, sqlite_where=where, postgresql_where=where)


class Token(TableRow, table=True):
    """A credential for a person, a script or an agent. Only its secret's hash is stored."""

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
        """What to call whoever uses it."""
        return self.name or f"token {self.id}"

    @property
    def signature(self) -> str:
        """The name with the id, for the audit trail, since names need not be unique."""
        return f"{self.name} (token {self.id})" if self.name else self.holder


class Login(TableRow, table=True):
    """A browser that has signed in to the dashboard. It ends with its token."""

    __tablename__ = "logins"

    secret_hash: str = Field(primary_key=True)
    token_id: str = Field(foreign_key="tokens.id")
    expires_at: datetime = column(UtcDateTime)


class Repository(TableRow, table=True):
    """A git repository that may be measured."""

    __tablename__ = "repositories"

    id: str = random_id()
    name: str = Field(unique=True)
    url: str
    github_id: int | None = column(sa.BigInteger, default=None)
    github_name: str | None = None
    """Its name on its forge, when last heard of. Only `forge` and `github_id` identify it."""
    forge: str | None = None
    """The forge that gave `github_id`."""
    link: str | None = None
    """FORGE:OWNER/NAME, for a URL that is on no forge, such as a mirror's."""
    polled_tips: dict[str, str] | None = column(sa.JSON(none_as_null=True), default=None)
    """Each branch's commit at the last poll."""
    public: bool = False
    served_at: datetime | None = column(UtcDateTime, default=None)
    """When one of its jobs last got an agent."""
    next_look_at: datetime | None = column(UtcDateTime, default=None)
    """When to scan it for schedules and force pushes; None for at once."""
    looks_asked: int = 0
    """Counts the requests for a scan, so that one made during a scan is not lost."""
    created_at: datetime = column(UtcDateTime)
    removed_at: datetime | None = column(UtcDateTime, default=None)


class Secret(TableRow, table=True):
    """One of a repository's secrets, encrypted."""

    __tablename__ = "secrets"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    name: str = Field(primary_key=True)
    sealed: bytes
    updated_at: datetime = column(UtcDateTime)


class Schedule(TableRow, table=True):
    """A suite's cron schedules, as last read from the default branch, and when one is next due."""

    __tablename__ = "schedules"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    suite: str = Field(primary_key=True)
    crons: list[str] = column(sa.JSON)
    due_at: datetime = column(UtcDateTime)


class Agent(TableRow, table=True):
    """An agent that has joined the fleet."""

    __tablename__ = "agents"
    __table_args__ = (_unique_while_null("one_agent_a_name", "name", "removed_at"),)

    id: str = random_id()
    name: str
    token_id: str = Field(foreign_key="tokens.id", unique=True)
    repositories: list[str] = column(sa.JSON)
    hello: agent_pb2.Hello = column(Proto(agent_pb2.Hello))
    """The agent's latest description of itself."""
    kind: str = ""
    """A digest of all that decides which jobs suit it, so that one agent can stand for many."""
    drained: bool = False
    """An operator has stopped it from taking jobs. This outlasts the agent's restarts."""
    leaving: bool = False
    """The agent has said that it takes no more jobs."""
    link_id: str | None = None
    """The id of its newest stream. An older stream may still be open at another coordinator."""
    online_until: datetime | None = column(UtcDateTime, default=None)
    last_seen_at: datetime = column(UtcDateTime)
    last_assigned_at: datetime = column(UtcDateTime)
    removed_at: datetime | None = column(UtcDateTime, default=None)


class Queue(TableRow, table=True):
    """The queue of one repository's jobs that need the same kind of agent.

    Agents are matched against these few rows, so a claim costs the same however many jobs wait.
    """

    __tablename__ = "queues"

    id: str = Field(primary_key=True)
    """A digest of the requirements."""
    requirements: dict[str, Any] = column(sa.JSON)
    unmet_since: datetime | None = column(UtcDateTime, default=None)
    """Set while it has jobs that no agent in service could take."""
    unmet_until: datetime | None = column(UtcDateTime, default=None)
    """When the jobs that it had at `unmet_since` fail. Later ones get as long."""


class Run(TableRow, table=True):
    """One measurement of a suite at a head commit, usually against a base, with a job per cell."""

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
    """The inputs that are not at their defaults. They put the run's points in separate series."""
    branch: str | None = None
    """The branch whose history the run belongs to. `depth` is set only with it."""
    depth: int = 0
    subject: str = ""
    new_commits: list[str] | None = column(sa.JSON(none_as_null=True), default=None)
    """For a run of a branch or a merge queue, the newest commits that head has and base lacks."""
    batch_id: str | None = Field(default=None, index=True)
    bisect_due: bool | None = Field(default=None, index=True)
    """True until the run has ended and a bisection has been started for any regression."""
    concurrency: str | None = None
    """A digest of its concurrency group. A newer run of the same group cancels it."""
    publications: list[dict[str, Any]] = column(sa.JSON, default_factory=list)
    """The suite's `publish` entries, with the inputs filled in."""
    caveats: list[str] = column(sa.JSON)
    submitted_by: str
    created_at: datetime = column(UtcDateTime, index=True)
    first_created_at: datetime | None = column(UtcDateTime, default=None)
    """For a retry, when the original run was created."""
    retry_of: str | None = Field(default=None, index=True)
    cancelled_by: str | None = None
    finished_at: datetime | None = column(UtcDateTime, default=None)


class Job(TableRow, table=True):
    """The unit of work that one agent takes: one cell of a run, or its `collect`."""

    __tablename__ = "jobs"
    __table_args__ = (sa.Index(None, "queue_id", "state", "ready_at", "position"),)

    id: str = random_id()
    run_id: str = Field(foreign_key="runs.id", index=True)
    queue_id: str = Field(foreign_key="queues.id")
    cell: dict[str, str] = column(sa.JSON)
    plan: jobs_pb2.Plan = column(Proto(jobs_pb2.Plan))
    state: State = column(text_enum(State))
    position: int = 0
    """Its index among its run's jobs."""
    collects: bool = False
    cancel_requested: bool = False
    ready_at: datetime | None = column(UtcDateTime, default=None)
    """When it became ready for an agent. A `collect` is not ready until the cells have ended."""


class Attempt(TableRow, table=True):
    """One try at a job, leased to one agent. It is live until `finished_at` is set."""

    __tablename__ = "attempts"
    __table_args__ = (
        sa.UniqueConstraint("job_id", "number"),
        _unique_while_null("one_live_attempt_a_job", "job_id", "finished_at"),
        _unique_while_null("one_live_attempt_an_agent", "agent_id", "finished_at"),
        sa.Index(None, "swept", "finished_at"),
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
    swept: bool | None = None
    """True once the blobs that no chunk names have been deleted."""
    log_pruned: bool = False
    artifacts_pruned: bool = False
    log_pruned_at: datetime | None = column(UtcDateTime, default=None)
    artifacts_pruned_at: datetime | None = column(UtcDateTime, default=None)


class Chunk(TableRow, table=True):
    """A byte range of an attempt's log or artifact, and the blob that holds it."""

    __tablename__ = "chunks"

    attempt_id: str = Field(foreign_key="attempts.id", primary_key=True)
    path: str = Field(primary_key=True)
    start: int = column(sa.BigInteger, primary_key=True)
    size: int
    blob_key: str


class Round(TableRow, table=True):
    """The samples and conditions of one round of an attempt."""

    __tablename__ = "rounds"

    attempt_id: str = Field(foreign_key="attempts.id", primary_key=True)
    number: int = Field(primary_key=True)
    content: samples_pb2.Round = column(Proto(samples_pb2.Round))


class Result(TableRow, table=True):
    """A job's outcome and verdicts, computed once when it ends."""

    __tablename__ = "results"

    job_id: str = Field(foreign_key="jobs.id", primary_key=True)
    outcome: agent_pb2.Outcome = column(Proto(agent_pb2.Outcome))
    gate: GateResult | None = column(text_enum(GateResult), default=None)
    rounds: int = 0
    comparison: verdicts_pb2.Comparison | None = column(
        Proto(verdicts_pb2.Comparison), default=None
    )


class FoundVerdict(TableRow, table=True):
    """A verdict that a run's results hold, so that runs are filtered without reading those."""

    __tablename__ = "found_verdicts"

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    verdict: RunVerdict = column(text_enum(RunVerdict), primary_key=True)
    """Never `gate-failed`, which an acceptance can undo."""


class Publication(TableRow, table=True):
    """A request to publish a run to one destination. The outbox tracks its delivery."""

    __tablename__ = "publications"
    __table_args__ = (sa.UniqueConstraint("place", "run_id"),)

    id: str = random_id()
    run_id: str = Field(foreign_key="runs.id", index=True)
    place: str
    """Identifies the destination: one folder of a branch, or one repository on the Hub."""
    target: str
    """The destination as it is shown, such as "branch gh-pages"."""
    settings: dict[str, Any] = column(sa.JSON)
    """The `publish` entry, with the suite file's keys."""
    by_hand: bool = False


class Event(TableRow, table=True):
    """One change of a job's state."""

    __tablename__ = "events"

    id: int | None = Field(default=None, primary_key=True)
    job_id: str = Field(foreign_key="jobs.id", index=True)
    state: State = column(text_enum(State))
    cause: str = column(SanitizedText)
    at: datetime = column(UtcDateTime)


class Probe(TableRow, table=True):
    """The one row that readiness checks write."""

    __tablename__ = "probes"

    id: str = Field(primary_key=True)
    at: datetime = column(UtcDateTime)


class AuditEntry(TableRow, table=True):
    """One action in the audit trail."""

    __tablename__ = "audit"

    id: int | None = Field(default=None, primary_key=True)
    at: datetime = column(UtcDateTime)
    by: str
    action: str
    subject: str
