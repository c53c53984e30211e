"""Reads samples from CSV, with a row for each value. See docs/statistics.md."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, compress
from operator import itemgetter
from typing import TypeVar

from benchctl.csv_files.spreadsheet import BOOLEANS, DIRECTIONS, decode_table, parse_choice
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.samples import Better, Sample, Side
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.tables.csv_file import CsvFile, open_csv
from benchfleet_shared.tables.headings import column_name
from benchfleet_shared.tables.number_columns import NumberReader, NumberRemedies
from benchfleet_shared.tables.numbers import without_apostrophe
from benchfleet_shared.tables.samples_csv import HEADER
from benchfleet_shared.tables.spreadsheet import unescape_formula
from benchfleet_shared.tables.table import Table, line_places
from benchfleet_shared.text.read_errors import ReadError, quote, quote_all

T = TypeVar("T")

_REQUIRED = ("round", "side", "benchmark", "metric", "unit", "value")
_OPTIONAL = ("job", "better", "primary", "exact", "status")
_ALIASES = {"direction": "better", "exactness": "exact"}
_SIDES = {side.value: side for side in Side}
_STATUSES = {"ok": False, "failed": True}
_REMEDIES = NumberRemedies(
    not_a_number="write a number with no unit, as in 0.0123, or leave the cell blank",
    ambiguous_mark="write it as in 1234 or 1.234",
)


def read_samples(data: bytes, source: str, job: str | None = None) -> list[Sample]:
    """Returns the samples, in base units. If the file has several jobs, `job` chooses one.

    `job` is an id or the start of one.
    """
    try:
        return _read_samples(_open(decode_table(data, source, HEADER)), job)
    except ReadError as error:
        raise InputError(f"{source}: {error}") from error


def _open(text: str) -> CsvFile:
    file = open_csv(text, _REQUIRED)
    missing = file.missing_columns(_REQUIRED) if file else _REQUIRED
    if file and not missing:
        return file
    raise ReadError(
        f"line {file.header.line if file else 1}",
        f"no column is named {', '.join(missing)}",
        f"samples need a header with {','.join(_REQUIRED)}",
    )


def _read_samples(file: CsvFile, job: str | None) -> list[Sample]:
    labels, numbers, label_of_row = _split_rows(file)
    if not all(in_job := _in_job(labels, job)):
        rows_in_job = [in_job[index] for index in label_of_row]
        renumbered = list(accumulate(in_job, initial=0))
        label_of_row = [renumbered[index] for index in compress(label_of_row, rows_in_job)]
        labels = labels.filter_rows(in_job)
        numbers = numbers.filter_rows(rows_in_job)

    def by_row(column: Sequence[T]) -> Iterator[T]:
        return map(column.__getitem__, label_of_row)

    benchmarks = labels.parse("benchmark", _name)
    sides = labels.parse("side", _side)
    metrics = labels.parse("metric", unescape_formula)
    units = labels.parse("unit", lambda cell: parse_unit(unescape_formula(cell)))
    failed = labels.parse("status", partial(parse_choice, _STATUSES, default=False))
    fields = zip(
        numbers.parse("round", _round_number),
        by_row(sides),
        by_row(benchmarks),
        by_row(metrics),
        by_row([unit.name for unit in units]),
        map(Unit.convert, by_row(units), _values(numbers)),
        by_row(_directions(labels, units)),
        by_row(_primaries(labels, benchmarks, metrics, sides, failed)),
        by_row(labels.parse("exact", partial(parse_choice, BOOLEANS, default=False))),
        by_row(failed),
        strict=True,
    )
    return list(map(Sample._make, fields))


def _split_rows(file: CsvFile) -> tuple[Table, Table, list[int]]:
    """Returns the distinct rows of labels, every row's numbers, and the index of its labels.

    Every round repeats the same labels, and keeping one copy halves the time for a large file.
    """
    names = [_ALIASES.get(name, name) for name in map(column_name, file.header.cells)]
    known = [name for name in names if name in _REQUIRED + _OPTIONAL]
    file.require_distinct(known)
    label_names = [name for name in known if name not in ("round", "value")]
    labels_of = itemgetter(*map(names.index, label_names))
    round_at = names.index("round")
    value_at = names.index("value")
    min_cells = 1 + max(map(names.index, _REQUIRED))

    labels: dict[tuple[str, ...], int] = {}
    label_lines: list[int] = []
    label_of_row, rounds, values, lines = [], [], [], []
    for line, row in file.rows(_names_a_side, min_cells):
        index = labels.setdefault(labels_of(row), len(labels))
        if index == len(label_lines):
            label_lines.append(line)
        label_of_row.append(index)
        rounds.append(row[round_at])
        values.append(row[value_at])
        lines.append(line)
    return (
        Table.from_rows(label_names, list(labels), line_places(label_lines)),
        # With no delimiter given, a point is always a decimal point, as benchfleet writes it.
        Table(["round", "value"], [rounds, values], line_places(lines)),
        label_of_row,
    )


def _names_a_side(row: list[str]) -> bool:
    """Whether a row is a sample. Such a row is no comment, even if it begins with `#`."""
    is_exact = not _SIDES.keys().isdisjoint(row)  # Much faster, and nearly always enough.
    return is_exact or any(cell.strip().lower() in _SIDES for cell in row)


def _in_job(labels: Table, wanted: str | None) -> list[bool]:
    jobs = labels.parse("job", unescape_formula)
    known = list(dict.fromkeys(jobs))
    matches = (
        [wanted] if wanted in known else [job for job in known if job.startswith(wanted or "")]
    )
    remedy = f"choose one of {quote_all(known)} with --job"
    if not matches:
        raise ReadError("", f"no job is named {wanted!r}", remedy)
    if len(matches) > 1:
        place = labels.place(jobs.index(matches[1]))
        raise ReadError(place, "a second job starts here, and jobs cannot be mixed", remedy)
    return [job == matches[0] for job in jobs]


def _directions(labels: Table, units: list[Unit]) -> list[Better | None]:
    stated = labels.parse(
        "better", partial(parse_choice, {name: name for name in DIRECTIONS}, default="")
    )
    return [
        DIRECTIONS[name] if name else unit.better for name, unit in zip(stated, units, strict=True)
    ]


def _primaries(
    labels: Table, benchmarks: list[str], metrics: list[str], sides: list[Side], failed: list[bool]
) -> list[bool]:
    """Fills in blank `primary` cells: a marked metric, or else the first that both sides have."""
    stated: list[bool | None] = labels.parse(
        "primary", partial(parse_choice, BOOLEANS, default=None)
    )
    rows = list(zip(benchmarks, metrics, stated, failed, strict=True))
    side_counts = Counter(key[:2] for key in set(zip(benchmarks, metrics, sides, strict=True)))

    def rank(row: tuple[str, str, bool | None, bool]) -> tuple[bool, bool, int]:
        benchmark, metric, is_marked, has_failed = row
        return has_failed, not is_marked, -side_counts[benchmark, metric]

    main: dict[str, str] = {}
    for benchmark, metric, *_ in sorted(rows, key=rank):
        main.setdefault(benchmark, metric)
    return [main[name] == metric if said is None else said for name, metric, said, _ in rows]


def _values(numbers: Table) -> list[float]:
    """Returns NaN for a blank. Units and failures have their own columns, so they are refused."""
    cells = numbers.cells("value")
    values, units = NumberReader(numbers.with_columns({"value": cells}), _REMEDIES).read(0)
    for row, (value, unit) in enumerate(zip(values, units, strict=True)):
        if unit or (value is not None and math.isnan(value)):
            problem = f"expected a number in 'value', found {quote(cells[row])}"
            raise ReadError(numbers.place(row), problem, _REMEDIES.not_a_number)
    return [math.nan if value is None else value for value in values]


def _round_number(cell: str) -> int:
    if match := re.fullmatch(r"(\d{1,18})(?:[.,]0{1,2})?", without_apostrophe(cell)):
        return int(match[1])
    raise ValueError("write a whole number, as in 1")


def _side(cell: str) -> Side:
    if side := _SIDES.get(cell.strip().lower()):
        return side
    raise ValueError("write base or head")


def _name(cell: str) -> str:
    if name := unescape_formula(cell):
        return name
    raise ValueError("name the benchmark in every row")
