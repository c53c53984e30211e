"""Finds the dashboard's pages to which a run's comment links."""

from sqlmodel import Session

from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.views.row_series import nearest_series, series_of_suite
from benchfleet_shared.reports.links import JobLinks, RunLinks, flame_graphs
from benchfleet_shared.v1 import control_pb2 as pb


def run_links(session: Session, run: Run, view: pb.Run, dashboard_url: str) -> RunLinks:
    page = f"{dashboard_url}/runs/{run.id}"
    candidates = series_of_suite(session, run) if run.finished_at else []
    jobs = {
        job.id: JobLinks(
            trends={
                row: f"{dashboard_url}/series/{series_id}"
                for row, series_id in nearest_series(candidates, run, job).items()
            },
            flame_graphs=flame_graphs(job, f"{page}/jobs/{job.id}"),
        )
        for job in view.jobs
        if job.comparison.findings
    }
    return RunLinks(page, jobs=jobs)
