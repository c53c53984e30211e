"""The page of a bisection or a backfill, and the buttons that start and cancel one."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from benchfleet_coordinator.operations import batches
from benchfleet_coordinator.web.dashboard import forms, urls
from benchfleet_coordinator.web.dashboard.queries import history, runs
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest

router = APIRouter()


@router.get("/batches/{batch_id}")
async def batch_page(context: CurrentRequest, batch_id: str) -> Response:
    batch = await context.read(batches.get_batch, batch_id)
    repository = await context.query(runs.repository_of_batch, batch.id)
    return await context.render("batch.html", batch=batch, repository=repository)


@router.post("/batches/{batch_id}/cancel")
async def cancel(context: CurrentRequest, batch_id: str) -> Response:
    await context.read_form_for(batches.cancel_batch)
    batch = await batches.cancel_batch(context.services, context.actor, batch_id)
    return RedirectResponse(urls.batch(batch.id), 303)


@router.post("/series/{series_id}/bisect")
async def bisect_step(context: CurrentRequest, series_id: str) -> Response:
    form = await context.read_form_for(batches.start_bisection)
    ends = form.get("good", ""), form.get("bad", "")
    request = await context.query(history.bisection_of_series, series_id, *ends)
    key = forms.idempotency_key(form, "nonce", series_id)
    batch = await batches.start_bisection(context.services, context.actor, request, key)
    return RedirectResponse(urls.batch(batch.id), 303)
