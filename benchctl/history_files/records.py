"""The values that every kind of history file is read into, and their conversion to records."""

from collections.abc import Iterable
from itertools import chain, groupby
from typing import NamedTuple

from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers.measurements import median_of
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import history_pb2, jobs_pb2, samples_pb2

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
    samples: tuple[float, ...]
    traits: SeriesTraits
    repeat: str = ""
    """Which repeat it is, if the file numbers them."""


class FileContents(NamedTuple):
    """The values in a history file, and notes on how it was read."""

    values: list[ImportedValue]
    notes: list[str]


def to_records(imported: Iterable[ImportedValue]) -> list[history_pb2.Record]:
    """Returns one record for each series, time and commit. The input's order has no effect."""
    records = []
    ordered = sorted(imported, key=lambda value: value[:4])
    for key, group in groupby(ordered, lambda value: value.key):
        own = list(group)
        # If a series' traits change within the file, the latest ones are used.
        latest = (each.traits for each in own if each.context == own[-1].context)
        series = _series(key, max(latest, key=repr))
        for _, parts in groupby(own, lambda value: value.context[:2]):
            records.append(history_pb2.Record(series=series, point=_point(list(parts))))
    return records


def _series(key: SeriesKey, traits: SeriesTraits) -> history_pb2.Series:
    fields = key._asdict() | traits._asdict()
    fields.update(cell=dict(key.cell), better=enum_number(traits.better, samples_pb2.Better))
    return history_pb2.Series(**fields)


def _point(parts: list[ImportedValue]) -> history_pb2.Point:
    context = parts[-1].context
    samples = list(parts[0].samples)
    if len(parts) > 1:
        samples = sorted(chain.from_iterable(part.samples or (part.value,) for part in parts))
    point = history_pb2.Point(
        value=median_of([part.value for part in parts]),
        commit=context.commit,
        subject=context.subject,
        run_id=context.run_id,
        environment=dict(pair for part in parts for pair in part.context.environment),
        samples=samples,
    )
    if context.nanoseconds != UNDATED:
        point.measured_at.FromNanoseconds(context.nanoseconds)
    return point
