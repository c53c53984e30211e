"""The methods about bisections and backfills."""

from collections.abc import AsyncIterator

from benchfleet_coordinator.batches.backfills import BackfillRequest
from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.operations import batches
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.rpc.methods import calls
from benchfleet_shared.model.limits import DEFAULT_BACKFILL_POINTS
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.v1 import control_pb2 as pb


class BatchMethods:
    """The part of `ControlService` that starts, reads and cancels batches."""

    _services: Services

    @calls(batches.start_bisection, batches.start_bisection_with_suite_file)
    async def StartBisection(self, request: pb.StartBisectionRequest, actor: Actor) -> pb.Batch:
        wanted = BisectionRequest(
            repository=request.repository,
            good=request.good,
            bad=request.bad,
            suite=request.suite or None,
            inputs=dict(request.inputs),
            cell=dict(request.cell),
            options=from_message(request.adjustments, MeasureOptions),
        )
        if request.HasField("suite_file"):
            return await batches.start_bisection_with_suite_file(
                self._services, actor, wanted, request.suite_file, request.idempotency_key
            )
        return await batches.start_bisection(self._services, actor, wanted, request.idempotency_key)

    @calls(batches.start_backfill)
    async def StartBackfill(self, request: pb.StartBackfillRequest, actor: Actor) -> pb.Batch:
        wanted = BackfillRequest(
            repository=request.repository,
            range=request.range,
            points=request.points or DEFAULT_BACKFILL_POINTS,
            suite=request.suite or None,
            inputs=dict(request.inputs),
        )
        return await batches.start_backfill(self._services, actor, wanted, request.idempotency_key)

    @calls(batches.get_batch)
    async def GetBatch(self, request: pb.BatchRequest, actor: Actor) -> pb.Batch:
        return await batches.get_batch(self._services, actor, request.batch_id)

    @calls(batches.watch_batch)
    def WatchBatch(self, request: pb.BatchRequest, actor: Actor) -> AsyncIterator[pb.Batch]:
        return batches.watch_batch(self._services, actor, request.batch_id)

    @calls(batches.cancel_batch)
    async def CancelBatch(self, request: pb.BatchRequest, actor: Actor) -> pb.Batch:
        return await batches.cancel_batch(self._services, actor, request.batch_id)
