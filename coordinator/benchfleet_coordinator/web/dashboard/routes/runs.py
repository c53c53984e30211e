"""The pages of a run, and of one of its jobs."""

from fastapi import APIRouter, Response
from sqlmodel import Session

from benchfleet_coordinator.web.dashboard.excerpts import excerpt
from benchfleet_coordinator.web.dashboard.queries import logs, runs
from benchfleet_coordinator.web.dashboard.request_context import (
    PageNumber,
    RequestContext,
    Visiting,
)
from benchfleet_shared.v1 import control_pb2 as pb

router = APIRouter()
_LOG_END = slice(-(16 << 10), None)


@router.get("/runs/{run_id}")
async def run_page(visit: Visiting, run_id: str, page: PageNumber = 1) -> Response:
    if job := await visit.read(runs.only_job, visit.viewer, run_id):
        return await _job_page(visit, run_id, job.id, page)
    shown = await visit.read(runs.shown_run, visit.viewer, run_id, findings=True)
    return await visit.page("matrix.html", **vars(shown))


@router.get("/runs/{run_id}/jobs/{job_id}")
async def job_page(visit: Visiting, run_id: str, job_id: str, page: PageNumber = 1) -> Response:
    return await _job_page(visit, run_id, job_id, page)


async def _job_page(visit: RequestContext, run_id: str, job_id: str, page: int) -> Response:
    def read(session: Session) -> tuple[runs.ShownRun, runs.ShownJob, logs.Stretch]:
        job = visit.viewer.job(session, run_id, job_id)
        return (
            runs.shown_run(session, visit.viewer, run_id, findings=False),
            runs.shown_job(session, visit.viewer, job),
            logs.stretch(session, job, _LOG_END),
        )

    run, job, stretch = await visit.read(read)
    log = await excerpt(stretch, visit.site.services.blobs, seek_line=True)
    # The macros that draw a whole run are given a run of this job alone.
    alone = pb.Run(jobs=[job.job], state=job.job.state)
    return await visit.page("job.html", **vars(run), **vars(job), alone=alone, log=log, page=page)
