"""Logs and artifacts, as blobs that are written once."""

import contextlib
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore

from benchfleet_shared.errors import NotFoundError, UnavailableError


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._store = LocalStore(folder, mkdir=True, automatic_cleanup=True)

    async def put(self, key: str, data: bytes) -> None:
        try:
            await self._store.put_async(key, data)
        except (BaseError, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise UnavailableError(f"cannot store a blob: {cause}; check the disk") from error

    async def delete(self, key: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            await self._store.delete_async(key)

    async def get(self, key: str) -> bytes:
        try:
            return bytes(await (await self._store.get_async(key)).bytes_async())
        except FileNotFoundError as error:
            raise NotFoundError(f"the blob {key} is gone; restore it from a backup") from error
