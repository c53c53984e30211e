"""BenchmarkDotNet: the JSON exporters, full and brief."""

import re
from collections import Counter
from typing import Any

from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import parse_unit
from benchfleet_shared.readers.json_objects import JsonObject, has_keys, list_member_has
from benchfleet_shared.readers.measurements import failure, measured
from benchfleet_shared.readers.reader import ReaderOutput, json_reader

_ALLOCATED = "Allocated Memory"
_GENERATED_JOB_ID = re.compile(r"Job-[A-Z]{6}(?=\()")


def _matches(value: Any) -> bool:
    return has_keys(value, "HostEnvironmentInfo", "Benchmarks") or list_member_has(
        value, "Benchmarks", "Statistics"
    )


def _read(value: Any) -> ReaderOutput:
    benchmarks = list(JsonObject(value).children("Benchmarks"))
    names = list(map(_name, benchmarks))
    uses = Counter(names)
    for name, benchmark in zip(names, benchmarks, strict=True):
        if uses[name] > 1:
            job = benchmark.text("DisplayInfo", "").partition(": ")[2]
            name = f"{name}: {_GENERATED_JOB_ID.sub('Job', job)}"
        if not benchmark.has("Statistics"):
            yield failure(name)
            continue
        stats = benchmark.child("Statistics")
        yield measured(
            name,
            TIME,
            "ns",
            stats.number("Median" if stats.has("Median") else "Mean"),
            samples=stats.all_samples("OriginalValues", stats.fields.get("N")),
            best=stats.optional_number("Min"),
            mean=stats.optional_number("Mean"),
        )
        yield from _diagnoser_metrics(name, benchmark)


def _name(benchmark: JsonObject) -> str:
    """Older versions have no FullName, or one without the parameters."""
    name = benchmark.text("FullName", "")
    if not name:
        parts = benchmark.text("Namespace", ""), benchmark.text("Type"), benchmark.text("Method")
        name = ".".join(filter(None, parts))
    parameters = benchmark.text("Parameters", "")
    return f"{name}({parameters})" if parameters and not name.endswith(")") else name


def _diagnoser_metrics(name: str, benchmark: JsonObject) -> ReaderOutput:
    allocated = benchmark.optional_child("Memory").optional_number("BytesAllocatedPerOperation")
    if allocated is not None:
        yield measured(name, "allocated", "bytes", allocated, primary=False)
    for metric in benchmark.optional_children("Metrics"):
        descriptor = metric.child("Descriptor")
        label, value = descriptor.text("Id"), metric.optional_number("Value")
        if label != _ALLOCATED and value is not None:
            better = Better.HIGHER if descriptor.fields.get("TheGreaterTheBetter") else Better.LOWER
            unit = parse_unit(descriptor.text("Unit", ""))._replace(better=better)
            yield measured(name, label, unit, value, primary=False)


READERS = (json_reader("the JSON of BenchmarkDotNet's `--exporters json`", _matches, _read),)
