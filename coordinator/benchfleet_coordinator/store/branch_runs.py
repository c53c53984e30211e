"""A branch's runs in the order of their commits, for its scoreboards and its badge."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Text, cast, func
from sqlmodel import Session, col, or_, select

from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.history import HistoryEntry
from benchfleet_shared.model.states import State

# PostgreSQL cannot compare JSON.
_INPUTS_AS_TEXT = cast(col(Run.departures), Text)


class RunGroup(NamedTuple):
    """The runs of one suite on one branch that have the same inputs."""

    branch: str
    suite: str
    inputs: Mapping[str, str]
    """Those that are not at their defaults."""


def groups(session: Session, repository_id: str) -> list[RunGroup]:
    """List a repository's groups. Of a branch and suite, that with default inputs comes first."""
    query = select(col(Run.branch), Run.suite, _INPUTS_AS_TEXT).distinct()
    found = {
        (branch, suite, tuple(sorted(json.loads(inputs).items())))
        for branch, suite, inputs in session.exec(query.where(Run.repository_id == repository_id))
        if branch
    }
    return [RunGroup(branch, suite, dict(inputs)) for branch, suite, inputs in sorted(found)]


def newest_finished(session: Session, repository_id: str, group: RunGroup) -> Run | None:
    """The run of the newest commit, of those that ran to their end."""
    ended = col(Run.finished_at).is_not(None), col(Run.state) != State.CANCELLED
    return next(iter(newest_first(session, repository_id, group, 1, *ended)), None)


def newest_first(
    session: Session,
    repository_id: str,
    group: RunGroup,
    limit: int,
    *conditions: ColumnElement[bool],
) -> Sequence[Run]:
    """The group's runs in any state, without those of commits that a force push removed."""
    same = Run.repository_id == repository_id, Run.branch == group.branch, Run.suite == group.suite
    # The same inputs may be stored with their keys in another order.
    stored = session.exec(select(_INPUTS_AS_TEXT).where(*same).distinct())
    spellings = [each for each in stored if json.loads(each) == group.inputs]
    query = select(Run).where(
        *same,
        _INPUTS_AS_TEXT.in_(spellings),
        _is_on_branch(session, repository_id, group.branch),
        *conditions,
    )
    order = col(Run.depth).desc(), col(Run.created_at).desc()
    return session.exec(query.order_by(*order).limit(limit)).all()


def _is_on_branch(session: Session, repository_id: str, branch: str) -> ColumnElement[bool]:
    """The condition that the branch still has a run's commit.

    The history knows that of each commit that has points. Any other commit is gone if the branch's
    tip, when it was last submitted, was another commit that is no deeper.
    """
    known = select(HistoryEntry.on_branch).where(
        HistoryEntry.repository_id == repository_id,
        HistoryEntry.branch == branch,
        HistoryEntry.sha == Run.head_sha,
        col(HistoryEntry.on_branch).is_not(None),
    )
    tips = select(Run).where(
        Run.repository_id == repository_id,
        Run.branch == branch,
        Run.head_ref == branch,
        col(Run.first_created_at).is_(None),
    )
    tip = session.exec(tips.order_by(col(Run.created_at).desc()).limit(1)).first()
    presumed = tip is None or or_(
        Run.depth < tip.depth,
        Run.head_sha == tip.head_sha,
        func.coalesce(Run.first_created_at, Run.created_at) > tip.created_at,
    )
    return func.coalesce(known.limit(1).scalar_subquery(), presumed)
