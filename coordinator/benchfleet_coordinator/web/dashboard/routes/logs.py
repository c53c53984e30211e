"""A job's log: by the page, whole, and as it is written."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from sqlmodel import Session

from benchfleet_coordinator.store import logins
from benchfleet_coordinator.store.tables.core import Job, Repository, Run
from benchfleet_coordinator.store.wakeups import Subscription, log_topic, run_topic, token_topic
from benchfleet_coordinator.web.dashboard.excerpts import Excerpt, excerpt
from benchfleet_coordinator.web.dashboard.queries import logs, runs
from benchfleet_coordinator.web.dashboard.request_context import (
    RequestContext,
    Visiting,
    begin_visit,
)
from benchfleet_coordinator.web.dashboard.routes.files import download
from benchfleet_shared.errors import UnavailableError

router = APIRouter(prefix="/runs/{run_id}/jobs/{job_id}")
Offset = Annotated[int | None, Query(ge=0, le=1 << 60)]
_PAGE_BYTES = 128 << 10
_NEWS_BYTES = 512 << 10
# Within the time that proxies allow a silent request.
_WAIT_SECONDS = 20


@router.get("/log")
async def log_page(
    visit: Visiting, run_id: str, job_id: str, before: Offset = None, after: Offset = None
) -> Response:
    def read(session: Session) -> tuple[Repository, Run, Job]:
        job = visit.viewer.job(session, run_id, job_id)
        run = session.get_one(Run, job.run_id)
        return session.get_one(Repository, run.repository_id), run, job

    if after is not None:
        wanted = slice(after, after + _PAGE_BYTES)
    elif before is not None:
        wanted = slice(max(before - _PAGE_BYTES, 0), before)
    else:
        wanted = slice(-_PAGE_BYTES, None)
    repository, run, job = await visit.read(read)
    log = await _excerpt(visit, run_id, job_id, wanted, seek_line=after is None)
    name = runs.name_of(job)
    return await visit.page(
        "log.html", repository=repository, run=run, job_id=job.id, name=name, log=log
    )


@router.get("/log.txt")
async def whole_log(visit: Visiting, run_id: str, job_id: str) -> Response:
    whole = await _stretch(visit, run_id, job_id, slice(None))
    return download(whole.stream(visit.site.services.blobs), f"{job_id}.log", whole.size)


@router.get("/log.json")
async def news(visit: Visiting, run_id: str, job_id: str, after: Offset = None) -> Response:
    """What follows `after`. If nothing does yet, the answer waits for it, for a while."""
    wanted = slice(after, (after or 0) + _NEWS_BYTES)
    run_id = (await visit.read(visit.viewer.run, run_id)).id
    topics = [log_topic(run_id), run_topic(run_id)]
    if token := visit.viewer.token:
        topics += [token_topic(token.id), logins.topic(visit.secret)]
    with visit.database.wakeups.subscribe(*topics) as alarm:
        log = await _excerpt_if_still_allowed(visit.request, run_id, job_id, wanted)
        if log.start == log.end and not log.is_last:
            await _wait(alarm, visit.site.services.closing)
            log = await _excerpt_if_still_allowed(visit.request, run_id, job_id, wanted)
    return JSONResponse({"text": log.text, "end": log.end, "last": log.is_last})


async def _wait(alarm: Subscription, closing: asyncio.Event) -> None:
    stopping = asyncio.create_task(closing.wait())
    stopping.add_done_callback(lambda _: alarm.wake())
    try:
        await alarm.wait(_WAIT_SECONDS)
    finally:
        stopping.cancel()
    if closing.is_set():
        raise UnavailableError("the coordinator is stopping; try again when it is back")


async def _excerpt_if_still_allowed(
    request: Request, run_id: str, job_id: str, wanted: slice
) -> Excerpt:
    return await _excerpt(await begin_visit(request), run_id, job_id, wanted, seek_line=False)


async def _excerpt(
    visit: RequestContext, run_id: str, job_id: str, wanted: slice, *, seek_line: bool
) -> Excerpt:
    stretch = await _stretch(visit, run_id, job_id, wanted)
    return await excerpt(stretch, visit.site.services.blobs, seek_line=seek_line)


async def _stretch(visit: RequestContext, run_id: str, job_id: str, wanted: slice) -> logs.Stretch:
    def read(session: Session) -> logs.Stretch:
        return logs.stretch(session, visit.viewer.job(session, run_id, job_id), wanted)

    return await visit.read(read)
