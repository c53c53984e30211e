"""Sends the files that jobs wrote."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse


def download(parts: AsyncIterator[bytes], name: str, size: int) -> Response:
    """Send bytes that a job wrote as an attachment, which no browser will show or run."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Length": str(size),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(parts, headers=headers, media_type="application/octet-stream")
