"""Logs and artifacts, as blobs that are written once."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import AsyncIterator, Iterator
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from benchfleet_shared.errors import BenchfleetError, InputError, NotFoundError, UnavailableError

_DEADLINE_SECONDS = 90
"""For any call. A folder on a network file system has no limit of its own."""


class Blobs:
    """The blob store: a local folder or an S3 bucket."""

    def __init__(self, location: Path | str) -> None:
        """`location` is an absolute path, a file:// URL or an s3:// URL."""
        self._store: LocalStore | S3Store
        self._folder: Path | None = None
        text = str(location)
        if isinstance(location, Path) or text.startswith(("/", "file:///")):
            self._folder = Path(text.removeprefix("file://"))
            self._store = LocalStore(self._folder, mkdir=True)
        elif text.startswith("s3://"):
            # Few retries suffice: the agent keeps the data on its disk and sends it again.
            retries = {"max_retries": 3, "retry_timeout": timedelta(seconds=20)}
            with _translate_errors("use --blob-url", InputError):
                # Blobs are deleted one by one, and not every store has the call for many.
                self._store = S3Store.from_url(
                    text,
                    retry_config=retries,  # type: ignore[arg-type]
                    disable_bulk_delete=True,
                )
        else:
            raise InputError(
                "--blob-url is not a blob store; give s3://BUCKET/PREFIX, or an absolute path"
            )

    async def check(
        self, action: str = "store a blob", as_error: type[BenchfleetError] = UnavailableError
    ) -> None:
        """Write and delete a blob, to find a wrong bucket, a wrong key or a full disk."""
        key = f"check-{secrets.token_hex(4)}"
        async with _calling(action, as_error):
            await self._store.put_async(key, bytes(4096))
            await self._store.delete_async(key)

    async def put(self, key: str, data: bytes) -> None:
        async with _calling("store a blob"):
            await self._store.put_async(key, data)
            if self._folder:
                await asyncio.to_thread(_sync, self._folder / key)

    async def delete(self, key: str) -> None:
        async with _calling("delete a blob"):
            with contextlib.suppress(FileNotFoundError):
                await self._store.delete_async(key)

    async def get(self, key: str) -> bytes:
        async with _calling("read a blob"):
            try:
                return bytes(await (await self._store.get_async(key)).bytes_async())
            except FileNotFoundError as error:
                remedy = "give every coordinator the same --blob-url, or restore a backup"
                raise NotFoundError(f"the blob {key} is gone; {remedy}") from error

    async def keys(self, folder: str) -> set[str]:
        async with _calling("list blobs"):
            return {each["path"] for each in await self._store.list(folder).collect_async()}


def _sync(blob: Path) -> None:
    """Flush a blob and its folders to disk, since the agent deletes its copy once we answer."""
    for path in (blob, blob.parent, blob.parent.parent):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.asynccontextmanager
async def _calling(
    action: str, as_error: type[BenchfleetError] = UnavailableError
) -> AsyncIterator[None]:
    with _translate_errors(action, as_error):
        async with asyncio.timeout(_DEADLINE_SECONDS):
            yield


@contextlib.contextmanager
def _translate_errors(action: str, as_error: type[BenchfleetError]) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        cause = str(error).partition("\n")[0][:400] or f"no answer in {_DEADLINE_SECONDS} s"
        remedy = "check the disk, or the bucket and the AWS_ variables"
        raise as_error(f"cannot {action}: {cause}; {remedy}") from error
