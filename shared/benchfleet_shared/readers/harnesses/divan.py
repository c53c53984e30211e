"""Divan: its tree of benchmarks."""

import re

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import broken_row
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import ReaderOutput, text_reader
from benchfleet_shared.text.read_errors import cut_short, quote

_HEADER = re.compile(r"( *+)(\S.*?) ++fastest *+│ slowest *+│ median *+│ mean *+│ samples")
_NODE = re.compile(r"([│ ]*+)[├╰]─ (.*)")
_TIME = r"(\d++(?:\.\d++)?) ([pnµμum]?s|[mhd]) *+"
_TIMES = re.compile(rf"(?<![\d.]){_TIME}│ {_TIME}│ {_TIME}│ {_TIME}│ \d++ *+│ \d++$")
_GROUP = re.compile(r" (?:│ *+){5}$")
_QUANTITY = re.compile(r"(\d++(?:\.\d++)?)(?: (\S++))?")
_RATE = re.compile(r"([KMGTP]?)(item/s|char/s|Hz)")
_LONG_UNITS = {"m": parse_unit("min"), "d": Unit("s", Better.LOWER, 86_400)}
_RATES = {"item/s": "items/s", "char/s": "chars/s", "Hz": "cycles/s"}
_COLUMNS = 6
_INDENT = 3


def _read(document: Document) -> ReaderOutput:
    path: list[str] = []
    margin = 0
    name = allocation = ""
    is_running = False  # Divan prints a name, runs the benchmark, and then prints its times.
    for number, line in document.numbered_lines():
        header = _HEADER.match(line) if "fastest" in line else None
        node = _NODE.match(line, margin) if path else None
        times = _TIMES.search(line)
        if is_running and (header or node):
            is_running = False
            yield failure(name)
        if header:
            margin, path, name = len(header[1]), [header[2]], ""
        elif node:
            label = line[node.start(2) : times.start() if times else None].partition("  ")[0]
            path[len(node[1]) // _INDENT + 1 :] = [label.strip()]
            name, allocation = "/".join(path), ""
            is_running = not (_GROUP.search(line) or " (ignored)" in line)
        if times and is_running:
            is_running = False
            yield _time(name, times)
        elif node and is_running and line.count("│", node.start(2)):
            is_running = False
            yield broken_row(document, number, "four times and two counts")
        elif times:
            yield broken_row(document, number, "a benchmark's name")
        elif name and not node and len(cells := line.rsplit("│", _COLUMNS - 1)) == _COLUMNS:
            if (first := cells[0].strip("│ ")).endswith(":"):
                allocation = first.removesuffix(":").replace(" ", "-")
            elif median := _QUANTITY.fullmatch(cells[2].strip()):
                yield _extra(name, allocation, float(median[1]), median[2] or "")
    if is_running and document.ends_within(len(document.lines)):
        raise cut_short(len(document.lines), f"the times of {quote(name)}")
    if is_running:
        yield failure(name)


def _time(name: str, times: re.Match[str]) -> Measurement:
    fastest, median, mean = (
        (_LONG_UNITS.get(times[at + 1]) or parse_unit(times[at + 1])).convert(float(times[at]))
        for at in (1, 5, 7)
    )
    return measured(name, TIME, "s", median, best=fastest, mean=mean)


def _extra(name: str, allocation: str, value: float, unit: str) -> Measurement:
    """Reads a row below the times: a counter's throughput, or a count or size of allocations."""
    if allocation:
        metric = f"{allocation}-{'bytes' if unit else 'count'}"
        return measured(name, metric, unit or "allocs", value, primary=False)
    if rate := _RATE.fullmatch(unit):
        scale = 1000.0 ** ("KMGTP".index(rate[1]) + 1 if rate[1] else 0)
        return measured(name, _RATES[rate[2]], _RATES[rate[2]], value * scale, primary=False)
    return measured(name, THROUGHPUT, unit, value, primary=False)


READERS = (text_reader("Divan's tree of benchmarks", "│ slowest", _HEADER, _read),)
