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


def open_heads_by(session: Session, repository_id: str, login: str) -> set[str]:
    """The heads of the open pull requests for which this user's event has started a run."""
    started = (
        select(Trigger.run_id)
        .join(Run)
        .where(
            Trigger.repository_id == Pull.repository_id,
            Trigger.pull_number == Pull.number,
            Run.submitted_by == login,
        )
    )
    is_open = (col(Pull.repository_id) == repository_id) & col(Pull.is_open)
    return set(session.exec(select(Pull.head_sha).where(is_open, started.exists())))


def pulls(session: Session, repository_id: str) -> dict[int, Pull]:
    rows = session.exec(select(Pull).where(Pull.repository_id == repository_id))
    return {row.number: row for row in rows}
