"""BenchmarkDotNet's summary table: on the console, in Markdown and in CSV."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

from benchfleet_shared.model.reader_options import DecimalMark, ReaderOptions
from benchfleet_shared.model.units import SECONDS, parse_unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import (
    Row,
    broken_row,
    csv_rows,
    former_names,
    name_part,
)
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import Note, Reader, ReaderOutput
from benchfleet_shared.tables.numbers import split_quantity, to_float, unambiguous_mark

# The median is printed only if it is far from the mean, so a table's metric is always the mean.
_MEAN = "mean"
_STATISTICS = frozenset({"Mean", "Median", "Error", "StdErr", "StdDev", "Min", "Max", "Op/s"})
_MARKS = frozenset({"Error", "StdErr", "StdDev", "Ratio", "Scaled", "Allocated"})
_CLASS = ("Namespace", "Type")
_NOT_IN_NAME = frozenset({*_CLASS, "Method", "Categories", "LogicalGroup"})
# A CSV file lists every characteristic of a job, from Job to WarmupCount. These ones choose what
# is run, and the rest describe the machine or how long to measure. Each has its usual values.
_JOB_COLUMNS = {
    "Job": (),
    "Runtime": (),
    "Toolchain": (),
    "Arguments": (),
    "BuildConfiguration": (),
    "NuGetReferences": (),
    "EnvironmentVariables": ("Empty",),
    "Jit": ("RyuJit",),
    "Platform": ("X64", "Arm64", "AnyCpu"),
    "Server": ("False",),
    "Concurrent": ("True",),
    "Force": ("True",),
}
_SWITCHES = ("Server", "Concurrent", "Force")
_NO_VALUE = re.compile(r"|\?|Default|DefaultJob|Job-[A-Z]{6}")

_CSV_HEADER = re.compile(r"(?:\w++[,;])*?Method[,;]Job[,;].*[,;]\"?(?:Mean|Median)\b")
_HEADER = re.compile(r"[ |]*+(?:(?:Namespace|Type) *+\|++ *+)*Method *+\|.*\b(?:Mean|Median)\b")
_BAR = re.compile(r"(?<!\\)\|")
_UNIT_IN_HEADING = re.compile(r"(.*) \[(\w++)\]")
_RUNNING = re.compile(r"// Benchmark: ([^.:]++)\.")
_REPORT_FILE = re.compile(r"(?:^|[/\\.])([^/\\.-]++)(?:-\d{8}-\d{6})?-report(?:-\w++)?\.\w++$")


def _table_rows(document: Document) -> Iterator[Row | Note | str]:
    """Yields the rows, and the name of a class whenever the log says that it is being run."""
    headings: list[str] = []
    for number, line in document.numbered_lines():
        if "Method" in line and _HEADER.match(line):
            headings = _cells(line.replace("||", "|"))
        elif "|" not in line:
            if match := _RUNNING.match(line):
                yield match[1]
            if not line:
                headings = []
        elif headings and line.strip("|-: *"):
            cells = _cells(line)
            if len(cells) == len(headings) and (
                line[-1] == "|" or not document.ends_within(number)
            ):
                yield Row(number, line, dict(zip(headings, cells, strict=True)))
            else:
                yield broken_row(document, number, f"a row of {len(headings)} cells")


def _cells(line: str) -> list[str]:
    # Some exporters mark the first row of each group with a caret.
    line = line.strip().removesuffix(" ^").removeprefix("|").removesuffix("|")
    cells = [cell.strip() for cell in (_BAR.split(line) if "\\" in line else line.split("|"))]
    if "**" in line:  # GitHub's Markdown makes the first row of each group bold.
        cells = [cell[2:-2] if cell[:2] == cell[-2:] == "**" else cell for cell in cells]
    if "&" in line or "\\" in line:
        cells = [html.unescape(cell).replace("\\|", "|") for cell in cells]
    return cells


def _with_units(cells: dict[str, str]) -> dict[str, str]:
    """Moves a unit from a heading, as in `Mean [ns]`, to its cell."""
    if "Mean" in cells:
        return cells
    moved = {}
    for heading, cell in cells.items():
        if match := _UNIT_IN_HEADING.fullmatch(heading):
            heading, cell = match[1], f"{cell} {match[2]}" if cell[-1:].isdigit() else cell
        moved[heading] = cell
    return moved


def _name(cells: dict[str, str], class_name: str) -> str:
    headings = list(takewhile(lambda heading: heading not in _STATISTICS, cells))
    if "AnalyzeLaunchVariance" in headings and "WarmupCount" in headings:
        is_default = cells.get("Job") in ("Default", "DefaultJob")
        job = [key for key, usual in _JOB_COLUMNS.items() if cells.get(key, "") not in usual]
        headings = ([] if is_default else job) + headings[headings.index("WarmupCount") + 1 :]
    if cells.get("Job") == cells.get("Runtime"):
        headings = [heading for heading in headings if heading != "Job"]
    parts = [
        f"{heading.lower()}={cell}" if heading in _SWITCHES else name_part(heading, cell)
        for heading in headings
        if heading not in _NOT_IN_NAME
        and (cell := cells.get(heading, ""))
        and not (cell == "?" or (heading in _JOB_COLUMNS and _NO_VALUE.fullmatch(cell)))
    ]
    owner = [cells[key] for key in _CLASS if key in cells] or [class_name]
    return "/".join((".".join(filter(None, (*owner, cells.get("Method")))), *parts))


def _quantity(cells: dict[str, str], cell: str) -> tuple[float, str] | None:
    """Numbers follow the machine's locale, and the row's other statistics may show which it is."""
    if not (found := split_quantity(cell)):
        return None
    mark = None
    if "," in cell or cell.count(".") > 1 or "," in cells.get("Error", ""):
        others = (split_quantity(cells[key]) for key in cells if key in _STATISTICS)
        mark = unambiguous_mark([found[0], *(other[0] for other in others if other)])
    value = to_float(found[0], mark or DecimalMark.POINT)
    return None if value is None else (value, found[1])


def _measurements(name: str, cells: dict[str, str]) -> list[Measurement]:
    """Returns nothing if the row has no time that can be read."""
    metric = _MEAN if "Mean" in cells else "median"
    cell = cells.get(metric.title(), "")
    if cell == "NA":
        return [failure(name, metric)]
    time = _quantity(cells, cell)
    if not time or parse_unit(time[1]).name != SECONDS:
        return []
    found = [measured(name, metric, time[1], time[0])]
    allocated = cells.get("Allocated", "")
    if size := (0, "B") if allocated == "-" else _quantity(cells, allocated):
        unit = re.sub("(?<=[KMGT])B", "iB", size[1].upper())  # Its kilobyte is 1,024 bytes.
        found.append(measured(name, "allocated", unit, size[0], primary=False))
    return found


def _read(document: Document, rows: Iterable[Row | Note | str]) -> ReaderOutput:
    # There is one table for each class, which is named only by the log or by the report's file.
    class_name = match[1] if (match := _REPORT_FILE.search(document.source)) else ""
    names = []
    for row in rows:
        if isinstance(row, str):
            class_name = row
        elif isinstance(row, Note):
            yield row
        else:
            cells = _with_units(row.cells)
            name = _name(cells, class_name)
            names.append((cells.get("Method", ""), name))
            if class_name:
                names.append((_name(cells, ""), name))
            found = _measurements(name, cells)
            yield from found
            if not found:
                yield row.unread()
    yield from former_names(list(dict.fromkeys(names)))


def _is_table(document: Document) -> bool:
    """A home-made table may have the headings Method and Mean too, so more is asked of it."""
    text = document.non_json_text
    if not ("Method" in text and "|" in text and ("Mean" in text or "Median" in text)):
        return False
    rows = (_with_units(row.cells) for row in _table_rows(document) if isinstance(row, Row))
    return any(
        ("BenchmarkDotNet" in text or not _MARKS.isdisjoint(cells)) and _measurements("", cells)
        for cells in islice(rows, 10)
    )


def _is_csv(document: Document) -> bool:
    text = document.non_json_text
    return ("Method,Job," in text or "Method;Job;" in text) and any(
        map(_CSV_HEADER.match, document.lines)
    )


def _read_table(document: Document, _: ReaderOptions) -> ReaderOutput:
    return _read(document, _table_rows(document))


def _read_csv(document: Document, _: ReaderOptions) -> ReaderOutput:
    return _read(document, csv_rows(document, _CSV_HEADER))


TABLE_READERS = (
    Reader("BenchmarkDotNet's CSV report", _is_csv, _read_csv),
    Reader("BenchmarkDotNet's summary table", _is_table, _read_table),
)
