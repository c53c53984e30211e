"""The agent's hold on a worker process; worker/journal.py describes the line between them."""

import asyncio
import contextlib
import os
import sys
import time
from collections.abc import AsyncIterator, Callable

from benchfleet_agent.endings import InterruptedAttemptError
from benchfleet_agent.executors.launcher import reap
from benchfleet_agent.processes import MARK, stop_descendants
from benchfleet_agent.worker.order import Order

# A worker ends by itself when told to, or at its deadline. This is for one that hangs.
_PATIENCE_SECONDS = 120


class Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout

    @classmethod
    @contextlib.asynccontextmanager
    async def started(cls, mark: str) -> AsyncIterator["Worker"]:
        """Afterwards, nothing is left of the worker or of what it started."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "benchfleet_agent.worker"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            # Idle BLAS threads spin for a while after NumPy loads, beside the first rounds.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", MARK: mark},
            # Ctrl-C at the agent's terminal drains it, and must not reach the job.
            start_new_session=True,
        )
        worker = cls(process)
        try:
            yield worker
        finally:
            worker._kill()
            if await process.wait():
                await asyncio.to_thread(stop_descendants, os.getpid())
            reap()

    async def carry_out(
        self, order: Order, stop: asyncio.Event, on_news: Callable[[], None]
    ) -> None:
        self._stdin.write(order.to_bytes())
        watching = asyncio.create_task(self._watch(order.deadline, stop))
        try:
            while await self._stdout.read(4096):
                on_news()
            code = await self._process.wait()
        finally:
            watching.cancel()
        if code:
            raise InterruptedAttemptError(f"the worker ended with code {code}; see its agent's log")

    def acknowledge(self) -> None:
        if self._process.returncode is None and not self._stdin.is_closing():
            self._stdin.write(b".")

    async def _watch(self, deadline: float, stop: asyncio.Event) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), deadline - time.monotonic())
            self._stdin.close()
        await asyncio.sleep(_PATIENCE_SECONDS)
        self._kill()

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
