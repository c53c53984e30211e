"""The agent's hold on a worker process; worker/journal.py describes the line between them."""

import asyncio
import contextlib
import marshal
import os
import sys
from collections.abc import Callable, Mapping

from benchfleet_agent.executors.launcher import reap
from benchfleet_agent.layout import Layout
from benchfleet_agent.processes import stop_descendants
from benchfleet_shared.v1.agent_pb2 import Assignment

# A worker ends by itself when told to, or at its timeout. This is for one that hangs.
_PATIENCE_SECONDS = 120


class Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self._kill_timer: asyncio.TimerHandle | None = None

    @classmethod
    async def start(cls) -> "Worker":
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "benchfleet_agent.worker"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            # Idle BLAS threads spin for a while after NumPy loads, beside the first rounds.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # Ctrl-C at the agent's terminal drains it, and must not reach the job.
            start_new_session=True,
        )
        return cls(process)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    async def work(
        self,
        assignment: Assignment,
        layout: Layout,
        env: Mapping[str, str],
        on_news: Callable[[], None],
    ) -> int:
        """Returns the worker's exit code, once nothing that it started is left."""
        order = str(layout.root), dict(env), assignment.SerializeToString()
        self._stdin.write(marshal.dumps(order))
        self._kill_after(assignment.plan.timeout_seconds + _PATIENCE_SECONDS)
        while await self._stdout.read(4096):
            on_news()
        code = await self._process.wait()
        self._kill_after(None)
        if code:
            await asyncio.to_thread(stop_descendants, os.getpid())
            reap()
        return code

    def acknowledge(self) -> None:
        if self.is_alive and not self._stdin.is_closing():
            self._stdin.write(b".")

    def stop(self) -> None:
        if self.is_alive and not self._stdin.is_closing():
            self._stdin.close()
            self._kill_after(_PATIENCE_SECONDS)

    async def dismiss(self) -> None:
        """End a worker that has no job."""
        self._kill()
        await self._process.wait()

    def _kill_after(self, seconds: float | None) -> None:
        if self._kill_timer:
            self._kill_timer.cancel()
        if seconds is not None:
            self._kill_timer = asyncio.get_running_loop().call_later(seconds, self._kill)

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
