"""A run's samples, logs and artifacts."""

from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from benchfleet_coordinator.operations import outputs
from benchfleet_coordinator.web.api.access import Call, calls
from benchfleet_coordinator.web.api.paging import Paging
from benchfleet_coordinator.web.api.routes.runs import RunId
from benchfleet_coordinator.web.downloads import download
from benchfleet_shared.documents.base import Page
from benchfleet_shared.documents.outputs import Artifact, Round
from benchfleet_shared.reports import run_json

router = APIRouter(prefix="/runs/{run_id}", tags=["outputs"])
_LOG: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {"text/plain": {"schema": {"type": "string"}}},
        "headers": {
            "Benchfleet-Next-Offset": {
                "description": "The `offset` that asks for what follows. "
                "It is absent once the job has ended.",
                "schema": {"type": "integer"},
            }
        },
    }
}
_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


@router.get("/samples", response_model=Page[Round])
async def list_samples(
    call: Annotated[Call, calls(outputs.read_rounds)], run_id: RunId, page: Paging
) -> Response:
    """List the rounds of each job's latest attempt, each with its samples."""
    rounds = [each async for each in outputs.read_rounds(*call, run_id)]
    return page.respond_from_all(
        rounds, lambda each: f"{each.job_id}/{each.round.number:010}", run_json.job_round
    )


@router.get("/jobs/{job_id}/log", response_class=Response, responses=_LOG)
async def get_log(
    call: Annotated[Call, calls(outputs.get_log_range)],
    run_id: RunId,
    job_id: str,
    offset: Annotated[
        int, Query(description="The first byte to return. A negative one counts from the end.")
    ] = 0,
) -> Response:
    """Get a job's log so far."""
    log = await outputs.get_log_range(*call, run_id, job_id, slice(offset, None))
    headers = {"Content-Length": str(log.end - log.start)}
    if not log.is_last:
        headers["Benchfleet-Next-Offset"] = str(log.end)
    return StreamingResponse(log.stream(call.services.blobs), 200, headers, "text/plain")


@router.get("/artifacts", response_model=Page[Artifact])
async def list_artifacts(
    call: Annotated[Call, calls(outputs.list_artifacts)], run_id: RunId, page: Paging
) -> Response:
    """List the artifacts of a run's jobs."""
    found = await outputs.list_artifacts(*call, run_id)
    return page.respond_from_all(found, lambda e: f"{e.job_id}/{e.path}", run_json.artifact)


@router.get("/jobs/{job_id}/artifacts/{path:path}", response_class=Response, responses=_FILE)
async def get_artifact(
    call: Annotated[Call, calls(outputs.get_artifact)], run_id: RunId, job_id: str, path: str
) -> Response:
    """Download an artifact."""
    file = await outputs.get_artifact(*call, job_id, path, run_id=run_id)
    return download(file.stream(call.services.blobs), PurePosixPath(path).name, file.size)
