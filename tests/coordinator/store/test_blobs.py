"""Blobs, in a folder and on a real S3 server."""

import asyncio
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_shared.errors import InputError, NotFoundError

pytestmark = pytest.mark.slow


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return Blobs(tmp_path)
    s3 = request.getfixturevalue("s3")
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    return Blobs(s3.new_prefix())


def test_a_blob_is_kept_until_it_is_deleted(blobs):
    async def use():
        await blobs.check()
        for data in (b"", os.urandom(6 << 20), b"again"):
            await blobs.put("attempt/0-3.0", data)
            assert await blobs.get("attempt/0-3.0") == data
        for _ in range(2):
            await blobs.delete("attempt/0-3.0")
        with pytest.raises(NotFoundError, match="restore a backup"):
            await blobs.get("attempt/0-3.0")

    asyncio.run(use())


def test_a_wrong_key_is_refused_at_the_start(s3, monkeypatch):
    for name, value in (s3.env | {"AWS_SECRET_ACCESS_KEY": "wrong"}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match="AWS_ variables"):
        asyncio.run(Blobs(s3.new_prefix()).check("use --blob-url", InputError))


def test_a_store_without_bulk_deletes_works(monkeypatch):
    methods = []

    class Store(BaseHTTPRequestHandler):
        def do_PUT(self):
            methods.append(self.command)
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(200)
            self.send_header("etag", '"1"')
            self.end_headers()

        do_DELETE = do_PUT  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name in ("AWS_ALLOW_HTTP", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "true")
        asyncio.run(Blobs("s3://bench/blobs").check())
        server.shutdown()
    assert methods == ["PUT", "DELETE"]
