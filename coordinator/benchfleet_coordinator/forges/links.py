"""Finds the dashboard's pages to which a run's comment links."""

from sqlmodel import Session, col, select

from benchfleet_coordinator.history.recording import hardware_name
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_shared.reports.links import JobLinks, Row, RunLinks, flame_graphs
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2


def run_links(session: Session, run: Run, view: pb.Run, dashboard_url: str) -> RunLinks:
    page = f"{dashboard_url}/runs/{run.id}"
    candidates = _series_of_suite(session, run) if run.finished_at else []
    jobs = {
        job.id: JobLinks(
            trends={
                row: f"{dashboard_url}/series/{series_id}"
                for row, series_id in _nearest_series(candidates, run, job).items()
            },
            flame_graphs=flame_graphs(job, f"{page}/jobs/{job.id}"),
        )
        for job in view.jobs
        if job.comparison.findings
    }
    return RunLinks(page, jobs=jobs)


def _series_of_suite(session: Session, run: Run) -> list[Series]:
    """The suite's series on the run's branch, or on the branch that it is to be merged into."""
    number = session.get_one(Trigger, run.id).pull_number
    pull = session.get(Pull, (run.repository_id, number)) if number else None
    branch = run.branch or (pull.base_ref if pull else run.base_ref)
    query = select(Series).where(
        Series.repository_id == run.repository_id,
        Series.branch == branch,
        Series.suite == run.suite,
        col(Series.successor_id).is_(None),
    )
    return list(session.exec(query))


def _nearest_series(candidates: list[Series], run: Run, job: pb.Job) -> dict[Row, str]:
    """The id of a series for each row of the job's cell: from the same hardware, if possible."""
    cell = run.departures | dict(job.cell)
    hardware = hardware_name(job.gpus, job.attempts[-1].hardware)
    mode = enum_word(job.mode, jobs_pb2.Mode)
    best_last = sorted(
        (each for each in candidates if each.cell == cell and each.variant == job.head_name),
        key=lambda each: (each.hardware == hardware, each.mode == mode, each.id),
    )
    return {(each.benchmark, each.metric): each.id for each in best_last}
