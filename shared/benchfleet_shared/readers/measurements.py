"""Makes measurements from a harness's numbers, and combines repeated ones."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from math import isfinite
from operator import attrgetter

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import (
    BYTES_PER_SECOND,
    OPS_PER_SECOND,
    SECONDS,
    Unit,
    parse_unit,
)
from benchfleet_shared.readers.limits import MAX_MEASUREMENTS
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.text.metrics import UNNAMED_METRIC
from benchfleet_shared.text.read_errors import ReadError
from benchfleet_shared.text.sanitize import one_line

THROUGHPUT = "throughput"
MEMORY = "memory"
VALUE = UNNAMED_METRIC
SPEED_UNITS = (SECONDS, OPS_PER_SECOND, BYTES_PER_SECOND)
_IS_PRIMARY = attrgetter("primary")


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
    """Makes a measurement from numbers in `unit`. A value that is not finite is a failure."""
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


def undirected_unit(unit: str) -> Unit:
    """Returns a unit with no direction, for a counter of which more may be better or worse."""
    return parse_unit(unit)._replace(better=None)


def user_unit(text: str, better: Better | None) -> Unit:
    """Parses a unit that a user chose. `better` overrides its direction, but not a speed's."""
    unit = parse_unit(text)
    return unit._replace(better=better) if better and unit.name not in SPEED_UNITS else unit


def combine(
    measurements: Iterable[Measurement], check_repeat: Callable[[str], None] = lambda _name: None
) -> tuple[Measurement, ...]:
    """Returns one measurement for each benchmark and metric, with primary metrics first.

    Once all have been read, `check_repeat` gets each name that came twice, and may refuse it.
    """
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
            name = one_line(name) or "unnamed"
            metric = one_line(metric)
            unit = one_line(unit)
            found = found._replace(name=name, metric=metric, unit=unit)
        metrics = benchmarks.get(name)
        if metrics is None:
            benchmarks[name] = {metric: found}
            continue
        first = metrics.get(metric)
        if first and first.unit != unit and not (first.failed or found.failed):
            metric = f"{metric} ({unit})"
            found = found._replace(metric=metric)
            first = metrics.get(metric)
        if first is None:
            metrics[metric] = found
        else:
            repeats.setdefault((name, metric), [first]).append(found)
    for (name, metric), parts in repeats.items():
        check_repeat(name)
        benchmarks[name][metric] = _pool(parts)
    return tuple(chain.from_iterable(map(_primary_first, benchmarks.values())))


def _pool(parts: list[Measurement]) -> Measurement:
    # A benchmark has failed if any one of its repetitions has.
    if failed := next((part for part in parts if part.failed), None):
        return failed
    first = parts[0]
    samples = tuple(s for part in parts for s in part.samples or (part.value,) if s is not None)
    bests = [part.best for part in parts if part.best is not None]
    best_of = max if first.better is Better.HIGHER else min
    return first._replace(
        value=median_of(samples),
        samples=samples,
        best=best_of(bests) if len(bests) == len(parts) else None,
        mean=None,
        exact=first.exact and min(samples) == max(samples),
    )


def median_of(samples: Sequence[float]) -> float:
    """Returns the median. Unlike `statistics.median`, it cannot overflow."""
    ordered = sorted(samples)
    half, odd = divmod(len(ordered), 2)
    return ordered[half] if odd else ordered[half - 1] / 2 + ordered[half] / 2


def _primary_first(metrics: dict[str, Measurement]) -> list[Measurement]:
    found = list(metrics.values())
    if found[0].primary and not found[0].failed:
        return found if len(found) < 3 else sorted(found, key=_IS_PRIMARY, reverse=True)
    primary = [each for each in found if each.primary]
    if not primary:
        return [found[0]._replace(primary=True), *found[1:]]
    if all(each.failed for each in primary):
        return primary
    return primary + [each for each in found if not each.primary]
