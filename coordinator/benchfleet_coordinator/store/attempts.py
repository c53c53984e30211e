"""Attempts, and the rounds, logs and artifacts that they leave."""

from collections.abc import Collection, Sequence

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from benchfleet_coordinator.store.tables.core import (
    Agent,
    Attempt,
    Chunk,
    Job,
    Repository,
    Round,
    Run,
)
from benchfleet_shared.errors import ConflictError, ForbiddenError
from benchfleet_shared.v1 import samples_pb2

LIVE = col(Attempt.finished_at).is_(None)
LOG = ""
"""The path of the log among an attempt's files."""

# Every job runs these, and building a statement takes longer than running it.
_WITH_CONTEXT = (
    select(Attempt, Job, Run, Repository)
    .join_from(Attempt, Job)
    .join(Run)
    .join(Repository)
    .where(Attempt.id == bindparam("id"))
)
_OF_JOB = select(Attempt).where(Attempt.job_id == bindparam("id")).order_by(col(Attempt.number))
_OF_CREDENTIAL = (
    select(Attempt)
    .join(Agent)
    .where(Attempt.id == bindparam("id"), Agent.token_id == bindparam("token_id"))
)
_STILL_WANTED = (
    select(Attempt.id)
    .join(Job)
    .where(col(Attempt.id).in_(bindparam("ids")), LIVE, col(Job.cancel_requested).is_(False))
)
_ROUNDS = (
    select(col(Round.content))
    .where(Round.attempt_id == bindparam("id"))
    .order_by(col(Round.number))
)
_LAST_CHUNK = (
    select(Chunk)
    .where(Chunk.attempt_id == bindparam("id"), Chunk.path == bindparam("path"))
    .order_by(col(Chunk.start).desc())
    .limit(1)
)


def with_context(session: Session, attempt_id: str) -> tuple[Attempt, Job, Run, Repository]:
    return session.exec(_WITH_CONTEXT, params={"id": attempt_id}).one()


def live_on(session: Session, agent_id: str) -> Attempt | None:
    """The attempt that the agent is running, if any."""
    return session.exec(select(Attempt).where(Attempt.agent_id == agent_id, LIVE)).first()


def of_agent(session: Session, attempt_id: str, agent_id: str) -> Attempt:
    """The attempt with this id. Raises if it was leased to another agent."""
    attempt = session.get(Attempt, attempt_id)
    if attempt is None or attempt.agent_id != agent_id:
        raise ForbiddenError(f"attempt {attempt_id} was never leased to this agent")
    return attempt


def of_credential(session: Session, attempt_id: str, credential_id: str) -> Attempt:
    """As `of_agent`, for the agent that was issued this token."""
    params = {"id": attempt_id, "token_id": credential_id}
    if attempt := session.exec(_OF_CREDENTIAL, params=params).first():
        return attempt
    raise ForbiddenError(f"attempt {attempt_id} was never leased to this agent")


def require_live(attempt: Attempt) -> None:
    if attempt.finished_at:
        raise ConflictError(f"attempt {attempt.id} has ended: {attempt.lost_because or 'finished'}")


def repository_of(session: Session, attempt_id: str, agent_id: str) -> Repository:
    """The attempt's repository. Raises unless the attempt is live and leased to this agent."""
    require_live(of_agent(session, attempt_id, agent_id))
    _, job, _, repository = with_context(session, attempt_id)
    # The agent would send a token for the new host to the old one.
    if job.plan.repository_url != repository.url:
        raise ConflictError(f"{repository.name} has just moved to {repository.url}; retry the run")
    return repository


def of_job(session: Session, job_id: str) -> Sequence[Attempt]:
    return session.exec(_OF_JOB, params={"id": job_id}).all()


def latest(session: Session, job_id: str) -> Attempt | None:
    """The job's last attempt. Only its results count, as rounds of two attempts are never mixed."""
    return next(reversed(of_job(session, job_id)), None)


def still_wanted(session: Session, attempt_ids: Collection[str]) -> set[str]:
    """Those of these attempts that are live and have not been asked to stop."""
    return set(session.exec(_STILL_WANTED, params={"ids": list(attempt_ids)}))


def rounds(session: Session, attempt_id: str) -> Sequence[samples_pb2.Round]:
    return session.exec(_ROUNDS, params={"id": attempt_id}).all()


def append_chunk(session: Session, attempt_id: str, path: str, size: int, blob_key: str) -> None:
    """Add a blob to the end of a file. An empty file keeps one empty chunk, to be listed."""
    last = session.exec(_LAST_CHUNK, params={"id": attempt_id, "path": path}).first()
    if last and not last.size:
        last.size, last.blob_key = size, blob_key
    elif last is None or size:
        start = last.start + last.size if last else 0
        session.add(
            Chunk(attempt_id=attempt_id, path=path, start=start, size=size, blob_key=blob_key)
        )


def chunks(session: Session, attempt_id: str, path: str, offset: int = 0) -> Sequence[Chunk]:
    """The chunks of a file that hold bytes from `offset` on."""
    query = select(Chunk).where(
        Chunk.attempt_id == attempt_id, Chunk.path == path, Chunk.start + Chunk.size > offset
    )
    return session.exec(query.order_by(col(Chunk.start))).all()


def artifact_sizes(session: Session, attempt_id: str) -> dict[str, int]:
    query = select(Chunk.path, func.sum(Chunk.size)).where(
        Chunk.attempt_id == attempt_id, Chunk.path != LOG
    )
    return dict(session.exec(query.group_by(Chunk.path).order_by(Chunk.path)).all())
