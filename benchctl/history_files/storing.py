"""Sends an import to the coordinator, in requests of a size that any proxy accepts."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat

from benchctl.client.client import Client
from benchctl.history_files.read_file import ImportedHistory
from benchctl.history_files.records import UNDATED, ImportedSeries, ImportedValue, to_record
from benchfleet_shared.errors import InputError, NotFoundError, UnavailableError
from benchfleet_shared.model.limits import MAX_PROXIED_BYTES
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import control_pb2, history_pb2

_RECORDS_BYTES = MAX_PROXIED_BYTES - 10_000
"""The rest is for a request's other fields."""
_FRAMING_BYTES = 4
_MAX_RECORDS = 5000
"""A request is one transaction, for which every other write waits."""
_SERIES_AT_ONCE = 100
_MAX_SOURCE_LENGTH = 200

_SeriesValue = tuple[ImportedSeries, ImportedValue]


def store_history(
    client: Client,
    repository: str,
    history: ImportedHistory,
    source: str,
    on_progress: Callable[[float], None] | None = None,
) -> control_pb2.ImportHistoryResponse:
    """Returns how many points were added, and how many were there already."""
    if not all(each.key.benchmark for each in history.series):
        raise InputError("a row has no benchmark; name the benchmark in every row")
    total, points = control_pb2.ImportHistoryResponse(), history.point_count
    for batch in _batches(to_record(*each) for each in _in_sending_order(history)):
        try:
            stored = client.import_history(
                repository, batch, source=source[:_MAX_SOURCE_LENGTH], import_id=total.import_id
            )
        except InputError as error:
            if total.import_id:
                client.undo_import(total.import_id)
            words = str(error).split() if isinstance(error, NotFoundError) else []
            if file := next((history.undated[w] for w in words if w in history.undated), None):
                raise NotFoundError(one_line(f"{file}: {error}")) from error
            raise
        except UnavailableError as error:
            if not total.import_id:
                raise
            raise UnavailableError(
                f"{error}. At least {plural(total.added, 'point')} were stored: import the files"
                f" again to add the rest, or run `benchctl imports undo {total.import_id}`"
            ) from error
        total.added += stored.added
        total.known += stored.known
        total.import_id = stored.import_id
        if on_progress:
            on_progress((total.added + total.known) / points)
    return total


def _in_sending_order(history: ImportedHistory) -> Iterator[_SeriesValue]:
    """One point of each undated commit comes first, so that an unknown commit fails at once."""
    firsts = {
        point.context.commit: (series, point)
        for series in (history.series if history.undated else ())
        for point in series.points
        if point.context.nanoseconds == UNDATED
    }
    sent = {id(point) for _, point in firsts.values()}
    return chain(firsts.values(), (e for e in _by_time(history.series) if id(e[1]) not in sent))


def _by_time(series: Sequence[ImportedSeries]) -> Iterator[_SeriesValue]:
    """Yields the points of a hundred series by time, and then those of the next hundred.

    The coordinator has work for each series and each commit of a request, so both should be few.
    """
    for start in range(0, len(series), _SERIES_AT_ONCE):
        each_own = (zip(repeat(e), e.points) for e in series[start : start + _SERIES_AT_ONCE])
        yield from heapq.merge(*each_own, key=lambda each: each[1].context.nanoseconds)


def _batches(records: Iterable[history_pb2.Record]) -> Iterator[list[history_pb2.Record]]:
    """A record that is larger than a request should be is sent alone."""
    batch: list[history_pb2.Record] = []
    size = 0
    for record in records:
        own_size = record.ByteSize() + _FRAMING_BYTES
        if batch and (size + own_size > _RECORDS_BYTES or len(batch) == _MAX_RECORDS):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += own_size
    yield batch
