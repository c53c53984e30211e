"""The attempts that an agent holds: each from its assignment until its spool is delivered."""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Any

import structlog

from benchfleet_agent import spool
from benchfleet_agent.connection.client import Client
from benchfleet_agent.connection.delivery import Delivery
from benchfleet_agent.layout import Layout, remove_tree
from benchfleet_agent.supervision import Worker
from benchfleet_shared.v1.agent_pb2 import Assignment

log = structlog.get_logger()


class Workshop:
    def __init__(
        self, client: Client, layout: Layout, env: Mapping[str, str], standby: Worker
    ) -> None:
        self._client = client
        self._layout = layout
        self._env = env
        self._worker = standby
        self._working_on: str | None = None
        # The next job can arrive while one that we were told to stop is still cleaning up.
        self._bench = asyncio.Lock()
        self._held: dict[str, asyncio.Task[None]] = {}
        self._stopped: set[str] = set()

    def held(self) -> list[str]:
        return list(self._held)

    async def recover(self) -> None:
        """Deliver what was left before a restart: a finished result is not measured again."""
        self._layout.spools.mkdir(exist_ok=True)
        for path in self._layout.spools.iterdir():
            await asyncio.to_thread(spool.seal, path, "the agent was restarted")
            delivery = Delivery(self._client, path)
            delivery.notify_complete()
            self._hold(path.name, delivery.send_all())
        remove_tree(self._layout.workspaces)

    def accept(self, assignment: Assignment) -> None:
        log.info("attempt_started", run=assignment.run_id, attempt=assignment.attempt_id)
        self._hold(assignment.attempt_id, self._attempt(assignment))

    def stop(self, attempt_id: str) -> None:
        if attempt_id in self._held:
            self._stopped.add(attempt_id)
        if attempt_id == self._working_on:
            self._worker.stop()

    async def until_idle(self) -> None:
        while self._held:
            await asyncio.wait(self._held.values())

    async def close(self, patience_seconds: float) -> None:
        """Stop the job, and try for a while to say so. What is not delivered stays spooled."""
        for attempt_id in self._held:
            self.stop(attempt_id)
        async with self._bench:
            await self._worker.dismiss()
        if self._held:
            await asyncio.wait(self._held.values(), timeout=patience_seconds)
        for task in self._held.values():
            task.cancel()

    def _hold(self, attempt_id: str, work: Coroutine[Any, Any, None]) -> None:
        async def holding() -> None:
            try:
                await work
                log.info("attempt_finished", attempt=attempt_id)
            except* OSError as errors:
                # Heartbeats no longer name it, so its lease runs out and another agent gets it.
                log.error("attempt_dropped", attempt=attempt_id, cause=str(errors.exceptions[0]))
            finally:
                del self._held[attempt_id]
                self._stopped.discard(attempt_id)
            (self._layout.spools / attempt_id).unlink(missing_ok=True)

        self._held[attempt_id] = asyncio.create_task(holding())

    async def _attempt(self, assignment: Assignment) -> None:
        path = self._layout.spools / assignment.attempt_id
        path.touch()
        delivery = Delivery(self._client, path)
        async with asyncio.TaskGroup() as group:
            sending = group.create_task(delivery.send_all())
            # If the coordinator takes no more, there is no point in going on.
            sending.add_done_callback(lambda _: self.stop(assignment.attempt_id))
            async with self._bench:
                await self._work(assignment, delivery)
                delivery.notify_complete()
                self._worker = await Worker.start()

    async def _work(self, assignment: Assignment, delivery: Delivery) -> None:
        attempt_id = assignment.attempt_id
        because = "the agent was stopped; start it again, or another"
        if attempt_id not in self._stopped:
            if not self._worker.is_alive:
                self._worker = await Worker.start()
            delivery.on_rest, self._working_on = self._worker.acknowledge, attempt_id
            code = await self._worker.work(assignment, self._layout, self._env, delivery.notify)
            self._working_on = None
            if code == 0:
                return
            because = f"the agent's worker ended with code {code}; see the agent's log"
        await self._worker.dismiss()
        await asyncio.to_thread(remove_tree, self._layout.workspaces / attempt_id)
        await asyncio.to_thread(spool.seal, self._layout.spools / attempt_id, because)
