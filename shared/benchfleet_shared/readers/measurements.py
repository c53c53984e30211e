"""Makes measurements from a harness's numbers, and puts repeated ones together."""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import isfinite

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import (
    BYTES_PER_SECOND,
    OPS_PER_SECOND,
    SECONDS,
    Unit,
    parse_unit,
)
from benchfleet_shared.readers.faults import ReadError
from benchfleet_shared.readers.limits import MAX_MEASUREMENTS
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.text.sanitize import one_line

THROUGHPUT = "throughput"
MEMORY = "memory"
VALUE = "value"
SPEEDS = (SECONDS, OPS_PER_SECOND, BYTES_PER_SECOND)


def measured(
    name: str,
    metric: str,
    unit: str | Unit,
    value: float,
    *,
    samples: Sequence[float] = (),
    best: float | None = None,
    mean: float | None = None,
    primary: bool = True,
    exact: bool = False,
) -> Measurement:
    """Numbers in `unit`, normalised. A value that is not finite is a failure."""
    unit_name, better, up, down = parse_unit(unit) if isinstance(unit, str) else unit
    value = value * up / down
    if not isfinite(value):
        return Measurement(name, metric, unit_name, better, None, primary=primary, failed=True)
    if samples:
        scaled = samples if up == down else [sample * up / down for sample in samples]
        samples = tuple(scaled if isfinite(sum(scaled)) else filter(isfinite, scaled))
    else:
        samples = ()
    if best is not None and not isfinite(best := best * up / down):
        best = None
    if mean is not None and not isfinite(mean := mean * up / down):
        mean = None
    fields = name, metric, unit_name, better, value, samples, best, mean, primary, exact, False
    return tuple.__new__(Measurement, fields)  # Half the cost of calling the class.


def failure(name: str, metric: str = TIME, unit: str | Unit = SECONDS) -> Measurement:
    return measured(name, metric, unit, float("nan"))


def undirected(unit: str) -> Unit:
    """For a counter, of which more may be better or worse whatever its unit."""
    return parse_unit(unit)._replace(better=None)


def free_unit(text: str, better: Better | None) -> Unit:
    """A unit that a person chose. Their `better` outranks it, unless it is a time or a speed."""
    unit = parse_unit(text)
    return unit._replace(better=better) if better and unit.name not in SPEEDS else unit


def combine(measurements: Iterable[Measurement]) -> tuple[Measurement, ...]:
    """One measurement for each benchmark and metric, a benchmark's primary ones first."""
    benchmarks: dict[str, dict[str, Measurement]] = {}
    repeats: dict[tuple[str, str], list[Measurement]] = {}
    for count, found in enumerate(measurements):
        if count == MAX_MEASUREMENTS:
            problem = f"expected at most {MAX_MEASUREMENTS:,} values"
            raise ReadError("", problem, "split the suite, or report fewer metrics")
        name, metric, unit = found[:3]
        if found.failed and not found.primary:
            continue
        if not (name and name.isprintable() and metric.isprintable() and unit.isprintable()):
            name, metric, unit = one_line(name) or "unnamed", one_line(metric), one_line(unit)
            found = found._replace(name=name, metric=metric, unit=unit)
        metrics = benchmarks.get(name)
        if metrics is None:
            benchmarks[name] = {metric: found}
            continue
        first = metrics.get(metric)
        if first and first.unit != unit and not (first.failed or found.failed):
            metric = f"{metric} ({unit})"
            found, first = found._replace(metric=metric), metrics.get(metric)
        if first is None:
            metrics[metric] = found
        else:
            repeats.setdefault((name, metric), [first]).append(found)
    for (name, metric), parts in repeats.items():
        benchmarks[name][metric] = _pooled(parts)
    return tuple(chain.from_iterable(map(_ordered, benchmarks.values())))


def _pooled(parts: list[Measurement]) -> Measurement:
    # A benchmark that breaks in one repetition of ten is broken.
    if failed := next((part for part in parts if part.failed), None):
        return failed
    first = parts[0]
    samples = tuple(s for part in parts for s in part.samples or (part.value,) if s is not None)
    bests = [part.best for part in parts if part.best is not None]
    best_of = max if first.better is Better.HIGHER else min
    return first._replace(
        value=middle(samples),
        samples=samples,
        best=best_of(bests) if len(bests) == len(parts) else None,
        mean=None,
        exact=first.exact and min(samples) == max(samples),
    )


def middle(samples: Sequence[float]) -> float:
    """The median, halved before it is added up so that it cannot overflow."""
    ordered = sorted(samples)
    half, odd = divmod(len(ordered), 2)
    return ordered[half] if odd else ordered[half - 1] / 2 + ordered[half] / 2


def _ordered(metrics: dict[str, Measurement]) -> list[Measurement]:
    found = list(metrics.values())
    primary = [each for each in found if each.primary]
    if len(primary) == 1 and primary[0] is found[0] and not found[0].failed:
        return found
    if not primary:
        return [found[0]._replace(primary=True), *found[1:]]
    if all(each.failed for each in primary):
        return primary
    return primary + [each for each in found if not each.primary]
