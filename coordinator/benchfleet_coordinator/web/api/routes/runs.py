"""Submitting, reading and changing runs."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response
from fastapi.responses import JSONResponse

from benchfleet_coordinator.operations import runs
from benchfleet_coordinator.operations.authentication import require_unrevoked
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_coordinator.web.api.access import Call, calls
from benchfleet_coordinator.web.api.paging import Paging
from benchfleet_shared.documents.base import Page
from benchfleet_shared.documents.requests import AcceptRequest, SubmitRequest
from benchfleet_shared.documents.runs import Job, Run
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import State
from benchfleet_shared.reports import phrases, run_json
from benchfleet_shared.v1 import control_pb2 as pb

router = APIRouter(prefix="/runs", tags=["runs"])
RunId = Annotated[str, Path(description="A run's id. With a token, a unique prefix will do.")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=200,
        description="Any text of your choice. Sending the request again with the same token and "
        "key returns the same run, and makes no other.",
    ),
]


@router.get("", response_model=Page[Run])
async def list_runs(
    call: Annotated[Call, calls(runs.list_runs)],
    page: Paging,
    repository: str | None = None,
    state: State | None = None,
    verdict: Annotated[
        RunVerdict | None,
        Query(description="Only the runs with such a row; for `unchanged`, with no other."),
    ] = None,
) -> Response:
    """List runs, newest first. Their jobs have no `benchmarks` here."""
    found = await runs.list_runs(*call, repository, state, page.limit + 1, page.after, verdict)
    return page.respond(found, lambda run: run.id, run_json.run)


@router.post("", response_model=Run, status_code=201)
async def submit_run(
    call: Annotated[Call, calls(runs.submit_run)], body: SubmitRequest, key: IdempotencyKey = None
) -> Response:
    """Queue a comparison."""
    submission = Submission(
        body.repository, body.head, body.base, body.suite, body.inputs, body.measure_options()
    )
    return _created(await runs.submit_run(*call, submission, key))


@router.get("/{run_id}", response_model=Run)
async def get_run(call: Annotated[Call, calls(runs.get_run)], run_id: RunId) -> Response:
    """Get a run, with its results so far."""
    return _whole(await runs.get_run(*call, run_id))


@router.get("/{run_id}/wait", response_model=Run)
async def wait_for_run(
    call: Annotated[Call, calls(runs.watch_run)],
    request: Request,
    run_id: RunId,
    seconds: Annotated[float, Query(ge=0, le=55, description="The longest time to wait.")] = 30,
) -> Response:
    """Get a run as soon as it has finished, or else as it is after `seconds`."""

    async def until_finished() -> None:
        async for _ in runs.watch_run(*call, run_id):
            pass

    waits = [asyncio.create_task(e) for e in (until_finished(), request.app.state.stopping.wait())]
    try:
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in waits:
            each.cancel()
        # An error of the watch comes again from the read below, if it lasts.
        await asyncio.gather(*waits, return_exceptions=True)
    await require_unrevoked(call.services.database, call.actor.require_token())
    return _whole(await runs.get_run(*call, run_id))


@router.get("/{run_id}/jobs", response_model=Page[Job])
async def list_jobs(
    call: Annotated[Call, calls(runs.get_run)], run_id: RunId, page: Paging
) -> Response:
    """List a run's jobs: one for each cell of its matrix, then its `collect`."""
    jobs = enumerate(phrases.all_jobs(await runs.get_run(*call, run_id)))
    return page.respond_from_all(jobs, lambda e: f"{e[0]:04}", lambda e: run_json.job(e[1]))


@router.get("/{run_id}/jobs/{job_id}", response_model=Job)
async def get_job(
    call: Annotated[Call, calls(runs.get_run)], run_id: RunId, job_id: str
) -> Response:
    """Get one of a run's jobs."""
    run = await runs.get_run(*call, run_id)
    for job in phrases.all_jobs(run):
        if job.id == job_id:
            return JSONResponse(run_json.job(job))
    raise NotFoundError(f"run {run.id} has no job {job_id!r}; its `jobs` lists them")


@router.post("/{run_id}/cancel", response_model=Run)
async def cancel_run(call: Annotated[Call, calls(runs.cancel_run)], run_id: RunId) -> Response:
    """Ask for a run to stop. It is `cancelled` once its processes are gone."""
    return _whole(await runs.cancel_run(*call, run_id))


@router.post("/{run_id}/retry", response_model=Run, status_code=201)
async def retry_run(
    call: Annotated[Call, calls(runs.retry_run)], run_id: RunId, key: IdempotencyKey = None
) -> Response:
    """Measure the same commits again, as a new run."""
    return _created(await runs.retry_run(*call, run_id, key))


@router.post("/{run_id}/approve", response_model=Run)
async def approve_run(call: Annotated[Call, calls(runs.approve_run)], run_id: RunId) -> Response:
    """Let a run that awaits approval start. The approval covers only its commit."""
    return _whole(await runs.approve_run(*call, run_id))


@router.post("/{run_id}/accept", response_model=Run)
async def accept_run(
    call: Annotated[Call, calls(runs.accept_run)], run_id: RunId, body: AcceptRequest
) -> Response:
    """Accept a run's regressions as meant, so that they no longer fail its gate."""
    return _whole(await runs.accept_run(*call, run_id, body.reason, body.bench))


def _whole(run: pb.Run) -> Response:
    return JSONResponse(run_json.run(run))


def _created(run: pb.Run) -> Response:
    return JSONResponse(run_json.run(run), 201, {"Location": f"/api/v1/runs/{run.id}"})
