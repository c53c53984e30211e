"""Samples as CSV, a row for each value; docs/statistics.md describes the columns."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress, islice
from operator import itemgetter
from typing import TypeVar

from benchfleet_shared.errors import InputError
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
_NO_VALUE = frozenset(("", "-", "na", "n/a", "#n/a", "null", "none"))

# A spreadsheet would run these as formulas, or a reader trim them; an apostrophe prevents both.
_NEEDS_GUARD = re.compile(r"'*(?:[=+\-@\s]|.*\s\Z)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:[1-9]\d?\d?(?:[{groups} '\u2019]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:e[+-]?\d+)?"
    )
    for mark, groups in ((".", ","), (",", "."))
}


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
    sheet = _only_job(_read_sheet(_text_of(data, source), source), job)
    benchmarks = sheet.column("benchmark", _name)
    metrics = sheet.column("metric", _text)
    units = sheet.column("unit", lambda cell: parse_unit(_text(cell)))
    failed = sheet.column("status", partial(_choice, _STATUSES, default=False))
    columns = (
        sheet.column("round", _round_number),
        sheet.column("side", _side),
        benchmarks,
        metrics,
        [unit.name for unit in units],
        map(Unit.convert, units, _values(sheet)),
        _directions(sheet, units),
        _primaries(sheet, benchmarks, metrics, failed),
        sheet.column("exact", partial(_choice, _BOOLEANS, default=False)),
        failed,
    )
    return list(map(Sample._make, zip(*columns, strict=True)))


@dataclass(frozen=True)
class _Sheet:
    source: str
    positions: Mapping[str, int]
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]

    def cells(self, name: str) -> list[str]:
        """An absent column reads as blank cells."""
        if name not in self.positions:
            return [""] * len(self.rows)
        return list(map(itemgetter(self.positions[name]), self.rows))

    def column(self, name: str, parse: Callable[[str], T]) -> list[T]:
        """Each distinct cell is parsed once. `parse` raises ValueError with the remedy."""
        cells = self.cells(name)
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


def _read_sheet(text: str, source: str) -> _Sheet:
    stream = io.StringIO(text, newline="")
    header_line, delimiter, header = _find_header(stream, source)
    names = _column_names(header)
    if twice := [name for name in (*_REQUIRED, *_OPTIONAL) if names.count(name) > 1]:
        raise InputError(f"{source}:{header_line}: two columns are {twice[0]}; rename one")

    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    width, fewest = len(names), 1 + max(map(names.index, _REQUIRED))
    side = names.index("side")
    rows, lines = [], []
    line = header_line + 1
    try:
        for row in reader:
            if len(row) == width and row[side] in _SIDES:
                rows.append(row)
                lines.append(line)
            elif not _is_filler(row, names):
                if len(row) < fewest or "".join(row[width:]).strip():
                    raise InputError(
                        f"{source}:{line}: the header has {width} cells and this row {len(row)};"
                        f" complete the row, and quote any cell that holds {delimiter!r}"
                    )
                rows.append(row + [""] * (width - len(row)))
                lines.append(line)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}:{line}: {error}; look for an unclosed quote") from None
    if not rows:
        raise InputError(f"{source}:{header_line}: no samples follow the header; add a row a value")
    return _Sheet(source, {name: index for index, name in enumerate(names)}, rows, lines)


def _find_header(stream: io.StringIO, source: str) -> tuple[int, str, list[str]]:
    """The header's line, delimiter and cells, leaving `stream` just after it."""
    nearest_line, fewest_missing = 1, list(_REQUIRED)
    for number, line in enumerate(islice(stream, _LINES_BEFORE_HEADER), 1):
        for delimiter in _DELIMITERS:
            start = line[: csv.field_size_limit()]
            cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            names = _column_names(cells)
            missing = [name for name in _REQUIRED if name not in names]
            if not missing:
                return number, delimiter, cells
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


def _only_job(sheet: _Sheet, wanted: str | None) -> _Sheet:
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
    if len(known) == 1:
        return sheet
    keep = [job == matches[0] for job in jobs]
    rows, lines = list(compress(sheet.rows, keep)), list(compress(sheet.lines, keep))
    return replace(sheet, rows=rows, lines=lines)


def _directions(sheet: _Sheet, units: list[Unit]) -> list[Better | None]:
    stated = sheet.column(
        "better", partial(_choice, {name: name for name in _DIRECTIONS}, default="")
    )
    return [
        _DIRECTIONS[name] if name else unit.better for name, unit in zip(stated, units, strict=True)
    ]


def _primaries(
    sheet: _Sheet, benchmarks: list[str], metrics: list[str], failed: list[bool]
) -> list[bool]:
    """Where a cell is blank, a benchmark's first metric is primary, unless another is marked."""
    stated: list[bool | None] = sheet.column("primary", partial(_choice, _BOOLEANS, default=None))
    rows = list(zip(benchmarks, metrics, stated, failed, strict=True))
    distinct = dict.fromkeys(rows)
    main: dict[str, str] = {}
    for benchmark, metric, *_ in sorted(distinct, key=lambda row: (row[3], not row[2])):
        main.setdefault(benchmark, metric)
    return [main[name] == metric if said is None else said for name, metric, said, _ in rows]


def _values(sheet: _Sheet) -> list[float]:
    cells = sheet.cells("value")
    with suppress(ValueError):
        return list(map(float, cells))
    return sheet.column("value", partial(_number, mark=_decimal_mark(cells)))


def _decimal_mark(cells: list[str]) -> str | None:
    """The mark of the first number that can be read only one way."""
    for cell in map(_bare, cells):
        marks = [mark for mark, number in _NUMBERS.items() if number.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None if any("," in cell for cell in cells) else "."


def _number(cell: str, mark: str | None) -> float:
    text = _bare(cell)
    if text in _NO_VALUE:
        return math.nan
    if mark is None and "," in text:
        raise ValueError("the comma may mark thousands or decimals: write it as in 1234 or 1.234")
    if _NUMBERS[mark or "."].fullmatch(text):
        text = re.sub(rf"[^\de+\-{mark or '.'}]", "", text).replace(",", ".")
    elif mark == "," and "." in text:
        raise ValueError("other rows use a decimal comma: use one mark throughout")
    try:
        return float(text)
    except ValueError:
        raise ValueError("write a number alone, as in 0.0123, or leave the cell blank") from None


def _bare(cell: str) -> str:
    return cell.strip().removeprefix("'").lower().replace("−", "-")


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
