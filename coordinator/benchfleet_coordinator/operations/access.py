"""Who is calling, and what they may see.

A token's holder sees every repository. A visitor sees only the public ones, without the names of
agents, hosts and tokens, and cannot tell what is private from what does not exist.
"""

from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.history import trends
from benchfleet_coordinator.store import batches, repositories, runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.tables.core import Job, Repository, Run, Token
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_coordinator.views import messages
from benchfleet_coordinator.views.redaction import (
    redact_batch,
    redact_job,
    redact_run,
    redact_trend,
)
from benchfleet_shared.errors import AuthenticationError, NotFoundError
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend


class SignInRequiredError(AuthenticationError):
    """The one answer that a visitor gets for what is private and for what does not exist."""

    def __init__(self) -> None:
        super().__init__("that is private or does not exist; sign in, or send a token")


@dataclass(frozen=True)
class Actor:
    """The caller of an operation: a token's holder, or an anonymous visitor."""

    token: Token | None
    """None for a visitor."""

    @property
    def is_visitor(self) -> bool:
        return self.token is None

    def require_token(self) -> Token:
        """Return the actor's token, and refuse a visitor."""
        if self.token is None:
            raise SignInRequiredError
        return self.token

    def can_see(self, repository: Repository) -> bool:
        return repository.public or not self.is_visitor

    def visible_repositories(self, session: Session) -> list[Repository]:
        return [each for each in repositories.listed(session) if self.can_see(each)]

    def find_repository(self, session: Session, name: str) -> Repository:
        """Find a repository by name. A token's holder also finds one that was removed."""
        if not self.is_visitor:
            return repositories.find(session, name, even_removed=True)
        for each in self.visible_repositories(session):
            if each.name == name:
                return each
        raise SignInRequiredError

    def find_run(self, session: Session, run_id: str) -> Run:
        """Find a run by its id. A token's holder may also give a prefix of the id."""
        if not self.is_visitor:
            return runs.find(session, run_id)
        # An ambiguous prefix would tell a visitor that a private run exists.
        run = session.get(Run, run_id)
        if run is None or not self.can_see(session.get_one(Repository, run.repository_id)):
            raise SignInRequiredError
        return run

    def find_batch(self, session: Session, batch_id: str) -> Batch:
        """Find a bisection or a backfill, as `find_run` finds a run."""
        if not self.is_visitor:
            return batches.find(session, batch_id)
        batch = session.get(Batch, batch_id)
        if batch is None or not self.can_see(session.get_one(Repository, batch.repository_id)):
            raise SignInRequiredError
        return batch

    def find_job(self, session: Session, run_id: str, job_id: str) -> Job:
        run = self.find_run(session, run_id)
        job = session.get(Job, job_id)
        if job is None or job.run_id != run.id:
            raise NotFoundError(f"run {run.id} has no job {job_id!r}; its page lists them")
        return job

    def repository_of_series(self, session: Session, series_id: str) -> Repository | None:
        """Find a series' repository. A token's holder gets None if there is no such series."""
        series = session.get(Series, series_id)
        repository = session.get_one(Repository, series.repository_id) if series else None
        if repository and self.can_see(repository):
            return repository
        self.require_token()
        return None

    def view_run(self, session: Session, row: Run, *, findings: bool = True) -> pb.Run:
        """Make the message of a run that this actor has found, redacted for a visitor."""
        run = messages.run(session, row, now(), findings=findings)
        if self.is_visitor:
            redact_run(run)
        return run

    def view_batch(self, session: Session, row: Batch) -> pb.Batch:
        """Make the message of a batch that this actor has found, redacted for a visitor."""
        batch = messages.batch(session, row, now())
        if self.is_visitor:
            redact_batch(batch)
        return batch

    def view_job(self, session: Session, row: Job) -> pb.Job:
        """Make the message of a job that this actor has found, redacted for a visitor."""
        job = messages.job(session, row, now())
        if self.is_visitor:
            redact_job(job)
        return job

    def view_trend(
        self, session: Session, series_id: str, limit: int, skip: int = 0, **how: bool
    ) -> Trend:
        """Read the trend of a series that this actor has found, redacted for a visitor."""
        trend = trends.trend(session, series_id, limit, skip, **how)
        if self.is_visitor:
            redact_trend(trend)
        return trend


VISITOR = Actor(None)
