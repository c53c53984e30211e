"""The dashboard's stylesheets and scripts, and jobs' artifacts."""

from collections.abc import AsyncIterator
from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from benchfleet_coordinator.operations.outputs import get_artifact
from benchfleet_coordinator.web.dashboard.assets import Assets
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest
from benchfleet_shared.errors import NotFoundError

router = APIRouter()


@router.get("/assets/{version}/{name}")
async def asset(request: Request, version: str, name: str) -> Response:
    assets: Assets = request.app.state.dashboard.assets
    if (data := await assets.get(name)) is None:
        raise NotFoundError(f"there is no asset {name!r}; reload the page that asked for it")
    caching = "public, max-age=31536000, immutable" if version == assets.version else "no-store"
    media_type = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(data, headers={"Cache-Control": caching}, media_type=media_type)


@router.get("/runs/{run_id}/jobs/{job_id}/artifacts/{path:path}")
async def artifact(context: CurrentRequest, run_id: str, job_id: str, path: str) -> Response:
    file = await context.read(get_artifact, job_id, path, run_id=run_id)
    return download(file.stream(context.services.blobs), PurePosixPath(path).name, file.size)


def download(parts: AsyncIterator[bytes], name: str, size: int) -> Response:
    """Send bytes that a job wrote as an attachment, which no browser will show or run."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Length": str(size),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(parts, headers=headers, media_type="application/octet-stream")
