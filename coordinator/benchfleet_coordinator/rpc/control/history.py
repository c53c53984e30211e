"""The methods about series."""

from collections.abc import AsyncIterator

from benchfleet_coordinator.operations import history, imports
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.rpc.methods import calls
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Import, Trend


class HistoryMethods:
    """The part of `ControlService` that reads and imports history."""

    _services: Services

    @calls(history.list_series)
    async def ListSeries(self, request: pb.SeriesFilter, actor: Actor) -> pb.ListSeriesResponse:
        return await history.list_series(
            self._services, actor, _series_query(request), request.limit, request.offset
        )

    @calls(history.get_trend)
    async def GetTrend(self, request: pb.GetTrendRequest, actor: Actor) -> Trend:
        return await history.get_trend(
            self._services, actor, request.series_id, request.limit, request.skip, request.joined
        )

    @calls(history.read_history)
    def ReadHistory(self, request: pb.SeriesFilter, actor: Actor) -> AsyncIterator[Trend]:
        return history.read_history(self._services, actor, _series_query(request))

    @calls(imports.import_history)
    async def ImportHistory(
        self, request: pb.ImportHistoryRequest, actor: Actor
    ) -> pb.ImportHistoryResponse:
        arguments = request.repository, request.records, request.source, request.import_id
        return await imports.import_history(self._services, actor, *arguments)

    @calls(imports.list_imports)
    async def ListImports(
        self, request: pb.ListImportsRequest, actor: Actor
    ) -> pb.ListImportsResponse:
        found = await imports.list_imports(self._services, actor, request.repository)
        return pb.ListImportsResponse(imports=found)

    @calls(imports.undo_import)
    async def UndoImport(self, request: pb.UndoImportRequest, actor: Actor) -> Import:
        return await imports.undo_import(self._services, actor, request.import_id)


def _series_query(request: pb.SeriesFilter) -> history.SeriesCriteria:
    return history.SeriesCriteria(
        repository=request.repository,
        branch=request.branch,
        suite=request.suite,
        benchmark=request.benchmark,
        metric=request.metric,
        cell=dict(request.cell),
        without_continued=request.without_continued,
        worst_first=request.worst_first,
    )
