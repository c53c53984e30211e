"""The numbers of a dated table as measurements, named as our readers of tables and tests would."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.values import Quantity
from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import SECONDS, Unit, parse_unit
from benchfleet_shared.readers import Measurement
from benchfleet_shared.readers.general.headers import folded, parse_header
from benchfleet_shared.readers.harnesses.junit import add_up
from benchfleet_shared.readers.measurements import SPEEDS, THROUGHPUT, VALUE, free_unit, measured

_UNNAMED = "benchmark"
_CENTRAL = ("value", "score", "result", "mean", "median", "avg")
# What the JUnit reader calls things.
_RATE, *_COUNTS = add_up([measured("", "passed", "", 1)])
_OUTCOMES = {count.metric: count for count in _COUNTS}


class Row(NamedTuple):
    name: str
    """Empty where no column names the rows."""
    metric: str
    """With a row for each metric, which this is."""
    unit: str
    better: Better | None
    numbers: Mapping[str, Quantity]


class Metrics:
    def __init__(self, columns: Sequence[str], has_names: bool, options: ImportOptions) -> None:
        self._options = options
        self._outcomes = {name: folded(name) for name in columns if folded(name) in _OUTCOMES}
        self.counts_tests = counts_tests(columns)
        self._columns = list(columns) if options.value_columns else sorted(columns, key=_rank)
        # Headings such as `time` and `memory` say what was measured, and others of what.
        self.columns_are_benchmarks = not (
            has_names or options.benchmark or self.counts_tests or _is_plain(self._columns[0])
        )
        self._describe = cache(self._description)

    def of(self, row: Row) -> Iterator[Measurement]:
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
        options, heading = self._options, parse_header(column)
        is_main = column == self._columns[0] or self.columns_are_benchmarks
        twins = [each for each in self._columns if parse_header(each).metric == heading.metric]
        metric = column.lower() if column != twins[0] else heading.metric
        # A unit for the row is for its main metric and their like, not for a count beside them.
        shares_unit = is_main or heading.hint or heading.aside or heading.metric in _CENTRAL
        if kind:
            heading = parse_header(kind)
            metric = heading.metric if is_main else f"{heading.metric}-{metric}"
        text = own_unit or (row_unit if row_unit and is_main else heading.unit)
        if not text and (shares_unit or options.value_columns):
            text = row_unit or options.unit or ""
        unit = free_unit(text, options.better if is_main else None)
        if better and is_main:
            return metric, unit._replace(better=better)
        if heading.undirected and not (is_main and options.better):
            return metric, unit._replace(better=None)
        return metric, unit._replace(better=unit.better or heading.hint)


def counts_tests(columns: Iterable[str]) -> bool:
    return {"passed", "failed"} <= set(map(folded, columns))


def _rank(column: str) -> tuple[bool, ...]:
    """The primary metric is the first time or speed, else the first with a direction."""
    heading = parse_header(column)
    unit = parse_unit(heading.unit)
    is_central = heading.metric in _CENTRAL
    directed = not heading.undirected and bool(unit.better or heading.hint)
    return not (directed or is_central), heading.aside, bool(unit.name) and unit.name not in SPEEDS


def _is_plain(column: str) -> bool:
    heading = parse_header(column)
    is_one_word = bool(heading.hint) and "-" not in heading.metric
    return is_one_word or heading.metric in (*_CENTRAL, heading.unit)


def _metric_in(unit: Unit) -> str:
    return TIME if unit.name == SECONDS else THROUGHPUT if unit.name in SPEEDS else VALUE


def _tests(counts: Mapping[str, Quantity]) -> list[Measurement]:
    """The counts that the row has, and the rate if they are enough for one."""
    found = [_OUTCOMES[outcome]._replace(value=count.number) for outcome, count in counts.items()]
    return found + (add_up(found)[:1] if counts_tests(counts) else [])
