"""A job's log: by the page, as a download, and as it is written."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from benchfleet_coordinator.operations.outputs import get_log_range
from benchfleet_coordinator.web.dashboard.excerpts import read_excerpt
from benchfleet_coordinator.web.dashboard.long_poll import poll_log
from benchfleet_coordinator.web.dashboard.queries import runs
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest
from benchfleet_coordinator.web.downloads import download

router = APIRouter(prefix="/runs/{run_id}/jobs/{job_id}")
Offset = Annotated[int | None, Query(ge=0, le=1 << 60)]
_PAGE_BYTES = 128 << 10
_POLL_BYTES = 512 << 10


@router.get("/log")
async def log_page(
    context: CurrentRequest, run_id: str, job_id: str, before: Offset = None, after: Offset = None
) -> Response:
    if after is not None:
        span = slice(after, after + _PAGE_BYTES)
    elif before is not None:
        span = slice(max(before - _PAGE_BYTES, 0), before)
    else:
        span = slice(-_PAGE_BYTES, None)
    found = await context.query(runs.log_page, run_id, job_id)
    log = await context.read(get_log_range, run_id, job_id, span)
    excerpt = await read_excerpt(log, context.services.blobs, whole_first_line=after is None)
    return await context.render("log.html", **vars(found), log=excerpt)


@router.get("/log.txt")
async def whole_log(context: CurrentRequest, run_id: str, job_id: str) -> Response:
    log = await context.read(get_log_range, run_id, job_id, slice(None))
    return download(log.stream(context.services.blobs), f"{job_id}.log", log.size)


@router.get("/log.json")
async def log_update(
    context: CurrentRequest, run_id: str, job_id: str, after: Offset = None
) -> Response:
    """Return the text after the byte `after`, waiting a while if there is none yet."""
    excerpt = await poll_log(context, run_id, job_id, slice(after, (after or 0) + _POLL_BYTES))
    update = {"text": excerpt.text, "end": excerpt.end, "last": excerpt.is_last}
    return JSONResponse(update | ({"redraws_line": True} if excerpt.redraws_line else {}))
