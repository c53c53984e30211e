"""Cancelling, approving and retrying a run, and accepting its regressions."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from benchfleet_coordinator.operations import runs
from benchfleet_coordinator.web.dashboard import forms, urls
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest

router = APIRouter(prefix="/runs/{run_id}")


@router.post("/cancel")
async def cancel(context: CurrentRequest, run_id: str) -> Response:
    await context.read_form_for(runs.cancel_run)
    run = await runs.cancel_run(context.services, context.actor, run_id)
    return RedirectResponse(urls.run(run.id), 303)


@router.post("/approve")
async def approve(context: CurrentRequest, run_id: str) -> Response:
    await context.read_form_for(runs.approve_run)
    run = await runs.approve_run(context.services, context.actor, run_id)
    return RedirectResponse(urls.run(run.id), 303)


@router.post("/retry")
async def retry(context: CurrentRequest, run_id: str) -> Response:
    form = await context.read_form_for(runs.retry_run)
    key = forms.idempotency_key(form, "retries", run_id)
    run = await runs.retry_run(context.services, context.actor, run_id, key)
    return RedirectResponse(urls.run(run.id), 303)


@router.post("/accept")
async def accept(context: CurrentRequest, run_id: str) -> Response:
    form = await context.read_form_for(runs.accept_run)
    patterns = [pattern] if (pattern := form.get("bench", "").strip()) else []
    reason = form.get("reason", "")
    run = await runs.accept_run(context.services, context.actor, run_id, reason, patterns)
    return RedirectResponse(urls.run(run.id), 303)
