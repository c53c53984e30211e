"""The pages of a run, of one of its jobs, and of one row of a job's results."""

from collections.abc import Mapping
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from benchfleet_coordinator.web.dashboard import filters
from benchfleet_coordinator.web.dashboard.excerpts import read_excerpt
from benchfleet_coordinator.web.dashboard.queries import runs
from benchfleet_coordinator.web.dashboard.request_context import (
    CurrentRequest,
    PageNumber,
    RequestContext,
)
from benchfleet_coordinator.web.dashboard.row_links import RowLinks
from benchfleet_coordinator.web.dashboard.row_selection import RowOrder, RowSelection
from benchfleet_shared.charts.rows import findings
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.verdicts import Verdict

router = APIRouter()


async def _selection(
    q: str = "", verdict: Verdict | Literal[""] = "", sort: RowOrder = RowOrder.VERDICT
) -> RowSelection:
    return RowSelection(q.strip(), verdict or None, sort)


Selection = Annotated[RowSelection, Depends(_selection)]


@router.get("/runs/{run_id}")
async def run_page(
    context: CurrentRequest, run_id: str, selection: Selection, page: PageNumber = 1
) -> Response:
    if job_id := await context.query(runs.only_job_id, run_id):
        return await job_page(context, run_id, job_id, selection, page)
    found = await context.query(runs.run_page, run_id, findings=True)
    return await context.render("matrix.html", **vars(found))


@router.get("/runs/{run_id}/jobs/{job_id}")
async def job_page(
    context: CurrentRequest, run_id: str, job_id: str, selection: Selection, page: PageNumber = 1
) -> Response:
    run, job, log = await context.query(runs.job_page, run_id, job_id)
    excerpt = await read_excerpt(log, context.services.blobs, whole_first_line=True)
    shown = {
        "job_as_run": filters.as_run(job.job),
        "log": excerpt,
        "page": page,
        "profile_files": await _read_profiles(context, job),
        "selection": selection,
        "row_links": RowLinks(run.run.id, job.job, job.series, job.profiles),
    }
    return await context.render("job.html", **vars(run), **vars(job), **shown)


@router.get("/runs/{run_id}/jobs/{job_id}/benchmark")
async def benchmark_page(
    context: CurrentRequest, run_id: str, job_id: str, name: str = "", metric: str = ""
) -> Response:
    run, job, _ = await context.query(runs.job_page, run_id, job_id)
    rows = [each for each in findings(job.job) if each.name == name]
    row = next((each for each in rows if each.metric == metric), None)
    if row is None:
        raise NotFoundError(f"this job has no row {name!r} with that metric; its page lists them")
    shown = {
        "row": row,
        "other_rows": [each for each in rows if each is not row],
        "profile_files": await _read_profiles(context, job),
        "row_links": RowLinks(run.run.id, job.job, job.series, ()),
    }
    return await context.render("benchmark.html", **vars(run), **vars(job), **shown)


async def _read_profiles(context: RequestContext, job: runs.JobPage) -> Mapping[str, bytes]:
    blobs = context.services.blobs
    return {
        path: b"".join([e async for e in file.stream(blobs)]) for path, file in job.profiles.items()
    }
