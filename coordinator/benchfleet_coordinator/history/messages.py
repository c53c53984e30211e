"""Series and points as messages of the protocol."""

from benchfleet_coordinator.store import series
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import history_pb2, jobs_pb2, samples_pb2


def series_message(row: Series, repository: str) -> history_pb2.Series:
    return history_pb2.Series(
        id=row.id,
        repository=repository,
        branch=row.branch,
        suite=row.suite,
        cell=row.cell,
        variant=row.variant,
        benchmark=row.benchmark,
        metric=row.metric,
        unit=row.unit,
        mode=enum_number(row.mode, jobs_pb2.Mode),
        hardware=row.hardware,
        better=enum_number(row.better, samples_pb2.Better),
        primary=row.primary,
        exact=row.exact,
    )


def point_message(stored: series.SeriesPoint) -> history_pb2.Point:
    point = history_pb2.Point(
        value=stored.value,
        commit=stored.sha,
        subject=stored.subject,
        run_id=stored.run_id or "",
        environment=stored.environment,
        samples=stored.samples,
    )
    point.measured_at.FromDatetime(stored.measured_at)
    return point
