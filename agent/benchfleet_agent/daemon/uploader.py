"""Uploads an attempt's spool to the coordinator."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

import structlog

from benchfleet_agent.daemon.client import RETRY_SECONDS, CoordinatorClient
from benchfleet_agent.spool import FIRST_UPLOAD_DELAY_SECONDS, SpoolReader
from benchfleet_shared.errors import BenchfleetError, InputError, UnavailableError
from benchfleet_shared.runtime.waiting import wait_at_most
from benchfleet_shared.v1.agent_pb2 import AttemptEvent, ReportRequest

log = structlog.get_logger()
# An outage is waited out for ever, but not a coordinator that is up and keeps failing.
_MAX_FAULTS = 120 / RETRY_SECONDS


class SpoolUploader:
    """The uploader of one spool. It resumes after any outage."""

    def __init__(self, client: CoordinatorClient, spool: Path) -> None:
        self._client = client
        self._attempt_id = spool.name
        self._reader = SpoolReader(spool)
        self._new_events = asyncio.Event()
        self._complete = False
        self._position = 0
        self.on_idle: Callable[[], None] = lambda: None
        """Called when everything is uploaded, or when an upload has to wait."""

    def notify(self) -> None:
        self._new_events.set()

    def notify_complete(self) -> None:
        """Note that nothing more will be written."""
        self._complete = True
        self._new_events.set()

    async def send_recovered(self, added_outcome: AttemptEvent | None) -> None:
        """Upload a spool that was left before a restart, and that sealing may have added to."""
        self.notify_complete()
        await self.send_all()
        if added_outcome:
            # After a power cut, the coordinator may hold more events than the disk did, and has
            # then taken the outcome for a repeat. Otherwise it refuses this.
            request = ReportRequest(
                attempt_id=self._attempt_id, first_event=self._position, events=[added_outcome]
            )
            with contextlib.suppress(BenchfleetError):
                await self._client.report(request)

    async def send_all(self) -> None:
        """Returns when the whole spool is stored, or the coordinator will take no more of it."""
        faults = 0
        cause = ""
        await wait_at_most(self._new_events, FIRST_UPLOAD_DELAY_SECONDS)
        while True:
            self._new_events.clear()
            events = self._reader.read(self._position)
            if not events:
                if self._complete:
                    return
                self.on_idle()
                await self._new_events.wait()
                continue
            request = ReportRequest(
                attempt_id=self._attempt_id, first_event=self._position, events=events
            )
            try:
                self._position = await self._client.report(request)
                faults = 0
                cause = ""
            except BenchfleetError as error:
                if not isinstance(error, UnavailableError):
                    faults += 1
                if isinstance(error, InputError) or faults > _MAX_FAULTS:
                    log.warning("report_refused", attempt=self._attempt_id, cause=str(error))
                    return
                if str(error) != cause:
                    log.warning("report_delayed", attempt=self._attempt_id, cause=str(error))
                cause = str(error)
                self.on_idle()
                await asyncio.sleep(RETRY_SECONDS)
