"""Cancelling, approving and retrying a run."""

from collections.abc import Callable
from datetime import datetime

import structlog
from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse
from sqlmodel import Session

from benchfleet_coordinator.scheduling.submission import Intake
from benchfleet_coordinator.store import lifecycle, runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.web.dashboard import urls
from benchfleet_coordinator.web.dashboard.request_context import RequestContext, Visiting

log = structlog.get_logger()
router = APIRouter()


@router.post("/runs/{run_id}/cancel")
async def cancel(visit: Visiting, run_id: str) -> Response:
    return await _change(visit, lifecycle.cancel, run_id, visit.viewer.name)


@router.post("/runs/{run_id}/approve")
async def approve(visit: Visiting, run_id: str) -> Response:
    return await _change(visit, lifecycle.approve, run_id, visit.viewer.signature)


@router.post("/runs/{run_id}/retry")
async def retry(visit: Visiting, run_id: str) -> Response:
    await visit.submitted_form()
    run = await Intake(visit.database, visit.site.services.mirrors).retry(run_id, visit.viewer.name)
    log.info("run_submitted", run=run.id, retry_of=run_id, by=run.submitted_by)
    return RedirectResponse(urls.run(run.id), 303)


async def _change(
    visit: RequestContext,
    change: Callable[[Session, Run, str, datetime], None],
    run_id: str,
    by: str,
) -> Response:
    def write(session: Session) -> str:
        run = runs.find(session, run_id)
        change(session, run, by, now())
        return run.id

    await visit.submitted_form()
    return RedirectResponse(urls.run(await visit.database.write(write)), 303)
