"""A run's results and samples, as files."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable

from fastapi import APIRouter, Response

from benchfleet_coordinator.operations.runs import get_run
from benchfleet_coordinator.web.dashboard.queries import runs
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, RequestContext
from benchfleet_coordinator.web.dashboard.results_csv import results_csv
from benchfleet_coordinator.web.downloads import download
from benchfleet_shared.reports import run_json
from benchfleet_shared.tables.samples_csv import write_rounds

router = APIRouter(prefix="/runs/{run_id}")


@router.get("/results.csv")
async def results_as_csv(context: CurrentRequest, run_id: str) -> Response:
    run = await context.read(get_run, run_id)
    return await _send(context, f"{run.id}-results.csv", lambda: results_csv(run))


@router.get("/results.json")
async def results_as_json(context: CurrentRequest, run_id: str) -> Response:
    run = await context.read(get_run, run_id)
    return await _send(context, f"{run.id}-results.json", lambda: json.dumps(run_json.run(run)))


@router.get("/samples.csv")
async def samples_as_csv(context: CurrentRequest, run_id: str) -> Response:
    run_id, rounds = await context.query(runs.rounds_of_run, run_id)
    return await _send(context, f"{run_id}-samples.csv", lambda: write_rounds(rounds))


@router.get("/samples.json")
async def samples_as_json(context: CurrentRequest, run_id: str) -> Response:
    run_id, rounds = await context.query(runs.rounds_of_run, run_id)
    documents = map(run_json.job_round, rounds)
    return await _send(context, f"{run_id}-samples.json", lambda: json.dumps(list(documents)))


async def _send(context: RequestContext, name: str, write: Callable[[], str]) -> Response:
    async with context.app.limiter:
        data = await asyncio.to_thread(lambda: write().encode())

    async def parts() -> AsyncIterator[bytes]:
        yield data

    return download(parts(), name, len(data))
