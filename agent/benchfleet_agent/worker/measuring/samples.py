"""Turns what the sides reported in a round into samples."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchfleet_agent.executors.contract import Usage
from benchfleet_agent.worker.gpus.monitor import GpuUse
from benchfleet_agent.worker.measuring.activity import Activity
from benchfleet_shared.model.policy import Summary
from benchfleet_shared.model.samples import TIME, Sample, Side
from benchfleet_shared.readers import Measurement, Results
from benchfleet_shared.rpc.convert import enum_number, to_message
from benchfleet_shared.stats.summary import round_value
from benchfleet_shared.v1 import samples_pb2


@dataclass(frozen=True)
class SideResult:
    """What one side measured and used in one round."""

    results: Results
    usage: Usage
    gpu_use: GpuUse | None = None
    activity: Activity = field(default_factory=Activity)
    """Known only in the warm-up."""
    takes_turns: bool = False
    """The program has said that it can follow the lockstep protocol."""

    @property
    def names(self) -> frozenset[str]:
        return frozenset(each.name for each in self.results.measurements)

    @property
    def working(self) -> frozenset[str]:
        """The benchmarks that gave a result and did not fail."""
        return self.names - {each.name for each in self.results.measurements if each.failed}

    @property
    def is_exact(self) -> bool:
        """Whether a second run could show nothing new."""
        return all(each.exact or each.failed for each in self.results.measurements)

    def only(self, benchmarks: Collection[str]) -> "SideResult":
        kept = tuple(each for each in self.results.measurements if each.name in benchmarks)
        return replace(self, results=replace(self.results, measurements=kept))


def joined(parts: Sequence[SideResult]) -> SideResult:
    """One side's results from several commands of a round, as if they came from one."""
    last = parts[-1]
    measurements = tuple(each for part in parts for each in part.results.measurements)
    uses = [part.gpu_use for part in parts if part.gpu_use]
    tests = next((part.results.tests for part in parts if part.results.tests), None)
    return SideResult(
        replace(last.results, measurements=measurements, tests=tests),
        replace(
            last.usage,
            cpu_seconds=sum(part.usage.cpu_seconds for part in parts),
            exit_code=next((part.usage.exit_code for part in parts if part.usage.exit_code), 0),
        ),
        next((each for each in uses if each.disturbance), uses[0] if uses else None),
    )


def samples_of(
    number: int,
    results: Mapping[Side, SideResult],
    expected: Collection[Measurement],
    summary: Summary,
) -> list[Sample]:
    """A round's samples. `expected` has the primary metric of each benchmark that it should run."""
    samples = []
    for side, result in results.items():
        reported = result.results.measurements
        samples += [_sample(number, side, each, summary) for each in reported]
        if result.usage.exit_code:
            # A harness that fails often just leaves out the row that broke.
            samples += failures(number, side, expected, but={each.name for each in reported})
    return samples


def with_reference_as_base(samples: Sequence[Sample], reference: str) -> list[Sample]:
    """Use the metric named `reference` as the baseline of each benchmark's first other metric."""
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


def gpu_samples(number: int, results: Mapping[Side, SideResult], name: str) -> list[Sample]:
    """The GPU memory and energy of the whole command. They are shown, but not judged."""
    return [
        Sample(number, side, name, metric, unit, value, primary=False)
        for side, result in results.items()
        if (use := result.gpu_use)
        for metric, unit, value in (
            ("peak-gpu-memory", "bytes", use.peak_bytes),
            ("gpu-energy", "J", use.joules),
        )
        if value is not None
    ]


def round_of(
    number: int,
    results: Mapping[Side, SideResult],
    samples: Iterable[Sample],
    conditions: samples_pb2.Conditions,
) -> samples_pb2.Round:
    """The round as a message. `results` must be in the order in which the sides ran."""
    message = samples_pb2.Round(
        number=number,
        first=enum_number(next(iter(results)), samples_pb2.Side),
        samples=[to_message(sample, samples_pb2.Sample) for sample in samples],
        conditions=conditions,
    )
    for side, result in results.items():
        use, side_number = result.gpu_use, enum_number(side, samples_pb2.Side)
        for trace in use.traces if use else ():
            message.gpus.add(side=side_number, uuid=trace.uuid, readings=trace.readings)
        if use and use.disturbance:
            message.disturbances.add(side=side_number, cause=use.disturbance)
    return message


def failures(
    number: int, side: Side, benchmarks: Collection[Measurement], but: Collection[str] = ()
) -> list[Sample]:
    """A failed sample for each of the benchmarks, except those named in `but`."""
    return [
        Sample(number, side, each.name, each.metric, each.unit, math.nan, each.better, failed=True)
        for each in benchmarks
        if each.name not in but
    ]


def only_on_base(number: int, benchmarks: Iterable[str], head_failed: bool) -> list[Sample]:
    """Samples for benchmarks that base listed but neither side ran: head removed or broke them."""
    listed = [Sample(number, Side.BASE, name, TIME, "s", math.nan) for name in sorted(benchmarks)]
    return listed + [each._replace(side=Side.HEAD, failed=True) for each in listed if head_failed]


def _sample(number: int, side: Side, measured: Measurement, summary: Summary) -> Sample:
    return Sample(
        round=number,
        side=side,
        benchmark=measured.name,
        metric=measured.metric,
        unit=measured.unit,
        value=round_value(measured, summary),
        better=measured.better,
        primary=measured.primary,
        exact=measured.exact,
        failed=measured.failed,
    )
