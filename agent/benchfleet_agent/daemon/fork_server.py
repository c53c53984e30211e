"""Starts and stops workers. `worker/reporting/daemon_link.py` describes the socket to each."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable

from benchfleet_agent.errors import InterruptedAttemptError
from benchfleet_agent.executors.launcher import reap
from benchfleet_agent.processes import TAG_VARIABLE, stop_descendants
from benchfleet_agent.worker_request import WorkerRequest
from benchfleet_shared.runtime.waiting import wait_at_most

START_SECONDS = 120
# A worker ends by itself when told to, or at its deadline. This is for one that hangs.
_KILL_AFTER_SECONDS = 120
# A worker that has closed its socket ends at once, unless a hung driver holds one of its threads.
_EXIT_SECONDS = 3


class ForkServer:
    """The process that forks workers. It is always ready, so no job waits for Python to start."""

    def __init__(self, process_tag: str) -> None:
        self._process_tag = process_tag
        self._process: asyncio.subprocess.Process | None = None

    @contextlib.asynccontextmanager
    async def worker(self) -> AsyncIterator["WorkerProcess"]:
        """Ask for a worker. Afterwards, none of the job's processes is left."""
        await self.start()
        worker = await WorkerProcess.forked(self._socket, self._answers)
        try:
            yield worker
        finally:
            worker.close()
            if worker.exit_code != 0:
                await asyncio.to_thread(stop_descendants, os.getpid())
                await self.stop()
                reap()

    async def stop(self) -> None:
        if process := self._process:
            self._process = None
            self._connection.close()
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def start(self) -> None:
        """Start it, unless it is running. It does not wait for the imports."""
        if self._process and self._process.returncode is None:
            return
        await self.stop()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._answers, self._connection = await asyncio.open_connection(sock=self._socket)
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "benchfleet_agent.worker"),
                stdin=theirs.fileno(),
                stdout=asyncio.subprocess.DEVNULL,
                # Idle BLAS threads spin for a while after NumPy loads, beside the first rounds.
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", TAG_VARIABLE: self._process_tag},
                # Ctrl-C at the agent's terminal drains it, and must not reach the job.
                start_new_session=True,
            )


class WorkerProcess:
    """The daemon's handle on one worker."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        status: asyncio.StreamReader,
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._status = status
        """The fork server's answers: the worker's process id and its exit code."""
        self.exit_code: int | None = None

    @classmethod
    async def forked(
        cls, fork_server: socket.socket, status: asyncio.StreamReader
    ) -> "WorkerProcess":
        ours, theirs = socket.socketpair()
        with theirs, contextlib.suppress(ConnectionError):  # The worker then reads as ended.
            socket.send_fds(fork_server, [b"."], [theirs.fileno()])
        return cls(*await asyncio.open_connection(sock=ours), status)

    async def run(
        self, request: WorkerRequest, stop: asyncio.Event, on_events: Callable[[], None]
    ) -> None:
        self._writer.write(request.to_bytes())
        try:
            async with asyncio.timeout(START_SECONDS):
                pid = await self._next_answer(if_gone=0)
        except TimeoutError:
            raise InterruptedAttemptError("no worker starts; see its agent's machine") from None
        watching = asyncio.create_task(self._watch(pid, request.deadline, stop))
        try:
            with contextlib.suppress(ConnectionError):
                while await self._reader.read(4096):
                    on_events()
            async with asyncio.timeout(_EXIT_SECONDS):
                self.exit_code = await self._next_answer(if_gone=-signal.SIGKILL)
        except TimeoutError:
            raise InterruptedAttemptError("the worker does not end; see the kernel's log") from None
        finally:
            watching.cancel()
        if self.exit_code:
            raise InterruptedAttemptError(
                f"the worker ended with code {self.exit_code}; see its agent's log"
            )

    def acknowledge(self) -> None:
        with contextlib.suppress(RuntimeError):  # It has been told to stop.
            if not self._writer.is_closing():
                self._writer.write(b".")

    def close(self) -> None:
        self._writer.close()

    async def _next_answer(self, if_gone: int) -> int:
        with contextlib.suppress(ConnectionError):
            return int(await self._status.readline() or if_gone)
        return if_gone

    async def _watch(self, pid: int, deadline: float, stop: asyncio.Event) -> None:
        if await wait_at_most(stop, deadline - time.monotonic()):
            with contextlib.suppress(OSError):
                self._writer.write_eof()
        await asyncio.sleep(_KILL_AFTER_SECONDS)
        if pid > 0:  # Not the exit code of a worker that was killed between attempts.
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._writer.transport.abort()  # A process that waits in the kernel outlasts even that.
