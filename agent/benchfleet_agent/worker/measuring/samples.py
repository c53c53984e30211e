"""From what the sides reported in a round to its samples."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from benchfleet_agent.executors.contract import Usage
from benchfleet_agent.worker.gpus.monitor import GpuUse
from benchfleet_shared.model.policy import Summary
from benchfleet_shared.model.samples import TIME, Sample, Side
from benchfleet_shared.readers import Measurement, Results
from benchfleet_shared.rpc.convert import enum_number, to_message
from benchfleet_shared.stats.summary import summarise
from benchfleet_shared.v1 import samples_pb2


@dataclass(frozen=True)
class SideResult:
    """One run of one side."""

    results: Results
    usage: Usage
    gpu_use: GpuUse | None = None

    @property
    def names(self) -> frozenset[str]:
        return frozenset(each.name for each in self.results.measurements)

    def only(self, benchmarks: Collection[str]) -> "SideResult":
        kept = tuple(each for each in self.results.measurements if each.name in benchmarks)
        return replace(self, results=replace(self.results, measurements=kept))


def samples_of(
    number: int,
    readings: Mapping[Side, SideResult],
    expected: Collection[Measurement],
    summary: Summary,
) -> list[Sample]:
    """`expected` holds the primary metric of each benchmark that this round should have run."""
    samples = []
    for side, reading in readings.items():
        reported = reading.results.measurements
        samples += [_sample(number, side, each, summary) for each in reported]
        if reading.usage.exit_code:
            # A harness that fails often just leaves out the row that broke.
            samples += failures(number, side, expected, but={each.name for each in reported})
    return samples


def with_reference_as_base(samples: Sequence[Sample], reference: str) -> list[Sample]:
    """A benchmark's metric of this name becomes base's value of its first."""
    first = {each.benchmark: each for each in reversed(samples) if each.metric != reference}
    paired = []
    for each in samples:
        own = first.get(each.benchmark)
        if own and each.metric == reference:
            paired.append(
                each._replace(side=Side.BASE, metric=own.metric, better=own.better, primary=True)
            )
        else:
            paired.append(each._replace(primary=True) if each is own else each)
    return paired


def gpu_samples(number: int, readings: Mapping[Side, SideResult], name: str) -> list[Sample]:
    """Of the whole command, and shown beside what is judged."""
    return [
        Sample(number, side, name, metric, unit, value, primary=False)
        for side, reading in readings.items()
        if (use := reading.gpu_use)
        for metric, unit, value in (
            ("peak-gpu-memory", "bytes", use.peak_bytes),
            ("gpu-energy", "J", use.joules),
        )
        if value is not None
    ]


def round_of(
    number: int,
    readings: Mapping[Side, SideResult],
    samples: Iterable[Sample],
    conditions: samples_pb2.Conditions,
) -> samples_pb2.Round:
    """`readings` is in the order in which the sides ran."""
    finished = samples_pb2.Round(
        number=number,
        first=enum_number(next(iter(readings)), samples_pb2.Side),
        samples=[to_message(sample, samples_pb2.Sample) for sample in samples],
        conditions=conditions,
    )
    for side, reading in readings.items():
        use, its_number = reading.gpu_use, enum_number(side, samples_pb2.Side)
        for trace in use.traces if use else ():
            finished.gpus.add(side=its_number, uuid=trace.uuid, readings=trace.readings)
        if use and use.disturbance:
            finished.disturbances.add(side=its_number, cause=use.disturbance)
    return finished


def failures(
    number: int, side: Side, benchmarks: Collection[Measurement], but: Collection[str] = ()
) -> list[Sample]:
    return [
        Sample(number, side, each.name, each.metric, each.unit, math.nan, each.better, failed=True)
        for each in benchmarks
        if each.name not in but
    ]


def only_on_base(number: int, benchmarks: Iterable[str], head_failed: bool) -> list[Sample]:
    """For those that base lists, but that neither side runs. Head has removed or broken them."""
    listed = [Sample(number, Side.BASE, name, TIME, "s", math.nan) for name in sorted(benchmarks)]
    return listed + [each._replace(side=Side.HEAD, failed=True) for each in listed if head_failed]


def _sample(number: int, side: Side, measured: Measurement, summary: Summary) -> Sample:
    return Sample(
        round=number,
        side=side,
        benchmark=measured.name,
        metric=measured.metric,
        unit=measured.unit,
        value=_one_value(measured, summary),
        better=measured.better,
        primary=measured.primary,
        exact=measured.exact,
        failed=measured.failed,
    )


def _one_value(measured: Measurement, summary: Summary) -> float:
    stated = {Summary.BEST: measured.best, Summary.MEAN: measured.mean}.get(summary)
    if stated is not None:
        return stated
    if measured.samples:
        return summarise(measured.samples, measured.better, summary)
    return math.nan if measured.value is None else measured.value
