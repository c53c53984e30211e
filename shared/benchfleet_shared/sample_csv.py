"""Samples as CSV, a row for each value; docs/statistics.md describes the columns."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, compress, islice
from operator import itemgetter
from typing import TypeVar

from benchfleet_shared.errors import InputError
from benchfleet_shared.readers.numbers import MISSING, evident_mark, split_quantity, to_float
from benchfleet_shared.readers.options import DecimalMark
from benchfleet_shared.samples import Better, Sample, Side
from benchfleet_shared.text import decode
from benchfleet_shared.units import Unit, parse_unit

T = TypeVar("T")

_REQUIRED = ("round", "side", "benchmark", "metric", "unit", "value")
_OPTIONAL = ("job", "better", "primary", "exact", "status")
_HEADER = "job,round,side,order,benchmark,metric,unit,value,better,primary,exact,status"
_ALIASES = {"direction": "better", "exactness": "exact"}
_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 30

_SIDES = {side.value: side for side in Side}
_DIRECTIONS: dict[str, Better | None] = {
    "lower": Better.LOWER,
    "higher": Better.HIGHER,
    "none": None,
}
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
_STATUSES = {"ok": False, "failed": True}

# A spreadsheet would run these as formulas, or a reader trim them; an apostrophe prevents both.
_NEEDS_GUARD = re.compile(r"'*(?:[=+\-@\s]|.*\s\Z)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_samples(rows: Iterable[tuple[str, Side | None, Sample]]) -> str:
    """Each row is a job's id, the side that went first in the round, if one did, and a sample."""
    text = cache(_text_cell)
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
    labels, numbers, label_of_row = _read_sheets(_text_of(data, source), source)
    if not all(in_job := _in_job(labels, job)):
        rows_in_job = [in_job[index] for index in label_of_row]
        renumbered = list(accumulate(in_job, initial=0))
        label_of_row = [renumbered[index] for index in compress(label_of_row, rows_in_job)]
        labels, numbers = labels.only(in_job), numbers.only(rows_in_job)

    def by_row(column: Sequence[T]) -> Iterator[T]:
        return map(column.__getitem__, label_of_row)

    benchmarks = labels.column("benchmark", _name)
    sides = labels.column("side", _side)
    metrics = labels.column("metric", _text)
    units = labels.column("unit", lambda cell: parse_unit(_text(cell)))
    failed = labels.column("status", partial(_choice, _STATUSES, default=False))
    fields = zip(
        numbers.column("round", _round_number),
        by_row(sides),
        by_row(benchmarks),
        by_row(metrics),
        by_row([unit.name for unit in units]),
        map(Unit.convert, by_row(units), _values(numbers)),
        by_row(_directions(labels, units)),
        by_row(_primaries(labels, benchmarks, metrics, sides, failed)),
        by_row(labels.column("exact", partial(_choice, _BOOLEANS, default=False))),
        by_row(failed),
        strict=True,
    )
    return list(map(Sample._make, fields))


@dataclass(frozen=True)
class _Sheet:
    source: str
    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]

    def only(self, rows: Sequence[bool]) -> "_Sheet":
        columns = {name: list(compress(cells, rows)) for name, cells in self.columns.items()}
        return _Sheet(self.source, columns, list(compress(self.lines, rows)))

    def column(self, name: str, parse: Callable[[str], T]) -> list[T]:
        """`parse` raises ValueError with the remedy. An absent column reads as blank cells."""
        cells = self.columns.get(name) or [""] * len(self.lines)
        parsed = {}
        for cell in dict.fromkeys(cells):
            try:
                parsed[cell] = parse(cell)
            except ValueError as remedy:
                place = f"{self.source}:{self.lines[cells.index(cell)]}"
                raise InputError(f"{place}: {name} is {cell[:40]!r}; {remedy}") from None
        return list(map(parsed.__getitem__, cells))


def _text_of(data: bytes, source: str) -> str:
    # `decode` tidies odd characters, but names in a file of our own must come back unchanged.
    if data.startswith(f"{_HEADER}\n".encode()):
        with suppress(UnicodeDecodeError):
            return data.decode().rstrip("\0\x1a")
    return decode(data, source)


def _read_sheets(text: str, source: str) -> tuple[_Sheet, _Sheet, list[int]]:
    """The distinct labels, every row's numbers, and which labels each row has.

    Every round repeats the same labels, and keeping one copy halves the time for a large file.
    """
    # Not StringIO, which holds four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    header_line, delimiter, names = _find_header(stream, source)
    if twice := [name for name in (*_REQUIRED, *_OPTIONAL) if names.count(name) > 1]:
        raise InputError(f"{source}:{header_line}: two columns are {twice[0]}; rename one")
    label_names = [
        name for name in (*_REQUIRED, *_OPTIONAL) if name in set(names) - {"round", "value"}
    ]
    labels_of = itemgetter(*map(names.index, label_names))
    round_at, value_at = names.index("round"), names.index("value")

    labels: dict[tuple[str, ...], int] = {}
    label_lines: list[int] = []
    label_of_row, rounds, values, lines = [], [], [], []
    for line, row in _rows(stream, source, header_line, delimiter, names):
        index = labels.setdefault(labels_of(row), len(labels))
        if index == len(label_lines):
            label_lines.append(line)
        label_of_row.append(index)
        rounds.append(row[round_at])
        values.append(row[value_at])
        lines.append(line)
    if not lines:
        raise InputError(f"{source}:{header_line}: no samples follow the header; add a row a value")
    return (
        _Sheet(source, dict(zip(label_names, zip(*labels, strict=True), strict=True)), label_lines),
        _Sheet(source, {"round": rounds, "value": values}, lines),
        label_of_row,
    )


def _rows(
    stream: Iterator[str], source: str, header_line: int, delimiter: str, names: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Each sample's line and cells, one for every column."""
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    width, fewest, side_at = len(names), 1 + max(map(names.index, _REQUIRED)), names.index("side")
    line = header_line + 1
    try:
        for row in reader:
            if len(row) == width and row[side_at] in _SIDES:
                yield line, row
            elif not _is_filler(row, names):
                if len(row) < fewest or "".join(row[width:]).strip():
                    raise InputError(
                        f"{source}:{line}: the header has {width} cells and this row {len(row)};"
                        f" complete the row, and quote any cell that holds {delimiter!r}"
                    )
                yield line, row + [""] * (width - len(row))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}:{line}: {error}; look for an unclosed quote") from None


def _find_header(stream: Iterator[str], source: str) -> tuple[int, str, list[str]]:
    """The header's line, delimiter and column names, leaving `stream` just after it."""
    nearest_line, fewest_missing = 1, list(_REQUIRED)
    for number, line in enumerate(islice(stream, _LINES_BEFORE_HEADER), 1):
        for delimiter in _DELIMITERS:
            start = line[: csv.field_size_limit()]
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            names = _column_names(cells)
            missing = [name for name in _REQUIRED if name not in names]
            if not missing:
                return number, delimiter, names
            if len(missing) < len(fewest_missing):
                nearest_line, fewest_missing = number, missing
    raise InputError(
        f"{source}:{nearest_line}: no column is named {', '.join(fewest_missing)};"
        f" samples need a header with {','.join(_REQUIRED)}"
    )


def _column_names(cells: Iterable[str]) -> list[str]:
    return [_ALIASES.get(name, name) for name in (cell.strip().lower() for cell in cells)]


def _is_filler(row: list[str], names: list[str]) -> bool:
    """A blank row, a comment, or the header again, as where two files were joined."""
    start = "".join(row).strip()[:1]
    is_sample = any(cell.strip().lower() in _SIDES for cell in row)
    return not is_sample and (start in ("", "#") or _column_names(row) == names)


def _in_job(sheet: _Sheet, wanted: str | None) -> list[bool]:
    jobs = sheet.column("job", _text)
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


def _directions(sheet: _Sheet, units: list[Unit]) -> list[Better | None]:
    stated = sheet.column(
        "better", partial(_choice, {name: name for name in _DIRECTIONS}, default="")
    )
    return [
        _DIRECTIONS[name] if name else unit.better for name, unit in zip(stated, units, strict=True)
    ]


def _primaries(
    sheet: _Sheet, benchmarks: list[str], metrics: list[str], sides: list[Side], failed: list[bool]
) -> list[bool]:
    """Where a cell is blank, the primary is the one marked, else the first that both sides have."""
    stated: list[bool | None] = sheet.column("primary", partial(_choice, _BOOLEANS, default=None))
    rows = list(zip(benchmarks, metrics, stated, failed, strict=True))
    main: dict[str, str] = {}
    seen = Counter(key[:2] for key in set(zip(benchmarks, metrics, sides, strict=True)))
    for benchmark, metric, *_ in sorted(rows, key=lambda r: (r[3], not r[2], -seen[r[:2]])):
        main.setdefault(benchmark, metric)
    return [main[name] == metric if said is None else said for name, metric, said, _ in rows]


def _values(sheet: _Sheet) -> list[float]:
    cells = sheet.columns["value"]
    with suppress(ValueError):
        return list(map(float, cells))
    mark = evident_mark(map(_bare, cells))
    return sheet.column("value", partial(_number, mark=mark))


def _number(cell: str, mark: DecimalMark | None) -> float:
    text = _bare(cell)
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


def _bare(cell: str) -> str:
    return cell.strip().removeprefix("'").lower()


def _round_number(cell: str) -> int:
    if match := re.fullmatch(r"(\d{1,18})(?:[.,]0{1,2})?", _bare(cell)):
        return int(match[1])
    raise ValueError("write a whole number, as in 1")


def _side(cell: str) -> Side:
    if side := _SIDES.get(cell.strip().lower()):
        return side
    raise ValueError("write base or head")


def _choice(choices: Mapping[str, T], cell: str, default: T) -> T:
    if not (text := cell.strip().lower()):
        return default
    if text not in choices:
        raise ValueError(f"write one of {', '.join(choices)}, or leave the cell blank")
    return choices[text]


def _name(cell: str) -> str:
    if name := _text(cell):
        return name
    raise ValueError("name the benchmark in every row")


def _text(cell: str) -> str:
    guarded = cell.startswith("'") and _NEEDS_GUARD.match(cell[1:])
    return cell[1:] if guarded else cell.strip()


def _text_cell(text: str) -> str:
    guarded = f"'{text}" if _NEEDS_GUARD.match(text) else text
    return '"' + guarded.replace('"', '""') + '"' if _NEEDS_QUOTES.search(guarded) else guarded
