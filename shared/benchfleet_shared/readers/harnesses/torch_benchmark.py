"""`torch.utils.benchmark`: the tables of `Compare`, and printed `Measurement` objects."""

import re
from collections.abc import Iterator
from itertools import takewhile

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import TIME
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.measurements import measured
from benchfleet_shared.readers.reader import Reader, ReaderOutput, unread_line
from benchfleet_shared.text.read_errors import cut_short

_Lines = Iterator[tuple[int, str]]

_THREADS = re.compile(r"( *+)(\d++) threads:(?: -*+)?$")
_TITLE = re.compile(r"\[-*+ (.*) -*+\]$")
_BAR = re.compile(r" \|(?= |$)")
_CELL = re.compile(r"(\d++(?:\.\d*+)?)(?: *+\(! *+\d++%\))?")
_ENVIRONMENT = re.compile(r"  \((.*?)\)  ")
_UNIT = re.compile(r" *+Times are in \w++ \(([mun]?s)\)")

_OBJECT = "common.Measurement object at 0x"
_TIME = re.compile(r" *+(?:Median: ++)?(\d++\.\d++) ([mun]?s)$")
_COUNTS = re.compile(r" *+\d++ measurements?, \d++ runs (?:per measurement)?, (\d++) thread")


def _recognises(document: Document) -> bool:
    text = document.non_json_text
    return _OBJECT in text or (
        " threads:" in text
        and any(_starts_table(document, n) for n, _ in document.numbered_lines())
    )


def _starts_table(document: Document, number: int) -> bool:
    """Whether this line is a table's first thread count, which follows its title and headings."""
    lines = document.lines
    return bool(
        number > 2
        and _THREADS.match(lines[number - 1])
        and "|" in lines[number - 2]
        and _TITLE.search(lines[number - 3])
    )


def _read(document: Document, _: ReaderOptions) -> ReaderOutput:
    lines = document.numbered_lines()
    for number, line in lines:
        if _OBJECT in line:
            yield from _measurements(document, lines)
        elif _starts_table(document, number):
            yield from _table(document, number, lines)
        elif _THREADS.match(line):
            yield unread_line(number, line)


def _name(title: str, description: str, threads: str, environment: str = "") -> str:
    parts = (title, description, environment, "" if threads == "1" else f"threads={threads}")
    return "/".join(filter(None, parts))


def _table(document: Document, first: int, lines: _Lines) -> ReaderOutput:
    """Takes the rows from `lines`, up to the line that gives their unit."""
    title, header, group = document.lines[first - 3 : first]
    label = match[1].strip() if (match := _TITLE.search(title)) else ""
    headings = [heading.strip() for heading in _BAR.split(header)[1:]]
    threads, margin = group.split()[0], len(group) - len(group.lstrip())
    environment = ""
    statement: list[str] = []
    times: list[tuple[str, float]] = []
    for number, line in lines:
        if match := _UNIT.match(line):
            yield from (measured(name, TIME, match[1], time) for name, time in times)
            return
        if _starts_table(document, number):
            break
        if match := _THREADS.match(line):
            threads = match[2]
            continue
        # An environment is printed only on its first row.
        if not statement and (match := _ENVIRONMENT.match(line, margin)):
            environment, line = match[1], line[match.end() :]
        parts = _BAR.split(line)
        split = len(parts) - len(headings)
        if split < 1:
            if len(parts) > 1:
                yield unread_line(number, line)
            else:
                statement.append(line.strip())  # A statement may run over several lines.
            continue
        row = " ".join(filter(None, (*statement, " |".join(parts[:split]).strip())))
        statement = []
        for heading, cell in zip(headings, map(str.strip, parts[split:]), strict=True):
            if match := _CELL.fullmatch(cell):
                name = _name(f"{label}: {row}" if label else row, heading, threads, environment)
                times.append((name, float(match[1])))
            elif cell:
                yield unread_line(number, line)
    raise cut_short(first, "this table to end with a line that begins `Times are in`")


def _measurements(document: Document, lines: _Lines) -> ReaderOutput:
    """Takes one measurement from `lines`, or several if they were printed as a list."""
    text: list[str] = []
    time = None
    for _, line in lines:
        if time and (counts := _COUNTS.match(line)):
            title = takewhile(lambda each: not each.startswith("setup:"), text)
            yield measured(_name(_title(list(title)), "", counts[1]), TIME, time[2], float(time[1]))
            if _OBJECT not in line:
                return
            text, time = [], None
        elif _OBJECT in line:
            break
        elif match := _TIME.match(line):
            time = match
        elif not time:
            text.append(line.strip())
    raise cut_short(len(document.lines), "a measurement's time and its count of runs")


def _title(lines: list[str]) -> str:
    """Joins a label or a statement to its description. A long statement ends at a blank line."""
    if lines and lines[0].startswith("stmt:"):
        statement = list(takewhile(bool, lines))
        lines = [" ".join(statement).removeprefix("stmt:").strip(), *lines[len(statement) :]]
    return "/".join(filter(None, lines))


READERS = (Reader("a `Compare` table or a printed `Measurement`", _recognises, _read),)
