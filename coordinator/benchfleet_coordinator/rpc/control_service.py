"""ControlService: see proto/benchfleet/v1/control.proto."""

from collections.abc import AsyncIterator, Callable
from datetime import datetime

import structlog
from sqlmodel import Session

from benchfleet_coordinator.rpc.admin_calls import AdminCalls
from benchfleet_coordinator.rpc.auth import Context, caller
from benchfleet_coordinator.rpc.calls import rows
from benchfleet_coordinator.rpc.history_calls import HistoryCalls
from benchfleet_coordinator.scheduling.submission import Intake, Submission
from benchfleet_coordinator.store import attempts, deliveries, lifecycle, outbox, runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.views import files, messages, streams
from benchfleet_shared.errors import ForbiddenError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.states import Role, State
from benchfleet_shared.rpc.convert import enum_member, from_message
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.control_pb2_grpc import ControlServiceServicer

log = structlog.get_logger()


class ControlService(AdminCalls, HistoryCalls, ControlServiceServicer):
    """The calls about runs are here."""

    async def SubmitRun(self, request: pb.SubmitRunRequest, context: Context) -> pb.Run:
        if request.HasField("suite_file") and caller.get().role != Role.ADMIN:
            raise ForbiddenError("only an admin may send a suite file; commit it instead")
        submission = Submission(
            repository=request.repository,
            head=request.head,
            base=request.base or None,
            suite=request.suite or None,
            inputs=request.inputs,
            adjustments=from_message(request.adjustments, MeasureOptions),
            suite_file=request.suite_file or None,
            token=caller.get(),
        )
        run = await Intake(self.database, self.mirrors).submit(submission)
        log.info("run_submitted", run=run.id, repository=request.repository, by=run.submitted_by)
        return await streams.read_run(self.database, run.id)

    async def ListRuns(self, request: pb.ListRunsRequest, context: Context) -> pb.ListRunsResponse:
        state = enum_member(request.state, State, pb.State)
        limit = rows(request.limit)

        def listed(session: Session) -> list[pb.Run]:
            found = runs.listed(session, request.repository or None, state, limit)
            return [messages.run(session, row, now(), findings=False) for row in found]

        return pb.ListRunsResponse(runs=await self.database.read(listed))

    async def GetRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        return await streams.read_run(self.database, request.run_id)

    def WatchRun(self, request: pb.RunRequest, context: Context) -> AsyncIterator[pb.Run]:
        return streams.watch_run(self.database, request.run_id)

    async def CancelRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        return await self._change_run(lifecycle.cancel, request.run_id, caller.get().holder)

    async def ApproveRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        return await self._change_run(lifecycle.approve, request.run_id, caller.get().signature)

    async def RetryRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        run = await Intake(self.database, self.mirrors).retry(request.run_id, caller.get().holder)
        return await streams.read_run(self.database, run.id)

    def ReadLog(self, request: pb.ReadLogRequest, context: Context) -> AsyncIterator[pb.LogChunk]:
        return streams.read_log(
            self.database,
            self.blobs,
            request.run_id,
            request.offsets,
            follow=request.follow,
            job_id=request.job_id or None,
        )

    async def ReadRounds(
        self, request: pb.RunRequest, context: Context
    ) -> AsyncIterator[pb.JobRound]:
        latest = await self.database.read(streams.latest_attempts, request.run_id)
        for job_id, attempt_id in latest.items():
            for each in await self.database.read(attempts.rounds, attempt_id):
                yield pb.JobRound(job_id=job_id, round=each)

    async def ListArtifacts(
        self, request: pb.RunRequest, context: Context
    ) -> pb.ListArtifactsResponse:
        artifacts = await self.database.read(files.list_artifacts, request.run_id)
        return pb.ListArtifactsResponse(artifacts=artifacts)

    async def ReadArtifact(
        self, request: pb.ReadArtifactRequest, context: Context
    ) -> AsyncIterator[pb.ArtifactData]:
        chunks = await self.database.read(files.artifact_chunks, request.job_id, request.path)
        for chunk in chunks:
            yield pb.ArtifactData(data=await self.blobs.get(chunk.blob_key))

    async def ListDeliveries(
        self, request: pb.ListDeliveriesRequest, context: Context
    ) -> pb.ListDeliveriesResponse:
        found = await self.database.read(deliveries.listed, rows(request.limit))
        return pb.ListDeliveriesResponse(deliveries=map(messages.delivery, found))

    async def ListOutbox(
        self, request: pb.ListOutboxRequest, context: Context
    ) -> pb.ListOutboxResponse:
        def listed(session: Session) -> list[pb.OutboxMessage]:
            return [messages.outbox_message(session, row) for row in outbox.undelivered(session)]

        return pb.ListOutboxResponse(messages=await self.database.read(listed))

    async def _change_run(
        self, change: Callable[[Session, Run, str, datetime], None], run_id: str, by: str
    ) -> pb.Run:
        await self.database.write(lambda s: change(s, runs.find(s, run_id), by, now()))
        return await streams.read_run(self.database, run_id)
