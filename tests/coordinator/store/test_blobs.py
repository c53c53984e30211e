"""Blobs, in a folder and on a real S3 server."""

import asyncio
import os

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
        asyncio.run(Blobs(s3.new_prefix()).check())
