"""airspeed velocity: a file in `results/MACHINE/`, of version 1 or 2."""

import re
from collections.abc import Iterator
from itertools import product
from math import isnan, prod
from typing import Any

from benchfleet_shared.model.samples import PEAK_MEMORY, TIME
from benchfleet_shared.readers.json_objects import JsonObject, has_keys
from benchfleet_shared.readers.limits import MAX_MEASUREMENTS
from benchfleet_shared.readers.measurements import MEMORY, VALUE, failure, measured
from benchfleet_shared.readers.reader import ReaderOutput, console_rejecter, json_reader

# The file has no units. asv tells a benchmark's kind from the start of its function's name.
_KINDS = (
    (re.compile(r"time(raw)?_|Time(raw)?[A-Z_]"), TIME, "s"),
    (re.compile(r"mem_|Mem[A-Z_]"), MEMORY, "bytes"),
    (re.compile(r"peakmem_|PeakMem[A-Z_]"), PEAK_MEMORY, "bytes"),
    (re.compile(""), VALUE, ""),
)
# asv stores each parameter's repr. A memory address in it would differ between base and head.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


def _matches(value: Any) -> bool:
    return has_keys(value, "results") and ("commit_hash" in value or "result_columns" in value)


def _read(value: Any) -> ReaderOutput:
    root = JsonObject(value)
    results = root.child("results")
    columns = list(map(str, root.items("result_columns"))) if root.has("result_columns") else []
    for key, entry in results.fields.items():
        if columns and isinstance(entry, list):
            entry = dict(zip(columns, entry, strict=False))
        elif not isinstance(entry, dict):
            entry = {"result": entry}
        yield from _benchmark(key, JsonObject(entry, results, key))


def _benchmark(key: str, entry: JsonObject) -> ReaderOutput:
    function = key.rpartition(".")[2]
    metric, unit = next((metric, unit) for kind, metric, unit in _KINDS if kind.match(function))
    names = list(_names(key, entry))
    values = entry.fields.get("result")
    if not isinstance(values, list):
        values = [values] * (len(names) if values is None else 1)
    if len(values) != len(names):
        expected = f"a result for each of {len(names)} combinations of parameters"
        raise entry.unexpected(expected, len(values), "result")
    for index, (name, value) in enumerate(zip(names, values, strict=True)):
        if value is None:
            yield failure(name, metric, unit)
        elif not isnan(number := entry.as_number(value, "result", index)):
            samples = entry.as_numbers(_at(entry, "samples", index) or [], "samples", index)
            best = mean = None
            if stated := _at(entry, "stats", index):
                stats = JsonObject(stated, entry, "stats", index)
                best, mean = stats.optional_number("min"), stats.optional_number("mean")
            yield measured(name, metric, unit, number, samples=samples, best=best, mean=mean)


def _names(key: str, entry: JsonObject) -> Iterator[str]:
    if not entry.fields.get("params"):
        return iter([key])
    axes = entry.items("params")
    if not all(isinstance(axis, list) for axis in axes) or prod(map(len, axes)) > MAX_MEASUREMENTS:
        expected = f"lists of values that make at most {MAX_MEASUREMENTS:,} combinations"
        raise entry.unexpected(expected, axes, "params")
    texts = ([_ADDRESS.sub("", str(value)) for value in axis] for axis in axes)
    return (f"{key}({', '.join(combination)})" for combination in product(*texts))


def _at(entry: JsonObject, column: str, index: int) -> Any:
    values = entry.fields.get(column)
    return values[index] if isinstance(values, list) and index < len(values) else None


_EXPECTS = "a JSON file from asv's results folder"
_REMEDY = "set `from` to the JSON files that `asv run` writes, such as .asv/results/*/*-*.json"
_PROGRESS = re.compile(r" *+\[ *+\d++\.\d++%\] ·")
_COMPARISON = re.compile(r" *+\| Change *+\| Before.*\| Benchmark \(Parameter\)")
READERS = (
    json_reader(_EXPECTS, _matches, _read),
    console_rejecter(_EXPECTS, "%] ·", _PROGRESS, _REMEDY),
    console_rejecter(_EXPECTS, "Benchmark (Parameter)", _COMPARISON, _REMEDY),
)
