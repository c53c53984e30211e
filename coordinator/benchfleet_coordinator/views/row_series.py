"""Finds the series that hold the history of a run's rows."""

from sqlmodel import Session, col, select

from benchfleet_coordinator.history.recording import hardware_name
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_shared.reports.links import Row
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2

_USUAL_BRANCHES = ("main", "master")


def series_of_suite(session: Session, run: Run) -> list[Series]:
    """The suite's series on the run's branch, or else on the one that it would be merged into."""
    trigger = session.get(Trigger, run.id)
    number = trigger.pull_number if trigger else None
    pull = session.get(Pull, (run.repository_id, number)) if number else None
    target = pull.base_ref if pull else run.base_ref.removeprefix("merge base with ")
    query = select(Series).where(
        Series.repository_id == run.repository_id,
        Series.suite == run.suite,
        col(Series.successor_id).is_(None),
    )
    # A run of two bare commits names no branch.
    for branch in filter(None, (run.branch, target, *(() if pull else _USUAL_BRANCHES))):
        if found := list(session.exec(query.where(Series.branch == branch))):
            return found
    return []


def nearest_series(candidates: list[Series], run: Run, job: pb.Job) -> dict[Row, str]:
    """The id of a series for each row of the job's cell: from the same hardware, if possible."""
    cell = run.departures | dict(job.cell)
    hardware = hardware_name(job.gpus, job.attempts[-1].hardware)
    mode = enum_word(job.mode, jobs_pb2.Mode)
    best_last = sorted(
        (each for each in candidates if each.cell == cell and each.variant == job.head_name),
        key=lambda each: (each.hardware == hardware, each.mode == mode, each.id),
    )
    return {(each.benchmark, each.metric): each.id for each in best_last}
