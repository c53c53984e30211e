"""Decides whether several values of one series, time and commit are repeats of one benchmark."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.records import ImportedValue, SeriesKey, by_series
from benchfleet_shared.text.read_errors import ReadError, quote

_LEAST_EVIDENT_REPEATS = 3
_MOST_SPREAD = 2.0

PointKey = tuple[int, str]
"""The time and the commit, which identify a point within its series."""


def by_point(values: Iterable[ImportedValue]) -> dict[PointKey, list[ImportedValue]]:
    """Groups the values of one series."""
    points = defaultdict(list)
    for each in values:
        points[each.context[:2]].append(each)
    return points


def numbered(name: str, earlier: int) -> str:
    """Returns the name of a benchmark that comes after `earlier` others of the same name."""
    return f"{name} #{earlier + 1}" if earlier else name


def same_name(place: str, name: str) -> ReadError:
    return ReadError(
        place,
        f"several results of one run are named {quote(name)}",
        "add --repeats if they are repeats of one benchmark, or --no-repeats to number them",
    )


def settle_repeats(
    values: list[ImportedValue], options: ImportOptions, notes: list[str]
) -> list[ImportedValue]:
    """Returns a table's values, with only repeats left in one point. It asks if in doubt."""
    if options.repeats:
        return values
    if options.repeats is False:
        return _numbered(values)
    series = by_series(values)
    doubtful = [
        key
        for key, own in series.items()
        if any(map(_may_be_several_benchmarks, by_point(own).values()))
    ]
    if doubtful and not _has_evident_repeats(series):
        raise same_name("", min(doubtful).benchmark)
    if doubtful:
        notes.append(
            f"Every run has at least {_LEAST_EVIDENT_REPEATS} rows of like size for every"
            " benchmark, so they are read as repeats; --no-repeats keeps them apart."
        )
    return values


def _may_be_several_benchmarks(parts: list[ImportedValue]) -> bool:
    """Rows that a column numbers are repeats, and a row that is written twice does no harm."""
    if len(parts) == 1:
        return False
    return len({(each.repeat, each.value) for each in parts}) > len({e.repeat for e in parts})


def _has_evident_repeats(series: dict[SeriesKey, list[ImportedValue]]) -> bool:
    """A script that repeats does so for every benchmark, and gets values of like size."""
    spreads = defaultdict(list)
    points = ((key, parts) for key, own in series.items() for parts in by_point(own).values())
    for key, parts in points:
        if not parts[0].traits.primary:
            continue
        low, *others = sorted(abs(each.value) for each in parts)
        if len(parts) < _LEAST_EVIDENT_REPEATS or not low:
            return False
        spreads[key].append(others[-1] / low)
    return bool(spreads) and all(median(each) < _MOST_SPREAD for each in spreads.values())


def _numbered(values: list[ImportedValue]) -> list[ImportedValue]:
    renamed = []
    for key, own in by_series(values).items():
        seen: Counter[object] = Counter()
        for each in own:
            place = each.context[:2], each.repeat
            if seen[place]:
                each = each._replace(
                    key=key._replace(benchmark=numbered(key.benchmark, seen[place]))
                )
            renamed.append(each)
            seen[place] += 1
    return renamed
