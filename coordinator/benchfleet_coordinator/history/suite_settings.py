"""What each suite says of its series: which it judges, and which variant is its base.

The settings are those of the branch's newest run, so they also apply to earlier and imported
points.
"""

from typing import Protocol

from sqlmodel import Session, col, select

from benchfleet_coordinator.history.recording import variant_names
from benchfleet_coordinator.store.tables.core import Job, Run
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import rule_for
from benchfleet_shared.model.samples import Side
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.v1.jobs_pb2 import Plan


class NamedSeries(Protocol):
    """A series, as a row or as a message."""

    branch: str
    suite: str
    benchmark: str
    metric: str
    primary: bool
    exact: bool


class SuiteSettings:
    """The settings of a repository's suites, each read once."""

    def __init__(self, session: Session, repository_id: str) -> None:
        self._session, self._repository_id = session, repository_id
        self._policies: dict[tuple[str, str], Policy] = {}

    def ignores(self, series: NamedSeries) -> bool:
        return self._override(series) is False

    def judges(self, series: NamedSeries) -> bool:
        override = self._override(series)
        return (series.primary or series.exact) if override is None else override

    def variants(self, series: NamedSeries) -> tuple[str, str] | None:
        """The names of base and head, if the suite compares variants or has a reference."""
        plan = self._plan(series)
        names = variant_names(plan) if plan else {}
        return (names[Side.BASE], names[Side.HEAD]) if Side.BASE in names else None

    def _override(self, series: NamedSeries) -> bool | None:
        key = series.branch, series.suite
        if key not in self._policies:
            plan = self._plan(series)
            self._policies[key] = from_message(plan.policy, Policy) if plan else Policy()
        return rule_for(series.benchmark, series.metric, self._policies[key]).judge

    def _plan(self, series: NamedSeries) -> Plan | None:
        runs = select(Run.id).filter_by(
            repository_id=self._repository_id, branch=series.branch, suite=series.suite
        )
        newest = runs.order_by(col(Run.depth).desc(), col(Run.created_at).desc()).limit(1)
        cells = Job.run_id == newest.scalar_subquery(), ~col(Job.collects)
        return self._session.exec(select(col(Job.plan)).where(*cells).limit(1)).first()
