"""Gives a repository another name or URL, together with all that holds the old one."""

from dataclasses import replace

from sqlmodel import Session, col, select, update

from benchfleet_coordinator.scheduling.requirements import AgentRequirements
from benchfleet_coordinator.store import agents, repositories, runs
from benchfleet_coordinator.store.repositories import ForgeIdentity
from benchfleet_coordinator.store.tables.batches import BisectionPlan
from benchfleet_coordinator.store.tables.core import Job, Queue, Repository
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_shared.errors import ConflictError

_NOT_FOR_A_FORGE = (OutboxKind.PUBLICATION, OutboxKind.EVENT, OutboxKind.NOTIFICATION)


def rename(session: Session, repository: Repository, name: str) -> None:
    """Rename a repository. A removed one that has the name gives it up, and keeps its runs."""
    holder = session.exec(select(Repository).where(Repository.name == name)).first()
    if holder is repository:
        return
    if holder and not holder.removed_at:
        raise ConflictError(
            f"{name!r} is already {holder.url}; choose another name, or remove that one first"
        )
    if holder:
        _rename_with_queues(session, holder, f"{name}-removed-{holder.id}")
    agents.rename_repository(session, repository.name, name)
    _rename_with_queues(session, repository, name)


def _rename_with_queues(session: Session, repository: Repository, name: str) -> None:
    for old in session.exec(select(Queue)).all():
        needs = AgentRequirements.of(old)
        if needs.repository != repository.name:
            continue
        new = runs.add_queue(session, replace(needs, repository=name).queue())
        new.unmet_since, new.unmet_until = old.unmet_since, old.unmet_until
        session.flush()
        # Finished jobs too, since a retry joins the queue of the job that it repeats.
        for table in (Job, BisectionPlan):
            session.exec(update(table).where(col(table.queue_id) == old.id).values(queue_id=new.id))
        session.delete(old)
    repository.name = name
    session.flush()


def move(
    session: Session,
    repository: Repository,
    url: str,
    link: str | None,
    identity: ForgeIdentity | None,
) -> None:
    """Store where a repository is now. Each job gets the URL when it starts."""
    if not (identity and repositories.has_identity(repository, identity)):
        _forget_forge(session, repository)
    repository.url, repository.link = url, link
    repositories.identify(repository, identity)
    repositories.request_scan(session, repository)


def _forget_forge(session: Session, repository: Repository) -> None:
    """Drop the ids of comments and checks, which would name other people's in the new place."""
    repository.polled_tips = None
    posts = update(OutboxMessage).where(
        col(OutboxMessage.repository_id) == repository.id,
        col(OutboxMessage.post).not_in(_NOT_FOR_A_FORGE),
    )
    session.exec(posts.values(remote_id=None, sent_digest=None, due_at=None, error=None))
    pulls = update(Pull).where(col(Pull.repository_id) == repository.id)
    session.exec(pulls.values(last_cancel_id=0))
