"""The dashboard's stylesheets and scripts, and jobs' artifacts."""

from pathlib import PurePosixPath

from fastapi import APIRouter, Request, Response

from benchfleet_coordinator.operations.outputs import get_artifact
from benchfleet_coordinator.web.dashboard.assets import Assets
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest
from benchfleet_coordinator.web.downloads import download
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
