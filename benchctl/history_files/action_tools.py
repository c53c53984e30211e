"""What github-action-benchmark kept of each harness's results, as our own readers would give it.

Where a reader has rules for names and aggregates, the harness's output is put together again and
handed to that reader, so that the rules stay in one place.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import SECONDS, direction
from benchfleet_shared.readers import Measurement, ReaderOptions, read_results
from benchfleet_shared.readers.json_nodes import Node
from benchfleet_shared.readers.measurements import THROUGHPUT, VALUE, combine, free_unit, measured

_CAVEATS = {
    "pytest": "pytest's rates are turned into mean times; `summary: mean` makes runs alike.",
    "benchmarkdotnet": "BenchmarkDotNet's times are means; `summary: mean` makes runs alike.",
    "catch2": "The file lacks Catch2's test cases, which begin the names that runs record.",
    "go": "Runs begin a Go benchmark's name with its package; here only the file can supply it.",
    "jmh": "The file lacks JMH's modes: rates are named [thrpt], and times [avgt].",
}
_GO_NAME = re.compile(r"(\S+)(?: \((\S+)\))?( - \S+)?(?: \((\S+)\))?")
_JMH_NAME = re.compile(r"(\S+) \( (\{.*\}) \)")


class _Bench(NamedTuple):
    name: str
    value: float
    unit: str
    extra: str

    def mentions(self, pattern: str) -> str | None:
        return match[1] if (match := re.search(pattern, self.extra)) else None


def measurements_of(tool: str, nodes: list[Node]) -> tuple[tuple[Measurement, ...], int]:
    """One entry's measurements, and how many of its results have no usable value."""
    benches = [
        _Bench(node.text("name").strip(), value, node.text("unit", ""), _extra(node))
        for node in nodes
        if (value := node.optional_number("value")) is not None and math.isfinite(value)
    ]
    found = combine(_TOOLS.get(tool, partial(_custom, None))(benches)) if benches else ()
    return found, len(nodes) - len(benches) + sum(each.failed for each in found)


def caveat(tool: str) -> str | None:
    """Where its history may differ from what runs will record."""
    return _CAVEATS.get(tool) if tool in _TOOLS else f"{tool!r} is read as a custom tool."


def _extra(node: Node) -> str:
    return str(node.fields.get("extra") or "")


def _plain(metric: str, benches: list[_Bench]) -> Iterator[Measurement]:
    return (measured(bench.name, metric, bench.unit, bench.value) for bench in benches)


def _custom(better: Better | None, benches: list[_Bench]) -> Iterator[Measurement]:
    for bench in benches:
        yield measured(bench.name, VALUE, free_unit(bench.unit, better), bench.value)


def _pytest(benches: list[_Bench]) -> Iterator[Measurement]:
    for bench in benches:
        yield measured(bench.name, TIME, SECONDS, 1 / bench.value if bench.value else math.nan)


def _go(benches: list[_Bench]) -> Iterator[Measurement]:
    """A line of several metrics is kept whole in one unit, and may be there again in pieces."""
    parts = [(bench, _GO_NAME.fullmatch(bench.name)) for bench in benches]
    whole = {bench.name for bench in benches if len(bench.unit.split()) > 1}
    lines = []
    for bench, match in parts:
        name, package, piece, late_package = match.groups("") if match else (bench.name, "", "", "")
        if not piece or bench.name.replace(piece, "") not in whole:
            procs = bench.mentions(r"(\d+) procs")
            name += f"-{procs}" if procs else ""
            lines += [f"pkg: {package or late_package}", f"{name} 1 {bench.value} {bench.unit}"]
    found = _reread("go", "\n".join(lines) + "\n")
    timed = {each.name for each in found if each.metric == TIME}
    for each in found:
        yield each._replace(primary=each.metric == TIME) if each.name in timed else each


def _google_benchmark(benches: list[_Bench]) -> Iterable[Measurement]:
    rows = [
        {"name": bench.name, "real_time": bench.value, "time_unit": bench.unit.partition("/")[0]}
        | ({"cpu_time": cpu} if (cpu := bench.mentions(r"cpu: (\d\S*)")) else {})
        for bench in benches
    ]
    # Old versions stated no unit, and meant nanoseconds.
    rows = [row | {"time_unit": "ns"} if row["time_unit"] == "undefined" else row for row in rows]
    return _reread("google-benchmark", json.dumps({"context": {}, "benchmarks": rows}))


def _jmh(benches: list[_Bench]) -> Iterable[Measurement]:
    results = [
        {
            **_jmh_name(bench.name),
            "mode": "thrpt" if direction(bench.unit) is Better.HIGHER else "avgt",
            "threads": bench.mentions(r"threads: (\d+)"),
            "primaryMetric": {"score": bench.value, "scoreUnit": bench.unit},
        }
        for bench in benches
    ]
    return _reread("jmh", json.dumps(results))


def _jmh_name(name: str) -> dict[str, Any]:
    if match := _JMH_NAME.fullmatch(name):
        with suppress(ValueError, RecursionError):
            return {"benchmark": match[1], "params": json.loads(match[2])}
    return {"benchmark": name}


def _reread(format_id: str, output: str) -> tuple[Measurement, ...]:
    data, options = output.encode(errors="replace"), ReaderOptions(format=format_id)
    return read_results(data, options, f"an entry's {format_id} results").measurements


_TOOLS: dict[str, Callable[[list[_Bench]], Iterable[Measurement]]] = {
    "pytest": _pytest,
    "go": _go,
    "googlecpp": _google_benchmark,
    "jmh": _jmh,
    "benchmarkjs": partial(_plain, THROUGHPUT),
    "customSmallerIsBetter": partial(_custom, Better.LOWER),
    "customBiggerIsBetter": partial(_custom, Better.HIGHER),
    **dict.fromkeys(
        ("cargo", "catch2", "benchmarkdotnet", "julia", "benchmarkluau"), partial(_plain, TIME)
    ),
}
