"""Google Benchmark: its JSON, old and new, its CSV and its console table."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from benchfleet_shared.model.samples import CPU_TIME, TIME, Better
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import Row, csv_rows, plain_number
from benchfleet_shared.readers.json_objects import JsonObject, has_keys, list_member_has
from benchfleet_shared.readers.measurements import failure, measured, user_unit
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.numbers import NUMBER, harness_number
from benchfleet_shared.readers.reader import (
    KnownRepeats,
    Note,
    ReaderOutput,
    json_reader,
    text_reader,
    unread_line,
)
from benchfleet_shared.text.read_errors import cut_short

_NOT_COUNTERS = frozenset(
    {"name", "run_name", "run_type", "family_index", "per_family_instance_index", "repetitions"}
    | {"repetition_index", "threads", "iterations", "real_time", "cpu_time", "time_unit"}
)
_COUNTER_UNITS = {
    "bytes_per_second": "bytes/s",
    "items_per_second": "ops/s",
    "allocs_per_iter": "allocs/op",
    "max_bytes_used": "bytes",
    "total_allocated_bytes": "bytes",
    "net_heap_growth": "bytes",
}
_STATISTICS = ("mean", "median", "stddev", "cv", "min", "max")

_HEADER = re.compile(r"Benchmark +Time +CPU +Iterations")
_TIME = rf" +({NUMBER}) ([^\W\d_]++)"
_ROW = re.compile(rf"(\S++(?: \S++)*?){_TIME}{_TIME} +\d++(.*)")
_LIKE_A_ROW = re.compile(r"\S.*?(?: ++(?:-?\d\S*+|-?nan|inf) ++\S++){2} ++\d++(?: |$)")
_NOT_A_TIME = re.compile(r"SKIPPED|_(?:cv|RMS|BigO) | % ")
_COUNTER = re.compile(r" ([^\s=]++)=(-?\d++(?:\.\d++)?(?:e[+-]?\d++)?)([kKMGTmun]?)(i?)")
_POWERS = {"n": -3, "u": -2, "m": -1, "": 0, "k": 1, "K": 1, "M": 2, "G": 3, "T": 4}

_CSV_HEADER = re.compile(r"name,iterations,real_time,cpu_time,")
# The CSV's metrics have the names that release 0.1.0 gave them, so that histories continue.
_REAL_TIME = "real-time"
_CSV_RATES = {"bytes_per_second": "bytes/second", "items_per_second": "items/second"}
_CSV_NOT_COUNTERS = _NOT_COUNTERS | {"label", "error_occurred", "error_message"}


class _RunRow(NamedTuple):
    """One repetition of a benchmark, or one aggregate of its repetitions."""

    name: str
    statistic: str | None
    """Empty for a repetition, and None if the layout does not say."""
    values: list[Measurement]


def _matches(value: Any) -> bool:
    return has_keys(value, "context", "benchmarks") or list_member_has(
        value, "benchmarks", "real_time"
    )


def _read_json(value: Any) -> ReaderOutput:
    return _without_aggregates(list(_json_rows(JsonObject(value))))


def _json_rows(root: JsonObject) -> Iterator[_RunRow]:
    for row in root.children("benchmarks"):
        fields = row.fields
        if fields.get("skipped") or "big_o" in fields or "rms" in fields:
            continue
        name = row.text("run_name" if "run_name" in fields else "name")
        if fields.get("error_occurred"):
            yield _RunRow(name, "", [failure(name)])
            continue
        unit = row.text("time_unit", "ns")
        values = [measured(name, TIME, unit, row.number("real_time"))]
        if "cpu_time" in fields:
            values.append(measured(name, CPU_TIME, unit, row.number("cpu_time"), primary=False))
        if not _NOT_COUNTERS.issuperset(fields):
            counters = row.counters(without=_NOT_COUNTERS)
            values += (_counter(name, key, number) for key, number in counters.items())
        yield _RunRow(
            name, row.text("aggregate_name", "") if "run_name" in fields else None, values
        )


def _counter(name: str, key: str, number: float) -> Measurement:
    metric = f"counter-{key}" if key in (TIME, CPU_TIME) else key
    return measured(name, metric, _COUNTER_UNITS.get(key, ""), number, primary=False)


def _read_console(document: Document) -> ReaderOutput:
    return _with_notes(list(_console_rows(document)))


def _console_rows(document: Document) -> Iterator[_RunRow | Note]:
    for number, line in document.numbered_lines():
        if (match := _ROW.fullmatch(line)) and match[3] == match[5]:
            name, real, unit_text, cpu, _, rest = match.groups()
            unit = user_unit(unit_text, Better.LOWER)
            values = [
                measured(name, TIME, unit, harness_number(real)),
                measured(name, CPU_TIME, unit, harness_number(cpu), primary=False),
            ]
            for key, digits, prefix, binary in _COUNTER.findall(rest):
                multiple = (1024.0 if binary else 1000.0) ** _POWERS[prefix]
                values.append(_counter(name, key, float(digits) * multiple))
            yield _RunRow(name, None, values)
        elif " ERROR OCCURRED: " in line:
            name = line.partition(" ERROR OCCURRED: ")[0].strip()
            yield _RunRow(name, "", [failure(name)])
        elif _NOT_A_TIME.search(line):
            continue
        elif document.ends_within(number):
            raise cut_short(number, "a name, two times and a count of iterations")
        elif _LIKE_A_ROW.match(line):
            yield unread_line(number, line)


def _read_csv(document: Document) -> ReaderOutput:
    rows = csv_rows(document, _CSV_HEADER, "error_message")
    found = (row if isinstance(row, Note) else _csv_row(row) for row in rows)
    return _with_notes(list(filter(None, found)))


def _csv_row(row: Row) -> _RunRow | Note | None:
    """Returns None for a row that was skipped, or that holds a complexity or a percentage."""
    cells = row.cells
    name, unit_text = cells["name"], cells.get("time_unit", "ns")
    if cells.get("error_occurred") == "true":
        return _RunRow(name, "", [failure(name, _REAL_TIME)])
    is_skipped = cells.get("error_occurred") == "false" and not cells["real_time"]
    is_fit = not cells["iterations"] and name.endswith(("_BigO", "_RMS"))
    if is_skipped or is_fit or (not unit_text and name.endswith("_cv")):
        return None
    real, cpu = plain_number(cells["real_time"]), plain_number(cells["cpu_time"])
    if real is None or cpu is None or not unit_text:
        return row.unread()
    unit = user_unit(unit_text, Better.LOWER)
    values = [
        measured(name, _REAL_TIME, unit, real),
        measured(name, CPU_TIME, unit, cpu, primary=False),
    ]
    for key, cell in cells.items():
        if cell and key not in _CSV_NOT_COUNTERS and (count := plain_number(cell)) is not None:
            metric = _CSV_RATES.get(key) or key.lower().replace("_", "-")
            counter_unit = metric if key in _CSV_RATES else ""
            values.append(measured(name, metric, counter_unit, count, primary=False))
    return _RunRow(name, None, values)


def _with_notes(found: list[_RunRow | Note]) -> ReaderOutput:
    yield from (each for each in found if isinstance(each, Note))
    yield from _without_aggregates([each for each in found if isinstance(each, _RunRow)])


def _without_aggregates(rows: list[_RunRow]) -> ReaderOutput:
    """Yields a benchmark's repetitions, or its median and mean if it has only aggregates."""
    yield KnownRepeats()
    repeated = set()
    aggregates: dict[str, dict[str, list[Measurement]]] = {}
    for name, statistic, values in _with_statistics(rows):
        if statistic:
            aggregates.setdefault(name, {})[statistic] = values
        else:
            repeated.add(name)
            yield from values
    for name, statistics in aggregates.items():
        if name not in repeated:
            means = {found.metric: found.value for found in statistics.get("mean", ())}
            for found in statistics.get("median") or statistics.get("mean") or []:
                yield found._replace(name=name, mean=means.get(found.metric))


def _with_statistics(rows: list[_RunRow]) -> Iterable[_RunRow]:
    """Reads `_mean` as an aggregate only beside `_stddev`, since `BM_mean` may be a benchmark."""
    summarised = {row.name.removesuffix("_stddev") for row in rows if row.name.endswith("_stddev")}
    summarised &= {row.name.removesuffix("_mean") for row in rows if row.name.endswith("_mean")}
    for row in rows:
        name, _, suffix = row.name.rpartition("_")
        if row.statistic is None and name in summarised and suffix in _STATISTICS:
            yield _RunRow(name, suffix, row.values)
        else:
            yield row


READERS = (
    json_reader("the JSON of `--benchmark_out=FILE`", _matches, _read_json),
    text_reader("Google Benchmark's table", "Iterations", _HEADER, _read_console),
    text_reader("Google Benchmark's CSV", "real_time,cpu_time", _CSV_HEADER, _read_csv),
)
