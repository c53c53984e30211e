"""Our own stylesheets and scripts, and the artifacts of jobs."""

from collections.abc import AsyncIterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from sqlmodel import Session

from benchfleet_coordinator.store.tables.core import Chunk
from benchfleet_coordinator.views.files import artifact_chunks
from benchfleet_coordinator.web.dashboard.assets import Assets
from benchfleet_coordinator.web.dashboard.request_context import Visiting
from benchfleet_shared.errors import NotFoundError

router = APIRouter()


@router.get("/assets/{version}/{name}")
async def asset(request: Request, version: str, name: str) -> Response:
    assets: Assets = request.app.state.site.assets
    if (data := await assets.get(name)) is None:
        raise NotFoundError(f"there is no asset {name!r}; reload the page that asked for it")
    keep = "public, max-age=31536000, immutable" if version == assets.version else "no-store"
    media_type = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(data, headers={"Cache-Control": keep}, media_type=media_type)


@router.get("/runs/{run_id}/jobs/{job_id}/artifacts/{path:path}")
async def artifact(visit: Visiting, run_id: str, job_id: str, path: str) -> Response:
    def read(session: Session) -> Sequence[Chunk]:
        return artifact_chunks(session, visit.viewer.job(session, run_id, job_id).id, path)

    async def parts() -> AsyncIterator[bytes]:
        for chunk in chunks:
            yield await visit.site.services.blobs.get(chunk.blob_key)

    chunks = await visit.read(read)
    return download(parts(), PurePosixPath(path).name, sum(chunk.size for chunk in chunks))


def download(parts: AsyncIterator[bytes], name: str, size: int) -> Response:
    """A job wrote these bytes, so no browser may show or run them as a page of ours."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Length": str(size),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(parts, headers=headers, media_type="application/octet-stream")
