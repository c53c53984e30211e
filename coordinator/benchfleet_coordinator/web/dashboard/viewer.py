"""Who is looking, and what they may see. Every route finds its rows through here."""

from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.store import repositories, runs
from benchfleet_coordinator.store.tables.core import Job, Repository, Run, Token
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_shared.errors import AuthenticationError, ForbiddenError, NotFoundError
from benchfleet_shared.model.states import SUBMITTERS


class SignInNeededError(AuthenticationError):
    """All that a visitor is told of what is private, and of what does not exist."""


@dataclass(frozen=True)
class Viewer:
    token: Token | None
    """None for a visitor, who has not signed in."""

    @property
    def name(self) -> str:
        return self.token.holder if self.token else ""

    @property
    def signature(self) -> str:
        return self.token.signature if self.token else ""

    @property
    def may_submit(self) -> bool:
        return self.token is not None and self.token.role in SUBMITTERS

    def require_sign_in(self) -> None:
        if not self.token:
            raise SignInNeededError

    def require_submitter(self) -> None:
        self.require_sign_in()
        if not self.may_submit:
            raise ForbiddenError(
                "this token may only read; "
                "sign in with one from `benchctl tokens create --role submit`"
            )

    def repositories(self, session: Session) -> list[Repository]:
        return [each for each in repositories.listed(session) if self.token or each.public]

    def repository(self, session: Session, name: str) -> Repository:
        if self.token:
            return repositories.find(session, name, even_removed=True)
        for each in self.repositories(session):
            if each.name == name:
                return each
        raise SignInNeededError

    def run(self, session: Session, run_id: str) -> Run:
        if self.token:
            return runs.find(session, run_id)
        # The whole id, since an ambiguous start of one would tell of a private run.
        run = session.get(Run, run_id)
        if run is None or not session.get_one(Repository, run.repository_id).public:
            raise SignInNeededError
        return run

    def job(self, session: Session, run_id: str, job_id: str) -> Job:
        run, job = self.run(session, run_id), session.get(Job, job_id)
        if job is None or job.run_id != run.id:
            raise NotFoundError(f"run {run.id} has no job {job_id!r}; its page lists them")
        return job

    def repository_of_series(self, session: Session, series_id: str) -> Repository:
        series = session.get(Series, series_id)
        repository = session.get_one(Repository, series.repository_id) if series else None
        if repository and (self.token or repository.public):
            return repository
        self.require_sign_in()
        raise NotFoundError(f"no series has the id {series_id!r}; see the repository's trends")
