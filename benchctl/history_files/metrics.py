"""Turns the rows of a dated table into measurements, named as the results readers name them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from benchctl.history_files.cells import Quantity
from benchctl.history_files.options import ImportOptions
from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import SECONDS, Unit, parse_unit
from benchfleet_shared.readers import Measurement
from benchfleet_shared.readers.harnesses.junit import sum_test_counts
from benchfleet_shared.readers.measurements import (
    SPEED_UNITS,
    THROUGHPUT,
    VALUE,
    measured,
    user_unit,
)
from benchfleet_shared.tables.headings import heading_key, parse_heading

_UNNAMED = "benchmark"
_CENTRAL = ("value", "score", "result", "mean", "median", "avg")
# The names, units and directions that the JUnit reader gives to counts of tests.
_RATE, *_COUNTS = sum_test_counts([measured("", "passed", "", 1)])
_OUTCOMES = {count.metric: count for count in _COUNTS}


class ResultRow(NamedTuple):
    """The cells of one row that its measurements are made from."""

    name: str
    """Empty if no column names the rows."""
    metric: str
    """The row's metric, if the table has a row for each metric."""
    unit: str
    better: Better | None
    numbers: Mapping[str, Quantity]


class MeasurementBuilder:
    """Gives each number in a dated table its benchmark, metric, unit and direction."""

    def __init__(self, columns: Sequence[str], has_names: bool, options: ImportOptions) -> None:
        self._options = options
        self._outcomes = {
            name: heading_key(name) for name in columns if heading_key(name) in _OUTCOMES
        }
        self.counts_tests = counts_tests(columns)
        self._columns = list(columns) if options.value_columns else sorted(columns, key=_rank)
        # Headings such as `time` and `memory` name metrics. Any other names a benchmark.
        self.columns_are_benchmarks = not (
            has_names or options.benchmark or self.counts_tests or _names_a_metric(self._columns[0])
        )
        self._describe = cache(self._description)

    def build(self, row: ResultRow) -> Iterator[Measurement]:
        name = (
            row.name or self._options.benchmark or (_RATE.name if self.counts_tests else _UNNAMED)
        )
        numbers = dict(row.numbers)
        if self.counts_tests:
            counts = {self._outcomes[c]: numbers.pop(c) for c in self._outcomes if c in numbers}
            yield from (each._replace(name=name) for each in _tests(counts))
        for column, (number, own_unit) in numbers.items():
            metric, unit = self._describe(column, own_unit, row.metric, row.unit, row.better)
            if self.columns_are_benchmarks:
                yield measured(metric, _metric_in(unit), unit, number)
            else:
                primary = column == self._columns[0] and not self.counts_tests
                exact = self.counts_tests and not (unit.name or unit.better) and number.is_integer()
                yield measured(name, metric, unit, number, primary=primary, exact=exact)

    def _description(
        self, column: str, own_unit: str, kind: str, row_unit: str, better: Better | None
    ) -> tuple[str, Unit]:
        options = self._options
        heading = parse_heading(column)
        is_main = column == self._columns[0] or self.columns_are_benchmarks
        twins = [each for each in self._columns if parse_heading(each).metric == heading.metric]
        metric = column.lower() if column != twins[0] else heading.metric
        # A row's unit applies to the main metric and related ones, but not to a count beside them.
        shares_unit = (
            is_main or heading.implied_better or heading.is_secondary or heading.metric in _CENTRAL
        )
        if kind:
            heading = parse_heading(kind)
            metric = heading.metric if is_main else f"{heading.metric}-{metric}"
        text = own_unit or (row_unit if row_unit and is_main else heading.unit)
        if not text and (shares_unit or options.value_columns):
            text = row_unit or options.unit or ""
        unit = user_unit(text, options.better if is_main else None)
        if better and is_main:
            return metric, unit._replace(better=better)
        if heading.undirected and not (is_main and options.better):
            return metric, unit._replace(better=None)
        return metric, unit._replace(better=unit.better or heading.implied_better)


def counts_tests(columns: Iterable[str]) -> bool:
    return {"passed", "failed"} <= set(map(heading_key, columns))


def _rank(column: str) -> tuple[bool, ...]:
    """Sorts the primary metric first: a time or a speed, or else anything with a direction."""
    heading = parse_heading(column)
    unit = parse_unit(heading.unit)
    is_central = heading.metric in _CENTRAL
    directed = not heading.undirected and bool(unit.better or heading.implied_better)
    return (
        not (directed or is_central),
        heading.is_secondary,
        bool(unit.name) and unit.name not in SPEED_UNITS,
    )


def _names_a_metric(column: str) -> bool:
    """Whether a heading names only a metric, such as `time`, and not a benchmark."""
    heading = parse_heading(column)
    is_one_word = bool(heading.implied_better) and "-" not in heading.metric
    return is_one_word or heading.metric in (*_CENTRAL, heading.unit)


def _metric_in(unit: Unit) -> str:
    if unit.name == SECONDS:
        return TIME
    return THROUGHPUT if unit.name in SPEED_UNITS else VALUE


def _tests(counts: Mapping[str, Quantity]) -> list[Measurement]:
    """Returns the row's counts of tests, and the pass rate if it can be computed."""
    found = [_OUTCOMES[outcome]._replace(value=count.number) for outcome, count in counts.items()]
    return found + (sum_test_counts(found)[:1] if counts_tests(counts) else [])
