"""Triton: what `triton.testing.perf_report` prints, a plot's name and then a pandas frame."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.units import Unit, direction
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import plain_number
from benchfleet_shared.readers.measurements import measured, user_unit
from benchfleet_shared.readers.model import Answer
from benchfleet_shared.readers.questions import QuestionError
from benchfleet_shared.readers.reader import Note, Reader, ReaderOutput, unread_line
from benchfleet_shared.text.read_errors import ReadError, cut_short, quote, quote_all

_WORD = re.compile(r"\S+")
_ROW = re.compile(r"(?:\d++|\.\.\.?) ")
_LABEL = re.compile(r" \(((?:[^()]++|\([^()]*+\))*)\)$")
_SPREAD = re.compile(r"-(?:min|max)$")
# pandas prints six decimals, or fewer if every number in the column allows it.
_ROUND = re.compile(r"-?\d++(?:\.\d{0,3}0*+)?")
_FLOAT = re.compile(r"-?\d++\.\d++(?:e[+-]\d++)?|NaN|None|-?inf")
_NOT_A_PROVIDER = re.compile(
    r"(?:mean|median|avg|std|stddev|min|max|time|latency|throughput)(?:$|_| \()"
    r"|.*_(?:[mun]?s|[kmg]b)$",
    re.IGNORECASE,
)
_USE_CSV = "read the CSV file that `save_path` writes, as a `table`"


class _Frame(NamedTuple):
    """A printed frame, and the name of its plot."""

    number: int
    """The line of the headings."""
    plot: str
    header: str
    rows: list[str]


class _Column(NamedTuple):
    heading: str
    cells: list[str]


def _frames(document: Document) -> Iterator[_Frame]:
    lines = document.lines
    for index in range(2, len(lines)):
        title, header = lines[index - 2], lines[index - 1]
        if lines[index].startswith("0 ") and title.endswith(":") and header.startswith(" "):
            following = (lines[at] for at in range(index, len(lines)))
            yield _Frame(index, title[:-1].strip(), header, list(takewhile(_ROW.match, following)))


def _is_tritons(frame: _Frame) -> bool:
    """Any program can print a frame after a title, so its columns must look like providers."""
    headings = re.split(" {2,}", frame.header.strip())
    cells = frame.rows[0].removesuffix("\\").split()[1:]
    if len(cells) < 2 or not _FLOAT.fullmatch(cells[-1]):
        return False
    if any(map(_NOT_A_PROVIDER.match, headings)):
        return False
    # With only numbers in a row, Triton's x values become floats too.
    is_slug = " " not in frame.plot and bool(re.search("[-_]", frame.plot))
    return is_slug or bool(_FLOAT.fullmatch(cells[0]) or _LABEL.search(frame.header))


def _recognises(document: Document) -> bool:
    text = document.non_json_text
    return "\n0 " in text and ":\n " in text and any(map(_is_tritons, _frames(document)))


def _read(document: Document, options: ReaderOptions) -> ReaderOutput:
    for frame in _frames(document):
        if not (options.format or _is_tritons(frame)):
            yield unread_line(frame.number + 1, frame.rows[0])
            continue
        last = frame.number + len(frame.rows)
        if document.ends_within(last) and len(frame.rows[-1]) < len(frame.header):
            raise cut_short(last, "a value for each column")
        yield from _read_frame(frame, options)
        if document.lines[last : last + 1] and _ROW.match(document.lines[last].lstrip()):
            yield unread_line(last + 1, document.lines[last])


def _read_frame(frame: _Frame, options: ReaderOptions) -> ReaderOutput:
    columns = _columns(frame)
    label, count = _label_and_x_count(columns)
    if label is None:
        count = _x_count_by_values(frame, columns)
        headings = quote_all([column.heading for column in columns[:count]])
        yield Note(f"the x values of {quote(frame.plot)} are taken to be {headings}")
    unit = _unit(frame, label or "", options)
    xs = [[f"{heading}={_x_value(cell)}" for cell in cells] for heading, cells in columns[:count]]
    names = ["/".join(filter(None, (frame.plot, *row))) for row in zip(*xs, strict=True)]
    for heading, cells in columns[count:]:
        provider = heading if label is None else heading.removesuffix(f" ({label})")
        metric, is_judged = "-".join(provider.lower().split()), not _SPREAD.search(provider)
        for index, (name, cell) in enumerate(zip(names, cells, strict=True)):
            # A benchmark's function returns NaN or None for a provider that could not run.
            value = math.nan if cell == "None" else plain_number(cell)
            if value is None:
                yield unread_line(frame.number + 1 + index, frame.rows[index])
            else:
                yield measured(name, metric, unit, value, primary=is_judged)


def _columns(frame: _Frame) -> list[_Column]:
    """Headings and cells may hold spaces, but in one column they all end at the same place."""
    lines, place = [frame.header, *frame.rows], f"line {frame.number}"
    if any(" ..." in line or line.endswith("\\") for line in lines):
        problem = f"expected all of {quote(frame.plot)}, but pandas cut or wrapped the frame"
        remedy = "set pandas's options `display.max_rows` and `display.max_columns` to None"
        raise ReadError(place, problem, f"{remedy} and `display.width` to 10000, or {_USE_CSV}")
    ends = [word.end() for word in _WORD.finditer(frame.header)]
    for row in frame.rows:
        ends = [end for end in ends if row[end - 1 : end].strip() and row[end : end + 1] in " "]
    if len(ends) < 2 or any(len(line) != ends[-1] for line in lines):
        problem = "expected columns that line up with their headings"
        raise ReadError(place, problem, f"leave the output as it was printed, or {_USE_CSV}")
    start = len(frame.rows[-1].partition(" ")[0])
    return [
        _Column(frame.header[left:right].strip(), [row[left:right].strip() for row in frame.rows])
        for left, right in pairwise([start, *ends])
    ]


def _label_and_x_count(columns: list[_Column]) -> tuple[str | None, int]:
    """Newer versions end each provider's heading with the y axis's label, in brackets."""
    match = _LABEL.search(columns[-1].heading)
    if not match:
        return None, 0
    count = next(n for n, column in enumerate(columns) if column.heading.endswith(match[0]))
    if not count or not all(column.heading.endswith(match[0]) for column in columns[count:]):
        return None, 0
    # In an older version the brackets are part of a provider's name, as in `Torch (jit)`.
    is_shared = count < len(columns) - 1 and all(map(_holds_x_values, columns[1:count]))
    is_label = direction(_unit_in(match[1])) or is_shared or count == 1
    return (match[1], count) if is_label else (None, 0)


def _holds_x_values(column: _Column) -> bool:
    is_text = any(plain_number(cell) is None and cell != "None" for cell in column.cells)
    return is_text or all(map(_ROUND.fullmatch, column.cells))


def _x_count_by_values(frame: _Frame, columns: list[_Column]) -> int:
    """Without labels, only this tells the columns apart: x values are text or round numbers."""
    count = 1 + len(list(takewhile(_holds_x_values, columns[1:-1])))
    has_zeros = any(not "".join(column.cells).strip("0.") for column in columns[1:count])
    if count > 1 and (has_zeros or _holds_x_values(columns[-1])):
        problem = f"cannot tell the x values of {quote(frame.plot)} from its measurements"
        raise ReadError(f"line {frame.number}", problem, f"{_USE_CSV} with `name` and `metrics`")
    return count


def _x_value(cell: str) -> str:
    return f"{float(cell):.15g}" if "." in cell and _FLOAT.fullmatch(cell) else cell


def _unit_in(label: str) -> str:
    """Finds the unit in a label such as `Time (ms)` or `runtime in us`."""
    candidates = (*re.findall(r"[(\[]([^()\[\]]*+)[)\]]", label), label, *label.split()[-1:])
    return next(filter(direction, candidates), label)


def _unit(frame: _Frame, label: str, options: ReaderOptions) -> Unit:
    printed = _unit_in(label)
    unit = user_unit(options.unit or printed, options.better)
    if unit.better is None:
        raise QuestionError(
            f"line {frame.number}",
            f"{quote(frame.plot)} does not say whether higher or lower is better",
            Answer("if it holds rates", {"better": "higher"}),
            Answer("if it holds times or sizes", {"better": "lower"}),
        )
    return unit


READERS = (Reader("what `perf_report` prints with `print_data=True`", _recognises, _read),)
