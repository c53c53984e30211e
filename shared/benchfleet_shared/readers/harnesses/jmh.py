"""JMH: `-rf json`, `-rf csv`, `-rf scsv` and the console's table."""

import re
from collections.abc import Iterator, Mapping
from itertools import dropwhile, pairwise
from typing import Any

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import OPS_PER_SECOND, Unit, parse_unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import broken_row, csv_rows, plain_number
from benchfleet_shared.readers.json_objects import JsonObject, first_item_has, top_level_objects
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured, undirected_unit
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import Note, ReaderOutput, json_reader, text_reader
from benchfleet_shared.text.read_errors import ReadError

_CSV_HEADER = re.compile(r'"Benchmark"[,;]"Mode"[,;]"Threads"[,;]"Samples"[,;]')
_PARAMETER = "Param: "

_LOG_LEVEL = r"(?:\[\w++\] )? *+"  # sbt and Maven put this before each line.
_TABLE = re.compile(rf"({_LOG_LEVEL})Benchmark ++((?:\(\S++ ++)*)Mode ++(?:Cnt|Samples) ")
_MODE = re.compile(r" (thrpt|avgt|sample|ss) ++(?=[\d≈?N-])")
_SCORE = re.compile(
    r"(?:\d++ ++)?(-?\d++[.,]\d++|NaN|[≈?~=]++ \S++) ++(?:(?:\S++ ++)??(?:\d++[.,]\d++|NaN) ++)?"
    r"([^\d\s±]\S*+)$"
)
_ANNOUNCED = re.compile(rf"{_LOG_LEVEL}# (Benchmark mode|Benchmark|Parameters): (.*)")
_FAILURE = re.compile(rf"{_LOG_LEVEL}<(?:failure|forked VM failed|failed to invoke)")
_MODES = {"Throughput": "thrpt", "Average": "avgt", "Sampling": "sample", "Single": "ss"}


def _name(benchmark: str, params: Mapping[str, object], threads: float, mode: str) -> str:
    settings = [f"{key}={params[key]}" for key in sorted(params)]
    if threads != 1:
        settings.append(f"threads={threads:g}")
    parameters = f"({', '.join(settings)})" if settings else ""
    return f"{benchmark}{parameters} [{mode}]"


def _metric(unit: Unit) -> str:
    return THROUGHPUT if unit.better is Better.HIGHER else TIME


def _score(name: str, label: str, unit_text: str, score: float) -> Measurement:
    """Makes the primary metric, or the secondary metric that has this label."""
    if not label:
        return measured(name, _metric(parse_unit(unit_text)), unit_text, score)
    # Higher is not better for a profiler's rate, such as the rate of allocation.
    unit = undirected_unit(unit_text) if unit_text.endswith("/sec") else parse_unit(unit_text)
    return measured(name, label.replace("·", ".").strip("."), unit, score, primary=False)


def _read_json(value: Any) -> ReaderOutput:
    for result in top_level_objects(value):
        params, threads = result.optional_child("params").fields, result.optional_number("threads")
        name = _name(result.text("benchmark"), params, threads or 1, result.text("mode"))
        score = result.child("primaryMetric")
        unit = parse_unit(score.text("scoreUnit"))
        # `sample` mode has a histogram in place of rawData; its percentiles give the best.
        forks = score.items("rawData") if score.has("rawData") else []
        percentiles = score.optional_child("scorePercentiles")
        yield measured(
            name,
            _metric(unit),
            unit,
            score.number("score"),
            samples=[
                s for n, fork in enumerate(forks) for s in score.as_numbers(fork, "rawData", n)
            ],
            best=percentiles.optional_number("100.0" if unit.better is Better.HIGHER else "0.0"),
        )
        if result.fields.get("secondaryMetrics"):
            yield from _secondary(name, result.child("secondaryMetrics"))


def _secondary(name: str, metrics: JsonObject) -> ReaderOutput:
    for key in metrics.fields:
        metric = metrics.child(key)
        yield _score(name, key, metric.text("scoreUnit", ""), metric.number("score"))


def _read_csv(document: Document) -> ReaderOutput:
    for row in csv_rows(document, _CSV_HEADER):
        if isinstance(row, Note):
            yield row
            continue
        cells = row.cells
        score = plain_number(cells.get("Score") or cells.get("Mean", ""))
        threads = plain_number(cells["Threads"])
        if score is None or threads is None:
            yield row.unread()
            continue
        benchmark, _, label = cells["Benchmark"].partition(":")
        params = {
            key.removeprefix(_PARAMETER): cell
            for key, cell in cells.items()
            if cell and key.startswith(_PARAMETER)
        }
        name = _name(benchmark, params, threads, cells["Mode"])
        yield _score(name, label, cells.get("Unit", ""), score)


def _read_console(document: Document) -> ReaderOutput:
    failed = {found.name: found for found in _failures(document)}
    yield from failed.values()
    header = None
    for number, line in document.numbered_lines():
        if "Benchmark " in line and (match := _TABLE.match(line)):
            header = match
        elif header and line.startswith(header[1]):
            for found in _table_row(document, number, header):
                # A benchmark that failed in one fork still has a row for the others.
                if not (isinstance(found, Measurement) and found.name in failed):
                    yield found


def _table_row(document: Document, number: int, header: re.Match[str]) -> ReaderOutput:
    line = document.lines[number - 1]
    modes = list(_MODE.finditer(line))
    if not modes:
        if document.ends_within(number):
            yield broken_row(document, number, "a mode, a score and a unit")
        return
    first, *cells = line[header.end(1) : modes[-1].start()].split() or [""]
    keys = [key.strip("()") for key in header[2].split()]
    if len(cells) != len(keys) and keys and header.end(2) - 2 <= modes[-1].start():
        # A value may hold spaces or be empty. It ends where its heading does.
        ends = [header.start(2) + word.end() for word in re.finditer(r"\S+", header[2])]
        cells = [line[a:b].strip() for a, b in pairwise([header.end(1) + len(first), *ends])]
    score = _SCORE.match(line, modes[-1].end())
    if not score or len(cells) != len(keys):
        yield broken_row(document, number, "a score and a unit")
        return
    benchmark, _, label = first.partition(":")
    params = {key: cell for key, cell in zip(keys, cells, strict=True) if cell != "N/A"}
    name = _name(_without_package(benchmark), params, 1, modes[-1][1])
    value = 0.0 if label and score[1].endswith(" 0") else plain_number(score[1])
    if value is not None:
        yield _score(name, label, score[2], value)
    elif not label:
        problem = "expected a score, found only its order of magnitude"
        raise ReadError(f"line {number}", problem, 'add -rf json -rff "$BENCH_OUTPUT"')


def _without_package(benchmark: str) -> str:
    """The table shortens a package in a way that depends on the packages of its other rows."""
    *owners, method = benchmark.split(".")
    return ".".join((*dropwhile(lambda part: part == part.lower(), owners), method))


def _failures(document: Document) -> Iterator[Measurement]:
    """The table leaves out a benchmark that failed. Only the log before it says so."""
    if "<f" not in document.text:
        return
    current: dict[str, str] = {}
    for line in document.lines:
        if match := _ANNOUNCED.match(line):
            if match[1] == "Benchmark":
                current.pop("Parameters", None)
            current[match[1]] = match[2]
        elif "Benchmark" in current and _FAILURE.match(line):
            pairs = re.findall(r"(\w+) = (.*?)(?=, \w+ = |\)$)", current.get("Parameters", ""))
            mode = _MODES.get(re.split("[ ,]", current.get("Benchmark mode", ""))[0], "")
            name = _name(_without_package(current["Benchmark"]), dict(pairs), 1, mode)
            yield failure(name, THROUGHPUT, OPS_PER_SECOND) if mode == "thrpt" else failure(name)


_EXPECTS = "JMH's JSON, CSV or table"
READERS = (
    json_reader(_EXPECTS, lambda value: first_item_has(value, "primaryMetric"), _read_json),
    text_reader(_EXPECTS, '"Threads"', _CSV_HEADER, _read_csv),
    text_reader(_EXPECTS, " Mode ", _TABLE, _read_console),
)
