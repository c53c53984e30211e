"""The pages of a run, and of one of its jobs."""

from fastapi import APIRouter, Response

from benchfleet_coordinator.web.dashboard.excerpts import read_excerpt
from benchfleet_coordinator.web.dashboard.queries import runs
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, PageNumber
from benchfleet_shared.v1 import control_pb2 as pb

router = APIRouter()


@router.get("/runs/{run_id}")
async def run_page(context: CurrentRequest, run_id: str, page: PageNumber = 1) -> Response:
    if job_id := await context.query(runs.only_job_id, run_id):
        return await job_page(context, run_id, job_id, page)
    found = await context.query(runs.run_page, run_id, findings=True)
    return await context.render("matrix.html", **vars(found))


@router.get("/runs/{run_id}/jobs/{job_id}")
async def job_page(
    context: CurrentRequest, run_id: str, job_id: str, page: PageNumber = 1
) -> Response:
    run, job, log = await context.query(runs.job_page, run_id, job_id)
    excerpt = await read_excerpt(log, context.services.blobs, whole_first_line=True)
    # The shared macros draw whole runs, so they are given a run of only this job.
    job_as_run = pb.Run(jobs=[job.job], state=job.job.state)
    blobs = context.services.blobs
    stacks = {
        path: b"".join([e async for e in file.stream(blobs)]) for path, file in job.profiles.items()
    }
    shown = {"job_as_run": job_as_run, "log": excerpt, "page": page, "profile_files": stacks}
    return await context.render("job.html", **vars(run), **vars(job), **shown)
