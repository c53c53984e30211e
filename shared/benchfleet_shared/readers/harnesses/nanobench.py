"""nanobench: its Markdown table, and its templates for JSON and CSV."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from benchfleet_shared.model.samples import TIME
from benchfleet_shared.model.units import SECONDS, parse_unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import broken_row, csv_rows, plain_number
from benchfleet_shared.readers.json_objects import JsonObject, list_member_has
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.numbers import NUMBER, harness_number
from benchfleet_shared.readers.reader import Note, ReaderOutput, json_reader, text_reader

_DEFAULT_TITLE = "benchmark"
_COUNTERS = {"ins": "instructions", "cyc": "cycles", "bra": "branches"}
_JSON_COUNTERS = {
    "median(instructions)": "instructions",
    "median(cpucycles)": "cycles",
    "median(branchinstructions)": "branches",
}
_COMPARISONS = ("relative", "95% CI")

_HEADER = re.compile(r" *+(?:\|[^|]*+)*?\| *+[^|/ ]++/([^|]*[^| ]) *+\| *+\1/s *+\|.*[^|]$")
_CLOSED_HEADER = re.compile(r" *+\|.*/s *+\| *+err% *+\|")
_ANY_HEADER = re.compile(f"{_HEADER.pattern}|{_CLOSED_HEADER.pattern}")
# Some releases of version 3 do not put the name in backticks.
_NAME = re.compile(
    r"(?>(:boom: |:wavy_dash: )?)(?:`((?>(?:[^`]++|``)*))`|([^`].*?)(?: \(Unstable with .*)?$)"
)
_NUMBER = re.compile(NUMBER)
_CSV_HEADER = re.compile(r'"title";"name";"unit";"batch";"elapsed"')


class _Layout(NamedTuple):
    """The columns of one table, by their position."""

    title: str
    width: int
    time: int
    unit: str
    parameters: dict[int, str]
    counters: dict[int, str]


def _name(title: str, name: str, parameters: Iterable[str] = ()) -> str:
    return "/".join((*([] if title in (_DEFAULT_TITLE, "") else [title]), name, *parameters))


def _layout(line: str) -> _Layout | None:
    # The title comes last, and may hold bars.
    start, total, title = line.strip().strip("|").partition(" total |")
    columns, title = (start + total[:-1], title) if total else start.rpartition("|")[::2]
    headings = [cell.strip() for cell in columns.split("|")]
    units = [heading.partition("/") for heading in headings]
    times = (
        n for n, (unit, per, _) in enumerate(units) if per and parse_unit(unit).name == SECONDS
    )
    if (time := next(times, None)) is None:
        return None
    parameters = {n: each for n, each in enumerate(headings[:time]) if each not in _COMPARISONS}
    counters = {
        n: _COUNTERS[unit]
        for n, (unit, *_) in enumerate(units)
        if n > time + 1 and unit in _COUNTERS
    }
    return _Layout(title.strip(), len(headings), time, units[time][0], parameters, counters)


def _read_markdown(document: Document) -> ReaderOutput:
    layout = None
    for number, line in document.numbered_lines():
        if not line.lstrip().startswith("|"):
            continue
        if "| complexity" in line and "coefficient |" in line:
            layout = None
        if "`" not in line and _ANY_HEADER.match(line):
            layout = _layout(line)
            continue
        cells = [cell.strip() for cell in line.split("|", layout.width + 1 if layout else 0)[1:]]
        if layout and len(cells) > layout.width and (match := _NAME.match(cells[-1])):
            given = (f"{key}={cells[n]}" for n, key in layout.parameters.items() if cells[n])
            name = _name(
                layout.title, match[3] or match[2].replace("``", "`"), map(_ungrouped, given)
            )
            if match[1] == ":boom: ":
                yield failure(name)
                continue
            if _NUMBER.fullmatch(cells[layout.time]):
                yield from _row(name, layout, cells)
                continue
        is_wide = layout and len(cells) > layout.width
        if line.strip("|-: ") and (is_wide or "`" in line or document.ends_within(number)):
            yield broken_row(document, number, "a time and a name")


def _ungrouped(parameter: str) -> str:
    return parameter.replace(",", "") if parameter.startswith("complexityN=") else parameter


def _row(name: str, layout: _Layout, cells: list[str]) -> ReaderOutput:
    yield measured(name, TIME, layout.unit, harness_number(cells[layout.time]))
    for at, counter in layout.counters.items():
        if _NUMBER.fullmatch(cells[at]):
            yield measured(name, counter, counter, harness_number(cells[at]), primary=False)


def _read_json(value: Any) -> ReaderOutput:
    for result in JsonObject(value).children("results"):
        size = result.optional_number("complexityN") or 0
        parameters = [f"complexityN={size:.15g}"] if size > 0 else []
        name = _name(result.text("title", ""), result.text("name"), parameters)
        # The table gives each figure for one unit, and the templates for one batch of units.
        batch = result.optional_number("batch") or 1
        samples = [e.number("elapsed") / batch for e in result.optional_children("measurements")]
        time = result.number("median(elapsed)") / batch
        yield measured(name, TIME, "s", time, samples=samples) if time else failure(name)
        for key, counter in _JSON_COUNTERS.items():
            if count := result.optional_number(key):
                yield measured(name, counter, counter, count / batch, primary=False)


def _read_csv(document: Document) -> ReaderOutput:
    for row in csv_rows(document, _CSV_HEADER):
        if isinstance(row, Note):
            yield row
            continue
        cells = row.cells
        batch, time = plain_number(cells["batch"]), plain_number(cells.get("elapsed", ""))
        if not batch or time is None:
            yield row.unread()
            continue
        name = _name(cells["title"], cells["name"])
        yield measured(name, TIME, "s", time / batch) if time else failure(name)
        for counter in _COUNTERS.values():
            if count := plain_number(cells.get(counter, "")):
                yield measured(name, counter, counter, count / batch, primary=False)


_EXPECTS = "nanobench's table, or the output of its template for JSON or CSV"
READERS = (
    json_reader(
        _EXPECTS, lambda value: list_member_has(value, "results", "median(elapsed)"), _read_json
    ),
    text_reader(_EXPECTS, '"elapsed"', _CSV_HEADER, _read_csv),
    text_reader(_EXPECTS, "/s |", _ANY_HEADER, _read_markdown),
)
