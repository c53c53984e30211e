"""The values that every kind of history file is read into, and their conversion to records."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby
from typing import NamedTuple, TypeVar

from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers.measurements import median_of
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import history_pb2, jobs_pb2, samples_pb2

T = TypeVar("T")
Pairs = tuple[tuple[str, str], ...]
"""A mapping as sorted items, so that it can be hashed and compared."""
UNDATED = -1
"""The time of a value that takes its commit's date, which only the coordinator knows."""


class SeriesKey(NamedTuple):
    """The fields that identify a series, in the order in which series are sorted."""

    branch: str = ""
    suite: str = ""
    cell: Pairs = ()
    benchmark: str = ""
    variant: str = ""
    metric: str = ""
    unit: str = ""
    mode: jobs_pb2.Mode.ValueType = jobs_pb2.MODE_UNSPECIFIED
    hardware: str = ""


class SeriesTraits(NamedTuple):
    """The fields of a series that are not part of its key."""

    better: Better | None
    primary: bool
    exact: bool
    former_names: tuple[str, ...] = ()


class PointContext(NamedTuple):
    """When, at which commit and in what environment a value was measured."""

    nanoseconds: int
    """The Unix time."""
    commit: str = ""
    subject: str = ""
    run_id: str = ""
    environment: Pairs = ()


class ImportedValue(NamedTuple):
    """One value from a history file, with its series and its context."""

    key: SeriesKey
    context: PointContext
    value: float
    samples: Sequence[float]
    traits: SeriesTraits
    repeat: str = ""
    """Which repeat it is, if the file numbers them."""


class FileContents(NamedTuple):
    """The values in a history file, and notes on how it was read."""

    values: list[ImportedValue]
    notes: list[str]


class ImportedSeries(NamedTuple):
    """A series, and one value for each of its points, in the order of time."""

    key: SeriesKey
    traits: SeriesTraits
    points: list[ImportedValue]


def shared(values: Iterable[T], known: dict[T, T]) -> Iterator[T]:
    """Yields each value or an equal one from before, so that memory holds only one of them."""
    return (known.setdefault(value, value) for value in values)


def by_series(values: Iterable[ImportedValue]) -> dict[SeriesKey, list[ImportedValue]]:
    series = defaultdict(list)
    for each in values:
        series[each.key].append(each)
    return series


def to_series(key: SeriesKey, values: Iterable[ImportedValue]) -> ImportedSeries:
    """Makes one point of the values of each time and commit. Their order has no effect."""
    ordered = sorted(values, key=lambda each: (each.context, each.value, list(each.samples)))
    # If a series' traits change within the file, the latest ones are used.
    latest = (each.traits for each in ordered if each.context == ordered[-1].context)
    points = [_merged(list(parts)) for _, parts in groupby(ordered, lambda e: e.context[:2])]
    return ImportedSeries(key, max(latest, key=repr), points)


def _merged(parts: list[ImportedValue]) -> ImportedValue:
    if len(parts) == 1:
        return parts[0]
    environment = dict(pair for part in parts for pair in part.context.environment)
    samples = sorted(chain.from_iterable(part.samples or (part.value,) for part in parts))
    return parts[-1]._replace(
        context=parts[-1].context._replace(environment=tuple(sorted(environment.items()))),
        value=median_of([part.value for part in parts]),
        samples=array("d", samples),
    )


def to_record(series: ImportedSeries, point: ImportedValue) -> history_pb2.Record:
    # Joining serialized parts is several times as fast as setting each field.
    parts = _series_part(series.key, series.traits) + _context_part(point.context)
    record = history_pb2.Record.FromString(parts)
    record.point.value = point.value
    if point.samples:
        record.point.samples.extend(point.samples)
    return record


@lru_cache(maxsize=1000)
def _series_part(key: SeriesKey, traits: SeriesTraits) -> bytes:
    fields = key._asdict() | traits._asdict()
    fields.update(cell=dict(key.cell), better=enum_number(traits.better, samples_pb2.Better))
    return history_pb2.Record(series=history_pb2.Series(**fields)).SerializeToString()


@lru_cache(maxsize=1000)
def _context_part(context: PointContext) -> bytes:
    point = history_pb2.Point(
        commit=context.commit,
        subject=context.subject,
        run_id=context.run_id,
        environment=dict(context.environment),
    )
    if context.nanoseconds != UNDATED:
        point.measured_at.FromNanoseconds(context.nanoseconds)
    return history_pb2.Record(point=point).SerializeToString()
