"""What every kind of history file is read into, and how that becomes records."""

from collections.abc import Iterable
from itertools import chain, groupby
from typing import NamedTuple

from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers.measurements import middle
from benchfleet_shared.rpc.convert import enum_number
from benchfleet_shared.v1 import history_pb2, jobs_pb2, samples_pb2

Pairs = tuple[tuple[str, str], ...]
"""A mapping's items in order, which can be hashed and sorted."""


class Identity(NamedTuple):
    """What sets a series apart, in the order in which they are listed."""

    branch: str = ""
    suite: str = ""
    cell: Pairs = ()
    benchmark: str = ""
    variant: str = ""
    metric: str = ""
    unit: str = ""
    mode: jobs_pb2.Mode.ValueType = jobs_pb2.MODE_UNSPECIFIED
    hardware: str = ""


class Traits(NamedTuple):
    better: Better | None
    primary: bool
    exact: bool
    former_names: tuple[str, ...] = ()


class Occasion(NamedTuple):
    nanoseconds: int
    """Since 1970."""
    commit: str = ""
    subject: str = ""
    run_id: str = ""
    environment: Pairs = ()


class Reading(NamedTuple):
    identity: Identity
    occasion: Occasion
    value: float
    samples: tuple[float, ...]
    traits: Traits


class Found(NamedTuple):
    readings: list[Reading]
    notes: list[str]


def to_records(readings: Iterable[Reading]) -> list[history_pb2.Record]:
    """One for each series, time and commit, whatever the order of the readings."""
    records = []
    ordered = sorted(readings, key=lambda reading: reading[:4])
    for identity, group in groupby(ordered, lambda reading: reading.identity):
        own = list(group)
        # Where a file changes its mind about a series, its latest word holds.
        latest = (each.traits for each in own if each.occasion == own[-1].occasion)
        series = _series(identity, max(latest, key=repr))
        for _, parts in groupby(own, lambda reading: reading.occasion[:2]):
            records.append(history_pb2.Record(series=series, point=_point(list(parts))))
    return records


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _series(identity: Identity, traits: Traits) -> history_pb2.Series:
    fields = identity._asdict() | traits._asdict()
    fields.update(cell=dict(identity.cell), better=enum_number(traits.better, samples_pb2.Better))
    return history_pb2.Series(**fields)


def _point(parts: list[Reading]) -> history_pb2.Point:
    occasion, samples = parts[-1].occasion, list(parts[0].samples)
    if len(parts) > 1:
        samples = sorted(chain.from_iterable(part.samples or (part.value,) for part in parts))
    point = history_pb2.Point(
        value=middle([part.value for part in parts]),
        commit=occasion.commit,
        subject=occasion.subject,
        run_id=occasion.run_id,
        environment=dict(pair for part in parts for pair in part.occasion.environment),
        samples=samples,
    )
    point.measured_at.FromNanoseconds(occasion.nanoseconds)
    return point
