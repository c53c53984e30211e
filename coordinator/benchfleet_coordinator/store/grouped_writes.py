"""Lets writes that arrive together share a transaction, so that a burst builds no backlog."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from sqlmodel import Session

from benchfleet_coordinator.store.database import Database

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")
_MAX_GROUP = 500


class GroupedWrites(Generic[ItemT, ResultT]):
    """A writer of one kind of item. Those that arrive during one transaction share the next."""

    def __init__(
        self, database: Database, change: Callable[[Session, Sequence[ItemT]], Sequence[ResultT]]
    ) -> None:
        """`change` returns a result for each item. If it raises, the whole group fails."""
        self._database = database
        self._change = change
        self._waiting: list[tuple[ItemT, asyncio.Future[ResultT]]] = []
        self._writing: asyncio.Task[None] | None = None

    async def write(self, item: ItemT) -> ResultT:
        """Returns once the item is committed. It is written even if the caller is cancelled."""
        result: asyncio.Future[ResultT] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        return await result

    async def _write_all(self) -> None:
        while group := self._waiting[:_MAX_GROUP]:
            del self._waiting[:_MAX_GROUP]
            try:
                results = await self._database.write(self._change, [item for item, _ in group])
            except Exception as error:
                for _, future in group:
                    with contextlib.suppress(asyncio.InvalidStateError):  # It was cancelled.
                        future.set_exception(error)
            else:
                for (_, future), result in zip(group, results, strict=True):
                    with contextlib.suppress(asyncio.InvalidStateError):
                        future.set_result(result)
