"""Samples as CSV, a row for each value; docs/statistics.md describes the columns."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import accumulate, compress
from operator import itemgetter
from typing import TypeVar

from benchctl.csv_files.spreadsheet import (
    BOOLEANS,
    DIRECTIONS,
    Header,
    Sheet,
    bare,
    choice,
    fitted,
    guarded,
    is_filler,
    possible_headers,
    quoted,
    rows_below,
    sheet_text,
    unguarded,
)
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.model.samples import Better, Sample, Side
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.readers.numbers import MISSING, evident_mark, split_quantity, to_float

T = TypeVar("T")

_REQUIRED = ("round", "side", "benchmark", "metric", "unit", "value")
_OPTIONAL = ("job", "better", "primary", "exact", "status")
_HEADER = "job,round,side,order,benchmark,metric,unit,value,better,primary,exact,status"
_ALIASES = {"direction": "better", "exactness": "exact"}
_SIDES = {side.value: side for side in Side}
_STATUSES = {"ok": False, "failed": True}


def write_samples(rows: Iterable[tuple[str, Side | None, Sample]]) -> str:
    """Each row is a job's id, the side that went first in the round, if one did, and a sample."""
    text = cache(lambda text: quoted(guarded(text)))
    lines = [_HEADER]
    for job, first, sample in rows:
        cells = (
            text(job),
            str(sample.round),
            sample.side,
            "" if first is None else "first" if first is sample.side else "second",
            text(sample.benchmark),
            text(sample.metric),
            text(sample.unit),
            "'-inf" if sample.value == -math.inf else repr(float(sample.value)),
            sample.better or "none",
            "true" if sample.primary else "false",
            "true" if sample.exact else "false",
            "failed" if sample.failed else "ok",
        )
        lines.append(",".join(cells))
    return "\n".join(lines) + "\n"


def read_samples(data: bytes, source: str, job: str | None = None) -> list[Sample]:
    """A sample a row, in base units. `job` is an id, or its start, in a file that has several."""
    labels, numbers, label_of_row = _read_sheets(sheet_text(data, source, _HEADER), source)
    if not all(in_job := _in_job(labels, job)):
        rows_in_job = [in_job[index] for index in label_of_row]
        renumbered = list(accumulate(in_job, initial=0))
        label_of_row = [renumbered[index] for index in compress(label_of_row, rows_in_job)]
        labels, numbers = labels.only(in_job), numbers.only(rows_in_job)

    def by_row(column: Sequence[T]) -> Iterator[T]:
        return map(column.__getitem__, label_of_row)

    benchmarks = labels.column("benchmark", _name)
    sides = labels.column("side", _side)
    metrics = labels.column("metric", unguarded)
    units = labels.column("unit", lambda cell: parse_unit(unguarded(cell)))
    failed = labels.column("status", partial(choice, _STATUSES, default=False))
    fields = zip(
        numbers.column("round", _round_number),
        by_row(sides),
        by_row(benchmarks),
        by_row(metrics),
        by_row([unit.name for unit in units]),
        map(Unit.convert, by_row(units), _values(numbers)),
        by_row(_directions(labels, units)),
        by_row(_primaries(labels, benchmarks, metrics, sides, failed)),
        by_row(labels.column("exact", partial(choice, BOOLEANS, default=False))),
        by_row(failed),
        strict=True,
    )
    return list(map(Sample._make, fields))


def _read_sheets(text: str, source: str) -> tuple[Sheet, Sheet, list[int]]:
    """The distinct labels, every row's numbers, and which labels each row has.

    Every round repeats the same labels, and keeping one copy halves the time for a large file.
    """
    header = _find_header(text, source)
    names = _column_names(header.cells)
    if twice := [name for name in (*_REQUIRED, *_OPTIONAL) if names.count(name) > 1]:
        raise InputError(f"{source}:{header.line}: two columns are {twice[0]}; rename one")
    label_names = [
        name for name in (*_REQUIRED, *_OPTIONAL) if name in set(names) - {"round", "value"}
    ]
    labels_of = itemgetter(*map(names.index, label_names))
    round_at, value_at = names.index("round"), names.index("value")

    labels: dict[tuple[str, ...], int] = {}
    label_lines: list[int] = []
    label_of_row, rounds, values, lines = [], [], [], []
    for line, row in _rows(text, source, header, names):
        index = labels.setdefault(labels_of(row), len(labels))
        if index == len(label_lines):
            label_lines.append(line)
        label_of_row.append(index)
        rounds.append(row[round_at])
        values.append(row[value_at])
        lines.append(line)
    if not lines:
        raise InputError(f"{source}:{header.line}: no samples follow the header; add a row a value")
    return (
        Sheet(source, dict(zip(label_names, zip(*labels, strict=True), strict=True)), label_lines),
        Sheet(source, {"round": rounds, "value": values}, lines),
        label_of_row,
    )


def _rows(
    text: str, source: str, header: Header, names: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Each sample's line and cells, one for every column."""
    width, fewest, side_at = len(names), 1 + max(map(names.index, _REQUIRED)), names.index("side")
    for line, row in rows_below(header, text, source):
        if len(row) == width and row[side_at] in _SIDES:
            yield line, row
        elif any(cell.strip().lower() in _SIDES for cell in row) or not is_filler(row, header):
            yield line, fitted(row, header, fewest, f"{source}:{line}")


def _find_header(text: str, source: str) -> Header:
    nearest_line, fewest_missing = 1, list(_REQUIRED)
    for header in possible_headers(text):
        names = _column_names(header.cells)
        missing = [name for name in _REQUIRED if name not in names]
        if not missing:
            return header
        if len(missing) < len(fewest_missing):
            nearest_line, fewest_missing = header.line, missing
    raise InputError(
        f"{source}:{nearest_line}: no column is named {', '.join(fewest_missing)};"
        f" samples need a header with {','.join(_REQUIRED)}"
    )


def _column_names(cells: Iterable[str]) -> list[str]:
    return [_ALIASES.get(name, name) for name in (cell.strip().lower() for cell in cells)]


def _in_job(sheet: Sheet, wanted: str | None) -> list[bool]:
    jobs = sheet.column("job", unguarded)
    known = list(dict.fromkeys(jobs))
    matches = (
        [wanted] if wanted in known else [job for job in known if job.startswith(wanted or "")]
    )
    if len(matches) != 1:
        listed = ", ".join(map(repr, known[:8])) + (", …" if len(known) > 8 else "")
        if not matches:
            raise InputError(f"{sheet.source}: no job is {wanted!r}; choose one of {listed}")
        raise InputError(
            f"{sheet.source}:{sheet.lines[jobs.index(matches[1])]}: a second job starts here, and"
            f" jobs cannot be mixed; choose one of {listed} with --job"
        )
    return [job == matches[0] for job in jobs]


def _directions(sheet: Sheet, units: list[Unit]) -> list[Better | None]:
    stated = sheet.column(
        "better", partial(choice, {name: name for name in DIRECTIONS}, default="")
    )
    return [
        DIRECTIONS[name] if name else unit.better for name, unit in zip(stated, units, strict=True)
    ]


def _primaries(
    sheet: Sheet, benchmarks: list[str], metrics: list[str], sides: list[Side], failed: list[bool]
) -> list[bool]:
    """Where a cell is blank, the primary is the one marked, else the first that both sides have."""
    stated: list[bool | None] = sheet.column("primary", partial(choice, BOOLEANS, default=None))
    rows = list(zip(benchmarks, metrics, stated, failed, strict=True))
    main: dict[str, str] = {}
    seen = Counter(key[:2] for key in set(zip(benchmarks, metrics, sides, strict=True)))
    for benchmark, metric, *_ in sorted(rows, key=lambda r: (r[3], not r[2], -seen[r[:2]])):
        main.setdefault(benchmark, metric)
    return [main[name] == metric if said is None else said for name, metric, said, _ in rows]


def _values(sheet: Sheet) -> list[float]:
    cells = sheet.columns["value"]
    with suppress(ValueError):
        return list(map(float, cells))
    mark = evident_mark(map(bare, cells))
    return sheet.column("value", partial(_number, mark=mark))


def _number(cell: str, mark: DecimalMark | None) -> float:
    text = bare(cell).lower()
    if text in MISSING:
        return math.nan
    if text in ("inf", "-inf"):
        return float(text)
    if split_quantity(text) != (text, ""):
        raise ValueError("write a number alone, as in 0.0123, or leave the cell blank")
    if mark is None and "," in text:
        raise ValueError("the comma may mark thousands or decimals: write it as in 1234 or 1.234")
    if (value := to_float(text, mark or DecimalMark.POINT)) is None:
        raise ValueError(f"other rows have a decimal {mark}: use one mark throughout")
    return value


def _round_number(cell: str) -> int:
    if match := re.fullmatch(r"(\d{1,18})(?:[.,]0{1,2})?", bare(cell)):
        return int(match[1])
    raise ValueError("write a whole number, as in 1")


def _side(cell: str) -> Side:
    if side := _SIDES.get(cell.strip().lower()):
        return side
    raise ValueError("write base or head")


def _name(cell: str) -> str:
    if name := unguarded(cell):
        return name
    raise ValueError("name the benchmark in every row")
