"""Queries for the runs that events started, and for pull requests."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.triggers import Trigger

Triggered = tuple[Run, Trigger]


def _where(
    session: Session, repository_id: str, condition: ColumnElement[bool]
) -> Sequence[Triggered]:
    """The repository's triggered runs that meet the condition, oldest first."""
    query = (
        select(Run, Trigger).join(Trigger).where(Trigger.repository_id == repository_id, condition)
    )
    return session.exec(query.order_by(col(Run.created_at))).all()


def of_pull(session: Session, repository_id: str, number: int) -> Sequence[Triggered]:
    return _where(session, repository_id, col(Trigger.pull_number) == number)


def of_key(session: Session, repository_id: str, key: str) -> Sequence[Triggered]:
    return _where(session, repository_id, col(Trigger.key) == key)


def of_commit(session: Session, repository_id: str, sha: str) -> Sequence[Triggered]:
    return _where(session, repository_id, col(Run.head_sha) == sha)


def newest_of_each_suite(session: Session, found: Sequence[Triggered]) -> list[Triggered]:
    """Each suite's last full run, and its last run of selected benchmarks if that is newer."""
    newest: dict[tuple[str, bool], Triggered] = {}
    for run, trigger in found:
        newest.pop((run.suite, True), None)
        newest[run.suite, runs.has_selection(session, run.id)] = run, trigger
    return list(newest.values())


def dependabot_branches(session: Session, repository_id: str) -> set[str]:
    """The branches from which Dependabot has opened pull requests, even closed ones."""
    query = select(Pull.dependabot_branch).where(Pull.repository_id == repository_id).distinct()
    return {branch for branch in session.exec(query) if branch}


def pulls(session: Session, repository_id: str) -> dict[int, Pull]:
    rows = session.exec(select(Pull).where(Pull.repository_id == repository_id))
    return {row.number: row for row in rows}
