"""The calls of ControlService that are about history and publishing."""

from collections.abc import AsyncIterator

from benchfleet_coordinator.history import importing, trends
from benchfleet_coordinator.rpc.auth import Context, caller
from benchfleet_coordinator.rpc.calls import Calls
from benchfleet_coordinator.store import publications, repositories, runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.views import streams
from benchfleet_shared.errors import ForbiddenError
from benchfleet_shared.model.states import Role
from benchfleet_shared.suite.publications import checked_publication
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import history_pb2


class HistoryCalls(Calls):
    async def ListSeries(self, request: pb.SeriesFilter, context: Context) -> pb.ListSeriesResponse:
        return await self.database.read(trends.listed, request)

    async def GetTrend(self, request: pb.GetTrendRequest, context: Context) -> history_pb2.Trend:
        return await self.database.read(
            trends.trend, request.series_id, request.limit, request.skip
        )

    async def ReadHistory(
        self, request: pb.SeriesFilter, context: Context
    ) -> AsyncIterator[history_pb2.Trend]:
        for series_id in await self.database.read(trends.matching, request):
            yield await self.database.read(trends.full_trend, series_id)

    async def ImportHistory(
        self, request: pb.ImportHistoryRequest, context: Context
    ) -> pb.ImportHistoryResponse:
        repository = await self.database.read(repositories.find, request.repository)
        placed = await self.mirrors.read(repository, lambda h: importing.place(request.records, h))
        return await self.audited(
            "import-history",
            lambda stored: f"{plural(stored.added, 'point')} of {repository.name}",
            lambda session: importing.store(session, repository.id, placed),
        )

    async def PublishRun(self, request: pb.PublishRunRequest, context: Context) -> pb.Run:
        named = {field.name: value for field, value in request.ListFields() if field.has_presence}
        if named and caller.get().role != Role.ADMIN:
            raise ForbiddenError("only an admin may name a place; put it under `publish` instead")
        wanted = checked_publication(named) if named else None
        await self.audited(
            "publish-run",
            f"{request.run_id} to {wanted.target}" if wanted else request.run_id,
            lambda s: publications.enqueue_by_hand(s, runs.find(s, request.run_id), wanted, now()),
        )
        return await streams.read_run(self.database, request.run_id)
