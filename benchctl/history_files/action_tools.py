"""Converts github-action-benchmark's results to the measurements that our own readers give.

Some readers have rules for names and aggregates. For those, the harness's output is rebuilt and
passed to the reader, so that the rules stay in one place.
"""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from benchctl.history_files.repeats import numbered, same_name
from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import SECONDS, direction, parse_unit
from benchfleet_shared.readers import Measurement, ReaderOptions, read_results
from benchfleet_shared.readers.json_objects import JsonObject
from benchfleet_shared.readers.measurements import THROUGHPUT, VALUE, combine, measured, user_unit

_CAVEATS = {
    "pytest": "pytest's rates are turned into mean times; set `summary: mean` so that runs match.",
    "benchmarkdotnet": "BenchmarkDotNet's times are means; set `summary: mean` so that runs match.",
    "catch2": "New runs begin each name with its Catch2 test case, which this file does not have.",
    "go": "New runs begin each name with its Go package, which this file may not have.",
    "jmh": "The file does not have JMH's modes, so rates are named [thrpt] and times [avgt].",
}
_GO_NAME = re.compile(r"(\S+)(?: \((\S+)\))?( - \S+)?(?: \((\S+)\))?")
_JMH_NAME = re.compile(r"(\S+) \( (\{.*\}) \)")


class _ActionResult(NamedTuple):
    """One item of an entry's `benches`."""

    name: str
    value: float
    unit: str
    extra: str

    def find_in_extra(self, pattern: str) -> str | None:
        return match[1] if (match := re.search(pattern, self.extra)) else None


def measurements_of(
    tool: str, nodes: list[JsonObject], repeats: bool | None, place: str
) -> tuple[tuple[Measurement, ...], int]:
    """Returns one entry's measurements, and how many of its results have no usable value."""
    benches = [
        _ActionResult(node.text("name").strip(), value, node.text("unit", ""), _extra(node))
        for node in nodes
        if (value := node.optional_number("value")) is not None and math.isfinite(value)
    ]
    layers = [benches] if repeats and benches else _by_occurrence(tool, benches)
    if len(layers) > 1 and repeats is None:
        raise same_name(place, layers[1][0].name)
    convert = _TOOLS.get(tool, partial(_custom, None))
    found = tuple(
        each._replace(name=numbered(each.name, earlier))
        for earlier, layer in enumerate(layers)
        for each in combine(convert(layer))
    )
    return found, len(nodes) - len(benches) + sum(each.failed for each in found)


def _by_occurrence(tool: str, benches: list[_ActionResult]) -> list[list[_ActionResult]]:
    """Returns the first result of each name, then the second of each, and so on."""
    names = {bench.name for bench in benches}
    layers: defaultdict[int, list[_ActionResult]] = defaultdict(list)
    seen: Counter[object] = Counter()
    for bench in benches:
        unit = parse_unit(next(iter(bench.unit.split()), "") if tool == "go" else bench.unit).name
        key = bench.name, unit, bench.find_in_extra(r"(\d+ procs|threads: \d+)")
        layers[seen[key]].append(bench)
        # Google Benchmark adds a mean only after repetitions.
        seen[key] += not (tool == "googlecpp" and f"{bench.name}_mean" in names)
    return list(layers.values())


def caveat(tool: str) -> str | None:
    """Returns a note on how this tool's history may differ from what new runs will record."""
    return _CAVEATS.get(tool) if tool in _TOOLS else f"{tool!r} is read as a custom tool."


def _extra(node: JsonObject) -> str:
    return str(node.fields.get("extra") or "")


def _with_metric(metric: str, benches: list[_ActionResult]) -> Iterator[Measurement]:
    return (measured(bench.name, metric, bench.unit, bench.value) for bench in benches)


def _custom(better: Better | None, benches: list[_ActionResult]) -> Iterator[Measurement]:
    for bench in benches:
        yield measured(bench.name, VALUE, user_unit(bench.unit, better), bench.value)


def _pytest(benches: list[_ActionResult]) -> Iterator[Measurement]:
    for bench in benches:
        yield measured(bench.name, TIME, SECONDS, 1 / bench.value if bench.value else math.nan)


def _go(benches: list[_ActionResult]) -> Iterator[Measurement]:
    """The action keeps all of a line's metrics in one unit, and may also repeat each alone."""
    parts = [(bench, _GO_NAME.fullmatch(bench.name)) for bench in benches]
    whole = {bench.name for bench in benches if len(bench.unit.split()) > 1}
    lines = []
    for bench, match in parts:
        name, package, piece, late_package = match.groups("") if match else (bench.name, "", "", "")
        if not piece or bench.name.replace(piece, "") not in whole:
            procs = bench.find_in_extra(r"(\d+) procs")
            name += f"-{procs}" if procs else ""
            lines += [f"pkg: {package or late_package}", f"{name} 1 {bench.value} {bench.unit}"]
    found = _reread("go", "\n".join(lines) + "\n")
    timed = {each.name for each in found if each.metric == TIME}
    for each in found:
        yield each._replace(primary=each.metric == TIME) if each.name in timed else each


def _google_benchmark(benches: list[_ActionResult]) -> Iterable[Measurement]:
    rows = [
        {"name": bench.name, "real_time": bench.value, "time_unit": bench.unit.partition("/")[0]}
        | ({"cpu_time": cpu} if (cpu := bench.find_in_extra(r"cpu: (\d\S*)")) else {})
        for bench in benches
    ]
    # Old versions stated no unit, and meant nanoseconds.
    rows = [row | {"time_unit": "ns"} if row["time_unit"] == "undefined" else row for row in rows]
    return _reread("google-benchmark", json.dumps({"context": {}, "benchmarks": rows}))


def _jmh(benches: list[_ActionResult]) -> Iterable[Measurement]:
    results = [
        {
            **_jmh_name(bench.name),
            "mode": "thrpt" if direction(bench.unit) is Better.HIGHER else "avgt",
            "threads": bench.find_in_extra(r"threads: (\d+)"),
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
    data, options = output.encode(errors="replace"), ReaderOptions(format=format_id, repeats=True)
    return read_results(data, options, f"an entry's {format_id} results").measurements


_TOOLS: dict[str, Callable[[list[_ActionResult]], Iterable[Measurement]]] = {
    "pytest": _pytest,
    "go": _go,
    "googlecpp": _google_benchmark,
    "jmh": _jmh,
    "benchmarkjs": partial(_with_metric, THROUGHPUT),
    "customSmallerIsBetter": partial(_custom, Better.LOWER),
    "customBiggerIsBetter": partial(_custom, Better.HIGHER),
    **dict.fromkeys(
        ("cargo", "catch2", "benchmarkdotnet", "julia", "benchmarkluau"),
        partial(_with_metric, TIME),
    ),
}
