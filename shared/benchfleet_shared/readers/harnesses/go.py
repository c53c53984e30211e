"""`go test -bench`, also with `-json`: https://go.dev/design/14313-benchmark-format."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import CPU_TIME, TIME, Better
from benchfleet_shared.model.units import Unit, parse_unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.json_objects import JsonObject, has_keys
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured
from benchfleet_shared.readers.numbers import harness_number
from benchfleet_shared.readers.reader import (
    KnownRepeats,
    Note,
    Reader,
    ReaderOutput,
    json_values,
    text_reader,
    unread_line,
)
from benchfleet_shared.text.read_errors import cut_short

_NAME = r"Benchmark(?![a-z])\S*+"
_VALUES = r"\s*+\d[\d,]*+((?>(?:\s++(?:-?\d[\d.,]*+(?:e[+-]?\d++)?|NaN|[+-]Inf)\s++[^\s\d]\S*+)+))"
_RESULT = re.compile(rf"({_NAME})?{_VALUES}$")
_STARTED = re.compile(rf"({_NAME})(?:\s|$)")
_FAILED = re.compile(rf"--- FAIL: ({_NAME})")
_SIGNATURE = re.compile(rf"\s*+(?:{_NAME}{_VALUES}$|(?:{_NAME}\s++)?{_FAILED.pattern})")
_OWN_NUMBER = re.compile(
    r"/(?:[^/]*[-_])?(?:[nmk]|size|len|length|count|depth|width|dim|batch|items|keys|elements|bytes"
    r"|tile|block|rows|cols|bits|level|workers|threads|goroutines|shards|sha|crc|aes|base|utf)-\d+$",
    re.IGNORECASE,
)
_METRICS = {
    "ns/op": TIME,
    "sec/op": TIME,
    "benchfleet-cpu-ns/op": CPU_TIME,  # Added in lockstep mode, by hooks/go/cpu_time.go.
    "MB/s": THROUGHPUT,
    "B/op": "allocated",
    "allocs/op": "allocations",
}


class _ResultLine(NamedTuple):
    """A line that gives a benchmark's values, or says that it failed."""

    package: str
    name: str
    values: list[str]
    """Numbers and units, alternating. Empty for a failure."""


def _read(document: Document) -> ReaderOutput:
    yield KnownRepeats()  # As with -count.
    unread: list[Note] = []
    lines = list(_lines(document, unread))
    yield from unread
    suffix = _procs_suffix(lines)
    declared = _declarations(document)
    parents = {(line.package, line.name.rpartition("/")[0]) for line in lines if not line.values}
    for package, printed, values in lines:
        name = f"{package}.{printed}" if package else printed
        name = name.removesuffix(suffix)
        if not values and (package, printed) not in parents:
            yield failure(name)
        units = values[1::2]
        main = "ns/op" if "ns/op" in units else next(iter(units), "")
        for number, text in zip(values[::2], units, strict=True):
            unit, exact = declared.get(text) or (_unit(text), False)
            metric = _METRICS.get(text, text)
            value = harness_number(number)
            yield measured(name, metric, unit, value, primary=text == main, exact=exact)


def _lines(document: Document, unread: list[Note]) -> Iterator[_ResultLine]:
    """Yields the results, and adds a warning to `unread` for each line that is nearly one."""
    package = ""
    started = ""  # What a benchmark prints comes between its name and its numbers.
    units: set[str] = set()
    for number, line in document.numbered_lines():
        line = line.lstrip()
        if (match := _RESULT.match(line)) and (match[1] or (started and "/op" in line)):
            values = match[2].split()
            if document.ends_within(number) and _is_cut(values[-1], units):
                raise cut_short(number, "the rest of a unit")
            units.update(values[1::2])
            yield _ResultLine(package, match[1] or started, values)
            started = ""
        elif line.startswith("pkg:"):
            package = line.removeprefix("pkg:").strip()
            started = ""
        elif match := _FAILED.search(line):
            yield _ResultLine(package, match[1], [])
            started = ""
        elif match := _STARTED.match(line):
            started = match[1]
            if document.ends_within(number):
                raise cut_short(number, "a count of iterations, a value and a unit")
            if "\tpanic: " in line:
                yield _ResultLine(package, started, [])
            elif " ns/op" in line:
                unread.append(unread_line(number, line))
        elif line.startswith(("panic: ", "fatal error: ", "signal: ", "exit status ")) and started:
            yield _ResultLine(package, started, [])
            started = ""
        elif line.startswith(("--- SKIP", "PASS", "ok ")):
            started = ""


def _is_cut(unit: str, seen: set[str]) -> bool:
    whole = seen | _METRICS.keys()
    return unit not in whole and any(other.startswith(unit) for other in whole)


def _procs_suffix(lines: list[_ResultLine]) -> str:
    """Returns the GOMAXPROCS suffix to drop, such as `-8`, if all results have the same one.

    A benchmark that fails at once is printed without it, and must still get the same name.
    """
    names = [line.name for line in lines if line.values]
    endings = {name.rpartition("-")[2] for name in names or (line.name for line in lines)}
    numbers = [ending for ending in endings if ending.isdigit()]
    if len(numbers) != 1 or (names and len(endings) > 1):
        return ""
    # On one CPU there is no suffix, and `Sort/size-16` ends in its own parameter.
    return "" if all(_OWN_NUMBER.search(line.name) for line in lines) else f"-{numbers[0]}"


@lru_cache(maxsize=1024)
def _unit(text: str) -> Unit:
    """By convention a custom unit ends in a common one, as in `p99-ns` and `peak-RSS-bytes`."""
    unit = parse_unit(text.rpartition("-")[2])
    return unit if unit.better else Unit(text, None)


def _declarations(document: Document) -> dict[str, tuple[Unit, bool]]:
    """Reads lines such as `Unit text-bytes better=lower assume=exact`."""
    settings: dict[str, set[str]] = {}
    for line in document.lines:
        if line.startswith("Unit "):
            _, text, *words = line.split()
            settings.setdefault(text, set()).update(words)
    declared = {}
    for text, stated in settings.items():
        unit = _unit(text)
        better = next((better for better in Better if f"better={better}" in stated), unit.better)
        declared[text] = unit._replace(better=better), "assume=exact" in stated
    return declared


def _is_event(value: Any) -> bool:
    return has_keys(value, "Action", "Output")


def _read_events(document: Document, _: ReaderOptions) -> ReaderOutput:
    packages: dict[str, list[str]] = {}
    for event in map(JsonObject, json_values(document, _is_event)):
        packages.setdefault(event.text("Package", ""), []).append(event.text("Output"))
    return _read(Document("".join(part for output in packages.values() for part in output)))


_EXPECTS = "the output of `go test -bench .`"
READERS = (
    text_reader(_EXPECTS, "Benchmark", _SIGNATURE, _read),
    Reader(_EXPECTS, lambda document: any(map(_is_event, document.json.values)), _read_events),
)
