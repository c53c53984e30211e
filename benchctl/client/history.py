"""The calls about a repository's history."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from benchctl.client.connection import ControlConnection
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Import, Record, Trend


@dataclass(frozen=True)
class SeriesQuery:
    """A filter on a repository's series. An empty field matches all.

    In `benchmark` and `metric`, `*` matches any text and `?` any one character.
    """

    repository: str
    branch: str = ""
    suite: str = ""
    benchmark: str = ""
    metric: str = ""
    cell: Mapping[str, str] = field(default_factory=dict)
    without_continued: bool = False
    """Leave out a series that another continues on other hardware."""
    worst_first: bool = False


class HistoryClient(ControlConnection):
    """The part of `Client` that reads and imports series."""

    def series(
        self, query: SeriesQuery, *, limit: int | None = None, offset: int = 0
    ) -> pb.ListSeriesResponse:
        """Returns up to `limit` of the series that match, and the total number that do."""
        request = pb.SeriesFilter(**vars(query), limit=limit or 0, offset=offset)
        return self._call(self._stub.ListSeries, request)

    def trend(
        self, series_id: str, *, limit: int | None = None, skip: int = 0, joined: bool = False
    ) -> Trend:
        """Returns a series' newest `limit` points and their steps, after skipping `skip` points."""
        request = pb.GetTrendRequest(
            series_id=series_id, limit=limit or 0, skip=skip, joined=joined
        )
        return self._call(self._stub.GetTrend, request)

    def export_history(self, query: SeriesQuery) -> Iterator[Trend]:
        """Yields each series that matches, with all its points and their samples."""
        return self._stream(self._stub.ReadHistory, pb.SeriesFilter(**vars(query)))

    def import_history(
        self, repository: str, records: Iterable[Record], *, source: str = "", import_id: str = ""
    ) -> pb.ImportHistoryResponse:
        """Stores the records that the history lacks, as part of `import_id` or of a new import."""
        request = pb.ImportHistoryRequest(
            repository=repository, records=records, source=source, import_id=import_id
        )
        return self._call(self._stub.ImportHistory, request, slow=True)

    def imports(self, repository: str) -> Sequence[Import]:
        """Lists a repository's imports, newest first."""
        request = pb.ListImportsRequest(repository=repository)
        return self._call(self._stub.ListImports, request).imports

    def undo_import(self, import_id: str) -> Import:
        """Removes the points that an import has added."""
        request = pb.UndoImportRequest(import_id=import_id)
        return self._call(self._stub.UndoImport, request, slow=True)
